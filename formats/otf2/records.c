#include "formats/otf2/records.h"

/* clang-format off */
enum { DYNAMIC = TRK_REGION_FLAG_DYNAMIC, PHASE = TRK_REGION_FLAG_PHASE, ANY_FLAGS = 0xff };

#define USER(role, flags) { TRK_PARADIGM_USER, TRK_ROLE_##role, flags }
#define OPENMP(role)      { TRK_PARADIGM_OPENMP, TRK_ROLE_##role, ANY_FLAGS }
#define MPI(role)         { TRK_PARADIGM_MPI, TRK_ROLE_##role, ANY_FLAGS }

/* What each region type of library 1.0 is written for. */
static const struct {
    uint8_t paradigm, role, flags;
} region_types[] = {
    { TRK_PARADIGM_UNKNOWN, TRK_ROLE_UNKNOWN, ANY_FLAGS },
    { TRK_PARADIGM_UNKNOWN, TRK_ROLE_FUNCTION, ANY_FLAGS },
    USER(LOOP, 0), USER(FUNCTION, 0), USER(FILE_IO, ANY_FLAGS),
    OPENMP(PARALLEL), OPENMP(LOOP), OPENMP(SECTIONS), OPENMP(SECTION), OPENMP(WORKSHARE),
    OPENMP(SINGLE), OPENMP(MASTER), OPENMP(CRITICAL), OPENMP(ATOMIC), OPENMP(BARRIER),
    OPENMP(IMPLICIT_BARRIER), OPENMP(FLUSH), OPENMP(CRITICAL_SBLOCK), OPENMP(SINGLE_SBLOCK),
    OPENMP(WRAPPER), OPENMP(TASK), OPENMP(TASK_WAIT),
    MPI(BARRIER), MPI(COLL_ONE2ALL), MPI(COLL_ALL2ONE), MPI(COLL_ALL2ALL), MPI(COLL_OTHER),
    USER(CODE, PHASE), USER(CODE, DYNAMIC), USER(CODE, DYNAMIC | PHASE), USER(LOOP, DYNAMIC),
    USER(FUNCTION, DYNAMIC), USER(LOOP, DYNAMIC | PHASE),
    OPENMP(TASK_CREATE), OPENMP(ORDERED), OPENMP(ORDERED_SBLOCK),
};

enum { OLD_FUNCTION = 1, OLD_USER_REGION = 3, OLD_PHASE = 27 };

/* What each group type before library 1.2 stands for. */
static const struct {
    uint8_t type, paradigm;
} group_types[] = {
    { TRK_GROUP_OF_UNKNOWN, TRK_PARADIGM_UNKNOWN }, { TRK_GROUP_OF_LOCATIONS, TRK_PARADIGM_UNKNOWN },
    { TRK_GROUP_OF_REGIONS, TRK_PARADIGM_UNKNOWN }, { TRK_GROUP_OF_METRIC, TRK_PARADIGM_UNKNOWN },
    { TRK_GROUP_OF_COMM_GROUP, TRK_PARADIGM_MPI },  { TRK_GROUP_OF_COMM_SELF, TRK_PARADIGM_MPI },
    { TRK_GROUP_OF_COMM_LOCATIONS, TRK_PARADIGM_MPI },
};
/* clang-format on */

/* Old types are read as libotf2 reads them, even where that is not the reverse of its writing. */
static void upgrade_region(uint64_t *words, uint64_t type)
{
    if (type >= TRK_COUNT(region_types))
        type = 0;
    if (type == OLD_USER_REGION)
        type = OLD_FUNCTION;

    bool has_flags = region_types[type].flags != ANY_FLAGS && type != OLD_PHASE;
    words[TRK_REGION_CANONICAL] = words[TRK_REGION_NAME];
    words[TRK_REGION_PARADIGM] = region_types[type].paradigm;
    words[TRK_REGION_ROLE] = region_types[type].role;
    words[TRK_REGION_FLAGS] = has_flags ? region_types[type].flags : 0;
}

static uint64_t retire_region(const uint64_t *words)
{
    uint64_t paradigm = words[TRK_REGION_PARADIGM], role = words[TRK_REGION_ROLE];
    uint64_t flags = words[TRK_REGION_FLAGS] & (role == TRK_ROLE_FUNCTION ? DYNAMIC : UINT32_MAX);

    if ((paradigm == TRK_PARADIGM_COMPILER && role == TRK_ROLE_FUNCTION) ||
        (paradigm == TRK_PARADIGM_USER && role == TRK_ROLE_CODE && flags == 0))
        return OLD_FUNCTION;
    for (size_t type = 0; type < TRK_COUNT(region_types); type++)
        if (region_types[type].paradigm == paradigm && region_types[type].role == role &&
            (region_types[type].flags == ANY_FLAGS || region_types[type].flags == flags))
            return type;
    return 0;
}

static void upgrade_group(uint64_t *words, uint64_t type)
{
    if (type >= TRK_COUNT(group_types))
        type = 0;
    if (group_types[type].type == TRK_GROUP_OF_METRIC)
        type--;
    words[TRK_GROUP_TYPE] = group_types[type].type;
    words[TRK_GROUP_PARADIGM] = group_types[type].paradigm;
}

