#include "formats/text/invent.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/model/ranks.h"

/* A higher rank is taken for a mistake, which is no reason to make up that many processes. */
enum { MOST_INVENTED_RANKS = 1 << 16 };

enum { PARAMETER_TYPE = 1 }; /* the word in its definition */

/* The head of a loop over a table, which must not grow meanwhile. */
#define EACH_DEF(def, c, table)                                                  \
    trk_def *def = (c)->defs->tables[table].items;                               \
    def &&def < (c)->defs->tables[table].items + (c)->defs->tables[table].count; \
    def++

static trk_text_comm_use *use_of(trk_text_survey *s, uint32_t position)
{
    while (s->comms.count <= position)
        if (!trk_vec_push(&s->comms, (trk_text_comm_use){ 0 }))
            return NULL;
    return &s->comms.items[position];
}

static uint8_t paradigm_of(trk_event_kind kind)
{
    if (!(trk_event_schema[kind].classes & TRK_CLASS_THREAD))
        return TRK_PARADIGM_MPI;
    return kind >= TRK_EV_THREAD_CREATE && kind <= TRK_EV_THREAD_END ? TRK_PARADIGM_PTHREAD
                                                                     : TRK_PARADIGM_OPENMP;
}

trk_status trk_text_observe(trk_text_survey *s, trk_text_catalog *c, uint32_t location,
                            trk_event_kind kind, const uint64_t *words, trk_error *err)
{
    const trk_schema *schema = &trk_event_schema[kind];
    uint32_t comm = TRK_NONE, ranks = 0;

    TRK_EACH_FIELD(walk, schema, trk_schema_fixed_words(schema)) {
        if (walk.field->type == TRK_F_RANK && words[walk.at] < MOST_INVENTED_RANKS)
            ranks = (uint32_t)words[walk.at] + 1;
        if (walk.field->type == TRK_F_REF && walk.field->of == TRK_COMMS)
            comm = trk_ids_find(&c->ids, TRK_COMMS, words[walk.at]);
    }
    if (paradigm_of(kind) == TRK_PARADIGM_MPI)
        s->mpi_ranks = TRK_MAX(s->mpi_ranks, ranks);
    if (schema->classes & TRK_CLASS_PARAMETER) {
        trk_def *parameter = trk_text_def(c, TRK_PARAMETERS, words[TRK_PARAM_REF]);
        /* The three kinds are in the order of the three types. */
        if (parameter && parameter->placeholder)
            parameter->words[PARAMETER_TYPE] = kind - TRK_EV_PARAMETER_STRING;
    }
    if (comm == TRK_NONE)
        return TRK_OK;

    trk_text_comm_use *use = use_of(s, comm);
    if (!use || !trk_map_slot_for(&s->users, (uint64_t)comm << 32 | location))
        return trk_fail_memory(err);
    *use = (trk_text_comm_use){ TRK_MAX(use->ranks, ranks), paradigm_of(kind) };
    return TRK_OK;
}

/* Fills in the references that other tools cannot do without. */
static trk_status add_essentials(trk_text_catalog *c, trk_error *err)
{
    static const struct {
        trk_def_kind kind;
        size_t word;
        const char *name;
    } essentials[] = {
        { TRK_DEF_LOCATION_GROUP, TRK_LOCATION_GROUP_NODE, "machine" },
        { TRK_DEF_RMA_WIN, TRK_WIN_COMM, TRK_TEXT_WORLD },
        { TRK_DEF_CART_TOPOLOGY, TRK_TOPOLOGY_COMM, TRK_TEXT_WORLD },
        { TRK_DEF_CALLING_CONTEXT, TRK_CONTEXT_REGION, "unknown" },
        { TRK_DEF_CALLPATH, TRK_CALLPATH_REGION, "unknown" },
        { TRK_DEF_IO_HANDLE, TRK_HANDLE_PARADIGM, "POSIX" },
    };

    for (size_t i = 0; i < TRK_COUNT(essentials); i++) {
        const trk_schema *schema = &trk_def_schema[essentials[i].kind];
        size_t at = essentials[i].word;
        for (EACH_DEF(def, c, schema->table))
            if (def->words[at] == TRK_NO_ID)
                TRK_TRY(trk_text_resolve_any(c, schema->fields[at].of,
                                             trk_span_of(essentials[i].name), &def->words[at],
                                             err));
    }
    return TRK_OK;
}

