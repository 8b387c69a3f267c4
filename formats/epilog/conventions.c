#include "formats/epilog/conventions.h"

#include <string.h>
#include <strings.h>

#include "lib/model/collective_ops.h"

/* clang-format off */
static const struct {
    uint8_t type, role;
    bool team;
} region_types[] = {
    { 0, TRK_ROLE_UNKNOWN, false },         { 1, TRK_ROLE_FUNCTION, false },
    { 2, TRK_ROLE_LOOP, false },            { 3, TRK_ROLE_CODE, false },
    { 4, TRK_ROLE_BARRIER, false },         { 5, TRK_ROLE_COLL_ONE2ALL, false },
    { 6, TRK_ROLE_COLL_ALL2ONE, false },    { 7, TRK_ROLE_COLL_ALL2ALL, false },
    { 8, TRK_ROLE_COLL_OTHER, false },      { 11, TRK_ROLE_PARALLEL, true },
    { 12, TRK_ROLE_LOOP, true },            { 13, TRK_ROLE_SECTIONS, true },
    { 14, TRK_ROLE_SECTION, false },        { 15, TRK_ROLE_WORKSHARE, true },
    { 16, TRK_ROLE_SINGLE, false },         { 17, TRK_ROLE_MASTER, false },
    { 18, TRK_ROLE_CRITICAL, false },       { 19, TRK_ROLE_ATOMIC, false },
    { 20, TRK_ROLE_BARRIER, true },         { 21, TRK_ROLE_IMPLICIT_BARRIER, true },
    { 22, TRK_ROLE_FLUSH, false },          { 23, TRK_ROLE_CRITICAL_SBLOCK, false },
    { 24, TRK_ROLE_SINGLE_SBLOCK, false },  { 25, TRK_ROLE_ORDERED, false },
    { 26, TRK_ROLE_ORDERED_SBLOCK, false },
};

/* Of two for one paradigm, the first is written. */
static const struct {
    const char *description;
    uint8_t paradigm;
} descriptions[] = {
    { "MPI", TRK_PARADIGM_MPI },     { "OMP", TRK_PARADIGM_OPENMP },
    { "POMP", TRK_PARADIGM_OPENMP }, { "USR", TRK_PARADIGM_USER },
    { "SHMEM", TRK_PARADIGM_SHMEM }, { "EPIK", TRK_PARADIGM_MEASUREMENT_SYSTEM },
};
/* clang-format on */

uint32_t trk_elg_role(uint64_t region_type)
{
    for (size_t i = 0; i < TRK_COUNT(region_types); i++)
        if (region_types[i].type == region_type)
            return region_types[i].role;
    return TRK_NONE;
}

uint32_t trk_elg_region_type(uint64_t role, bool openmp)
{
    uint32_t type = TRK_NONE;

    for (size_t i = 0; i < TRK_COUNT(region_types); i++)
        if (region_types[i].role == role &&
            (openmp || region_types[i].type < ELG_REGION_FIRST_OPENMP))
            type = region_types[i].type;
    return type;
}

bool trk_elg_is_team_region(uint64_t region_type)
{
    for (size_t i = 0; i < TRK_COUNT(region_types); i++)
        if (region_types[i].type == region_type)
            return region_types[i].team;
    return false;
}

bool trk_elg_is_collective(uint64_t role)
{
    return role == TRK_ROLE_BARRIER ||
           (role >= TRK_ROLE_COLL_ONE2ALL && role <= TRK_ROLE_COLL_OTHER);
}

const char *trk_elg_description(uint64_t paradigm)
{
    for (size_t i = 0; i < TRK_COUNT(descriptions); i++)
        if (descriptions[i].paradigm == paradigm)
            return descriptions[i].description;
    return NULL;
}

uint32_t trk_elg_paradigm(const char *description)
{
    for (size_t i = 0; description && i < TRK_COUNT(descriptions); i++)
        if (strcmp(descriptions[i].description, description) == 0)
            return descriptions[i].paradigm;
    return TRK_NONE;
}

uint32_t trk_elg_operation(const char *name, uint64_t role)
{
    uint32_t named = trk_op_of_function(name);

    for (uint32_t op = 0; named == TRK_NONE && op <= TRK_OP_SCAN; op++)
        if (trk_op_shape(op) == role)
            return op;
    return named == TRK_NONE ? TRK_OP_BARRIER : named;
}

bool trk_elg_is_window_collective(const char *name)
{
    static const char prefix[] = "MPI_Win_";

    return strncasecmp(name, prefix, sizeof prefix - 1) == 0 &&
           trk_op_of_function(name) != TRK_NONE;
}