static uint64_t retire_group(const uint64_t *words)
{
    for (size_t type = 0; type < TRK_COUNT(group_types) && words[TRK_GROUP_FLAGS] == 0; type++)
        if (group_types[type].type == words[TRK_GROUP_TYPE] &&
            group_types[type].paradigm == words[TRK_GROUP_PARADIGM])
            return type;
    return 0;
}

static void upgrade_property(uint64_t *words, uint64_t string)
{
    words[TRK_PROPERTY_TYPE] = TRK_TYPE_STRING;
    words[TRK_PROPERTY_VALUE] = string;
}

static uint64_t retire_property(const uint64_t *words)
{
    return words[TRK_PROPERTY_TYPE] == TRK_TYPE_STRING ? words[TRK_PROPERTY_VALUE] : TRK_NONE;
}

static void upgrade_window(uint64_t *words, uint64_t unused)
{
    (void)unused;
    words[TRK_WIN_FLAGS] = TRK_COMM_FLAG_CREATE_DESTROY_EVENTS;
}

/* clang-format off */
#define STEPS(...) .steps = { __VA_ARGS__, OTF2_STEP_END }
#define ADDED      OTF2_STEP_ADDED_FIELDS
#define PROPERTY                                                                                   \
    { STEPS(TRK_PROPERTY_OWNER, TRK_PROPERTY_NAME, OTF2_STEP_OLD_STRING, ADDED, TRK_PROPERTY_TYPE),\
      .upgrade = upgrade_property, .retire = retire_property }

/* A kind without steps here has the fields of its schema, in their order. */
static const otf2_layout layouts[TRK_DEF_COUNT] = {
    [TRK_DEF_PARADIGM] = { .type = 6 },
    [TRK_DEF_PARADIGM_PROPERTY] = { .type = 7 },
    [TRK_DEF_IO_PARADIGM] = { .type = 8 },
    [TRK_DEF_ATTRIBUTE] = {
        STEPS(TRK_ATTRIBUTE_NAME, TRK_ATTRIBUTE_TYPE, ADDED, TRK_ATTRIBUTE_DESCRIPTION) },
    [TRK_DEF_LOCATION_GROUP] = {
        STEPS(TRK_LOCATION_GROUP_NAME, TRK_LOCATION_GROUP_TYPE, TRK_LOCATION_GROUP_NODE, ADDED,
              TRK_LOCATION_GROUP_CREATOR) },
    [TRK_DEF_REGION] = {
        STEPS(TRK_REGION_NAME, TRK_REGION_DESCRIPTION, OTF2_STEP_OLD_TYPE, TRK_REGION_FILE,
              TRK_REGION_BEGIN, TRK_REGION_END, ADDED, TRK_REGION_CANONICAL, TRK_REGION_ROLE,
              TRK_REGION_PARADIGM, TRK_REGION_FLAGS),
        .upgrade = upgrade_region, .retire = retire_region },
    [TRK_DEF_GROUP] = {
        STEPS(TRK_GROUP_NAME, OTF2_STEP_OLD_TYPE, OTF2_STEP_REPEATS, ADDED, TRK_GROUP_TYPE,
              TRK_GROUP_PARADIGM, TRK_GROUP_FLAGS),
        .upgrade = upgrade_group, .retire = retire_group },
    [TRK_DEF_METRIC_CLASS] = {
        STEPS(OTF2_STEP_REPEATS, TRK_METRIC_CLASS_OCCURRENCE, ADDED, TRK_METRIC_CLASS_RECORDER) },
    [TRK_DEF_COMM] = {
        STEPS(TRK_COMM_NAME, TRK_COMM_GROUP, TRK_COMM_PARENT, ADDED, TRK_COMM_FLAGS) },
    [TRK_DEF_RMA_WIN] = {
        STEPS(TRK_WIN_NAME, TRK_WIN_COMM, ADDED, TRK_WIN_FLAGS), .upgrade = upgrade_window },
    [TRK_DEF_NODE_PROPERTY] = PROPERTY,
    [TRK_DEF_LOCATION_GROUP_PROPERTY] = PROPERTY,
    [TRK_DEF_LOCATION_PROPERTY] = PROPERTY,
    [TRK_DEF_MARKER_CLASS] = { .type = 5, .in_marker_file = true },
    [TRK_DEF_MARKER] = { .type = 6, .in_marker_file = true },
};
/* clang-format on */

otf2_layout trk_otf2_layout(trk_def_kind kind)
{
    otf2_layout layout = layouts[kind];
    const trk_field *fields = trk_def_schema[kind].fields;

    if (kind >= TRK_DEF_ATTRIBUTE && kind <= TRK_DEF_INTER_COMM)
        layout.type = (uint8_t)(OTF2_STRING + 1 + kind - TRK_DEF_ATTRIBUTE);
    /* No list of steps names field 0 twice, so two zeros mean that the kind has none. */
    if (layout.steps[0] == 0 && layout.steps[1] == 0) {
        int count = 0;
        for (; trk_is_fixed(&fields[count]); count++)
            layout.steps[count] = count;
        layout.steps[count] = fields[count].name ? OTF2_STEP_REPEATS : OTF2_STEP_END;
        layout.steps[count + 1] = OTF2_STEP_END;
    }
    return layout;
}