/* The paradigm of the group that a communicator needs; unknown if it has one. */
static uint8_t lacking_paradigm(const trk_text_survey *s, const trk_text_catalog *c,
                                size_t position)
{
    const trk_def *comm = &c->defs->tables[TRK_COMMS].items[position];
    const trk_def *group = trk_text_def(c, TRK_GROUPS, comm->words[TRK_COMM_GROUP]);

    if (comm->kind != TRK_DEF_COMM || (group && !group->placeholder))
        return TRK_PARADIGM_UNKNOWN;
    if (position < s->comms.count && s->comms.items[position].paradigm)
        return s->comms.items[position].paradigm;
    return TRK_PARADIGM_MPI;
}

static bool is_group(const trk_def *group, uint64_t type, uint64_t paradigm)
{
    return group->words[TRK_GROUP_TYPE] == type && group->words[TRK_GROUP_PARADIGM] == paradigm;
}

static const trk_def *find_world(const trk_text_catalog *c, uint64_t paradigm)
{
    for (EACH_DEF(group, c, TRK_GROUPS))
        if (is_group(group, TRK_GROUP_OF_COMM_LOCATIONS, paradigm))
            return group;
    return NULL;
}

/* The least size of a paradigm's world, or 0 if nothing needs one. */
static uint64_t world_demand(const trk_text_survey *s, const trk_text_catalog *c, uint8_t paradigm)
{
    uint64_t size = paradigm == TRK_PARADIGM_MPI ? s->mpi_ranks : 0;

    for (size_t i = 0; size == 0 && i < trk_defs_count(c->defs, TRK_COMMS); i++)
        size = lacking_paradigm(s, c, i) == paradigm;
    for (EACH_DEF(group, c, TRK_GROUPS))
        if (is_group(group, TRK_GROUP_OF_COMM_GROUP, paradigm))
            for (size_t at = TRK_GROUP_MEMBERS; at < group->count; at++)
                if (group->words[at] < MOST_INVENTED_RANKS)
                    size = TRK_MAX(size, group->words[at] + 1);
    return size;
}

/* The number of ranks if location ids look like thread << 32 | rank, or else 0. */
static uint64_t ranks_by_id(const trk_text_catalog *c, uint64_t demand)
{
    uint64_t ranks = demand;

    for (EACH_DEF(location, c, TRK_LOCATIONS))
        ranks = TRK_MAX(ranks, (location->id & UINT32_MAX) + 1);
    /* grep may have left few of the ranks, but process ids and addresses are far sparser. */
    return ranks <= 1024 + 4 * TRK_MAX(demand, trk_defs_count(c->defs, TRK_LOCATIONS)) ? ranks : 0;
}

static trk_status list_locations(const trk_text_catalog *c, trk_u64_vec *ids, trk_error *err)
{
    ids->count = 0;
    if (!trk_vec_reserve(ids, (size_t)trk_defs_count(c->defs, TRK_LOCATIONS) + 1))
        return trk_fail_memory(err);
    for (EACH_DEF(location, c, TRK_LOCATIONS))
        ids->items[ids->count++] = location->id;
    qsort(ids->items, ids->count, sizeof *ids->items, trk_compare_u64);
    return TRK_OK;
}

static trk_status place_location(trk_text_catalog *c, trk_def *location, uint64_t process,
                                 uint64_t thread, trk_error *err)
{
    uint64_t *words = location->words;
    char name[64];

    if (location->placeholder) {
        snprintf(name, sizeof name, "Thread %" PRIu64, thread);
        words[TRK_LOCATION_NAME] = trk_defs_add_string(c->defs, name);
    }
    if (words[TRK_LOCATION_GROUP] != TRK_NO_ID)
        return TRK_OK;
    snprintf(name, sizeof name, "Process %" PRIu64, process);
    return trk_text_resolve_any(c, TRK_LOCATION_GROUPS, trk_span_of(name),
                                &words[TRK_LOCATION_GROUP], err);
}

/* Adds a location for each rank that has none, puts all in processes, and lists their ids. */
static trk_status add_processes(trk_text_catalog *c, uint64_t demand, trk_u64_vec *ids,
                                trk_error *err)
{
    uint64_t ranks = ranks_by_id(c, demand), ref;
    uint64_t own_groups = trk_defs_count(c->defs, TRK_LOCATION_GROUPS);

    /* Where the text has processes of its own, the gaps between its ids are no ranks. */
    for (uint64_t id = 0; demand && id < (own_groups ? demand : ranks); id++)
        if (ranks && own_groups < demand)
            TRK_TRY(trk_text_resolve_location(c, id, &ref, err));
    TRK_TRY(list_locations(c, ids, err));
    for (uint64_t id = ids->count ? ids->items[ids->count - 1] + 1 : 0;
         trk_defs_count(c->defs, TRK_LOCATIONS) < demand && id != TRK_NO_ID; id++)
        TRK_TRY(trk_text_resolve_location(c, id, &ref, err));
    TRK_TRY(list_locations(c, ids, err));

    for (size_t i = 0; i < ids->count; i++) {
        uint64_t id = ids->items[i];
        TRK_TRY(place_location(c, trk_text_def(c, TRK_LOCATIONS, id), ranks ? id & UINT32_MAX : i,
                               ranks ? id >> 32 : 0, err));
    }
    return TRK_OK;
}

/* The making of one paradigm's groups. */
typedef struct {
    trk_text_survey *survey;
    trk_text_catalog *catalog;
    uint8_t paradigm;
    trk_map place_of;  /* by participant: its position in the world */
    uint64_t size;     /* of the world */
    trk_u64_vec users; /* communicator's position << 32 | position in the world, ascending */
    trk_u64_vec words; /* of the group in the making */
    uint64_t everyone; /* the id of the group of all participants, or TRK_NO_ID */
    bool failed;
} grouping;

/* MPI's participants are processes, and those of a threading model are locations. */
static uint64_t participant(const grouping *g, uint64_t location)
{
    const trk_def *def = trk_text_def(g->catalog, TRK_LOCATIONS, location);

    return def && g->paradigm == TRK_PARADIGM_MPI ? def->words[TRK_LOCATION_GROUP] : location;
}

static void add_word(grouping *g, uint64_t word)
{
    g->failed |= !trk_vec_push(&g->words, word);
}

static void begin_group(grouping *g, uint64_t type)
{
    g->words.count = 0;
    add_word(g, trk_defs_add_string(g->catalog->defs, ""));
    add_word(g, type);
    add_word(g, g->paradigm);
    add_word(g, 0);
}

static uint64_t end_group(grouping *g)
{
    uint64_t id = trk_text_fresh_id(g->catalog);

    if (!g->failed)
        trk_defs_add(g->catalog->defs, TRK_DEF_GROUP, id, g->words.items, g->words.count);
    return id;
}

/* Finds or makes the world. A process takes part with its lowest location. */
static void settle_world(grouping *g, const trk_u64_vec *locations)
{
    const trk_def *world = find_world(g->catalog, g->paradigm);
    const uint64_t *ids = world ? world->words + TRK_GROUP_MEMBERS : locations->items;
    size_t count = world ? trk_group_size(world) : locations->count;

    begin_group(g, TRK_GROUP_OF_COMM_LOCATIONS);
    for (size_t i = 0; i < count; i++) {
        bool first = !trk_map_find(&g->place_of, participant(g, ids[i]));
        if (first)
            g->failed |= !trk_map_put(&g->place_of, participant(g, ids[i]), g->size);
        if (first || world) {
            add_word(g, ids[i]);
            g->size++;
        }
    }
    if (!world)
        end_group(g);
}

static void list_users(grouping *g)
{
    const trk_map *users = &g->survey->users;
    const trk_def *locations = g->catalog->defs->tables[TRK_LOCATIONS].items;

    for (size_t i = 0; i < users->capacity; i++) {
        uint64_t key = users->slots[i].key;
        if (!users->slots[i].used)
            continue;
        uint64_t *place = trk_map_find(&g->place_of, participant(g, locations[(uint32_t)key].id));
        if (place)
            g->failed |= !trk_vec_push(&g->users, key >> 32 << 32 | *place);
    }
    if (g->users.count)
        qsort(g->users.items, g->users.count, sizeof(uint64_t), trk_compare_u64);
}

static uint64_t group_of_everyone(grouping *g)
{
    if (g->everyone == TRK_NO_ID) {
        begin_group(g, TRK_GROUP_OF_COMM_GROUP);
        for (uint64_t place = 0; place < g->size; place++)
            add_word(g, place);
        g->everyone = end_group(g);
    }
    return g->everyone;
}

/* A communicator holds those who use it, in the world's order, if they are enough for its ranks.
 * *next is the first of g->users that no earlier communicator has passed. */
static uint64_t group_for(grouping *g, const trk_def *comm, uint32_t position, size_t *next)
{
    const char *name = trk_text_def_name(g->catalog, comm);

    if (strcmp(name, "MPI_COMM_SELF") == 0) {
        begin_group(g, TRK_GROUP_OF_COMM_SELF);
        return end_group(g);
    }
    begin_group(g, TRK_GROUP_OF_COMM_GROUP);
    for (; *next < g->users.count && g->users.items[*next] >> 32 <= position; ++*next) {
        const uint64_t *user = &g->users.items[*next];
        if (*user >> 32 == position && (*next == 0 || user[-1] != *user))
            add_word(g, (uint32_t)*user);
    }

    size_t size = g->words.count - TRK_GROUP_MEMBERS;
    bool all = g->failed || size == 0 || size == g->size || strcmp(name, TRK_TEXT_WORLD) == 0;
    return all || size < g->survey->comms.items[position].ranks ? group_of_everyone(g)
                                                                : end_group(g);
}

static trk_status add_groups(trk_text_survey *s, trk_text_catalog *c, uint8_t paradigm,
                             const trk_u64_vec *locations, trk_error *err)
{
    grouping g = { .survey = s, .catalog = c, .paradigm = paradigm, .everyone = TRK_NO_ID };
    size_t next = 0;

    if (world_demand(s, c, paradigm) == 0)
        return TRK_OK;
    settle_world(&g, locations);
    list_users(&g);
    for (uint32_t i = 0; i < trk_defs_count(c->defs, TRK_COMMS); i++) {
        trk_def *comm = &c->defs->tables[TRK_COMMS].items[i];
        if (lacking_paradigm(s, c, i) == paradigm)
            comm->words[TRK_COMM_GROUP] = group_for(&g, comm, i, &next);
    }
    trk_map_free(&g.place_of);
    free(g.users.items);
    free(g.words.items);
    return g.failed ? trk_fail_memory(err) : TRK_OK;
}

/* Gives a placeholder the defaults of a definition that has only a name, where no event has said
 * better. */
static void promote(trk_text_catalog *c, trk_def *def)
{
    const trk_schema *schema = &trk_def_schema[def->kind];
    trk_span name = trk_span_of(trk_text_def_name(c, def));

    def->placeholder = false;
    TRK_EACH_FIELD(walk, schema, trk_schema_fixed_words(schema)) {
        const trk_field *field = walk.field;
        trk_span usual = trk_text_default(schema, field, name);
        uint64_t *word = &def->words[walk.at];
        if (field->type == TRK_F_ENUM && *word == 0)
            *word = trk_enum_find(field->of, usual.at, usual.len);
        if (field->type == TRK_F_REF && field->of == TRK_STRINGS && *word == TRK_NO_ID)
            *word = trk_defs_add_string(c->defs, usual.at);
    }
}

static trk_status add_system(trk_text_survey *s, trk_text_catalog *c, trk_u64_vec *locations,
                             trk_error *err)
{
    static const uint8_t paradigms[] = { TRK_PARADIGM_MPI, TRK_PARADIGM_OPENMP,
                                         TRK_PARADIGM_PTHREAD };

    /* Once for the communicators that it adds, and again for the processes that those add. */
    TRK_TRY(add_essentials(c, err));
    uint64_t demand = find_world(c, TRK_PARADIGM_MPI) ? 0 : world_demand(s, c, TRK_PARADIGM_MPI);
    TRK_TRY(add_processes(c, demand, locations, err));
    TRK_TRY(add_essentials(c, err));
    for (size_t i = 0; i < TRK_COUNT(paradigms); i++)
        TRK_TRY(add_groups(s, c, paradigms[i], locations, err));
    return TRK_OK;
}

trk_status trk_text_invent(trk_text_survey *s, trk_text_catalog *c, trk_error *err)
{
    trk_u64_vec locations = { 0 };
    trk_status st = add_system(s, c, &locations, err);

    free(locations.items);
    for (trk_table table = TRK_STRINGS + 1; table < TRK_DETAILS && st == TRK_OK; table++)
        for (EACH_DEF(def, c, table))
            if (def->placeholder)
                promote(c, def);
    return st;
}

void trk_text_survey_free(trk_text_survey *s)
{
    free(s->comms.items);
    trk_map_free(&s->users);
}
