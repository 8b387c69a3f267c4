/* Groups for the communicators of a text without a complete header, from the events that use them.
 */
#include "formats/text/reader.h"
#include "lib/model/ranks.h"

/* A higher rank is taken for a mistake, which is no reason to make up that many processes. */
enum { MOST_INVENTED_RANKS = 1 << 16 };

enum { PARAMETER_TYPE = 1 }; /* the word in its definition */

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

    if (schema->classes & TRK_CLASS_PARAMETER) {
        trk_def *parameter = trk_built(&c->build, TRK_PARAMETERS, words[TRK_PARAM_REF]);
        /* The three kinds are in the order of the three types. */
        if (parameter && parameter->placeholder)
            parameter->words[PARAMETER_TYPE] = kind - TRK_EV_PARAMETER_STRING;
    }
    TRK_EACH_FIELD(walk, schema, trk_schema_fixed_words(schema)) {
        if (walk.field->type == TRK_F_RANK && words[walk.at] < MOST_INVENTED_RANKS)
            ranks = (uint32_t)words[walk.at] + 1;
        if (walk.field->type == TRK_F_REF && walk.field->of == TRK_COMMS)
            comm = trk_ids_find(&c->ids, TRK_COMMS, words[walk.at]);
    }
    if (paradigm_of(kind) == TRK_PARADIGM_MPI)
        s->mpi_ranks = TRK_MAX(s->mpi_ranks, ranks);
    if (comm == TRK_NONE)
        return TRK_OK;
    while (s->comms.count <= comm)
        if (!trk_vec_push(&s->comms, (trk_text_comm_use){ 0 }))
            return trk_fail_memory(err);
    s->comms.items[comm].ranks = TRK_MAX(s->comms.items[comm].ranks, ranks);
    s->comms.items[comm].paradigm = paradigm_of(kind);
    return trk_map_put(&s->users, (uint64_t)comm << 32 | location, 0) ? TRK_OK
                                                                      : trk_fail_memory(err);
}

/* The paradigm of the group that a communicator needs; unknown if it has one. */
static uint8_t lacking_paradigm(const trk_text_survey *s, const trk_text_catalog *c,
                                size_t position)
{
    const trk_def *comm = &c->defs->tables[TRK_COMMS].items[position];
    const trk_def *group = trk_built(&c->build, TRK_GROUPS, comm->words[TRK_COMM_GROUP]);

    if (comm->kind != TRK_DEF_COMM || (group && !group->placeholder))
        return TRK_PARADIGM_UNKNOWN;
    if (position < s->comms.count && s->comms.items[position].paradigm)
        return s->comms.items[position].paradigm;
    return TRK_PARADIGM_MPI;
}

static const trk_def *find_world(const trk_text_catalog *c, uint8_t paradigm)
{
    const trk_def *worlds[TRK_PARADIGM_LIMIT] = { 0 };

    trk_find_worlds(c->defs, worlds);
    return worlds[paradigm];
}

/* The least size of a paradigm's world, or 0 if nothing needs one. */
static uint64_t world_demand(const trk_text_survey *s, const trk_text_catalog *c, uint8_t paradigm)
{
    uint64_t size = paradigm == TRK_PARADIGM_MPI ? s->mpi_ranks : 0;

    for (size_t i = 0; size == 0 && i < trk_defs_count(c->defs, TRK_COMMS); i++)
        size = lacking_paradigm(s, c, i) == paradigm;
    for (TRK_TEXT_EACH_DEF(group, c, TRK_GROUPS))
        if (group->words[TRK_GROUP_TYPE] == TRK_GROUP_OF_COMM_GROUP &&
            group->words[TRK_GROUP_PARADIGM] == paradigm)
            for (size_t at = TRK_GROUP_MEMBERS; at < group->count; at++)
                if (group->words[at] < MOST_INVENTED_RANKS)
                    size = TRK_MAX(size, group->words[at] + 1);
    return size;
}

/* The making of one paradigm's groups. */
typedef struct {
    trk_text_survey *survey;
    trk_text_catalog *catalog;
    uint8_t paradigm;
    trk_map rank_of;   /* by participant: its rank in the world */
    uint64_t size;     /* of the world */
    trk_u64_vec users; /* communicator's position << 32 | rank in the world, ascending */
    uint64_t everyone; /* the id of the group of all participants, or TRK_NO_ID */
} grouping;

/* MPI's participants are processes, and those of a threading model are locations. */
static uint64_t participant(const grouping *g, uint64_t location)
{
    const trk_def *def = trk_built(&g->catalog->build, TRK_LOCATIONS, location);

    return def && g->paradigm == TRK_PARADIGM_MPI ? def->words[TRK_LOCATION_GROUP] : location;
}

/* A group of the members that the builder has listed. */
static uint64_t add_group(grouping *g, uint64_t type)
{
    return trk_build_group(&g->catalog->build, trk_text_fresh_id(g->catalog), "", type,
                           g->paradigm);
}

/* Finds or makes the world. A process takes part with its lowest location. */
static void settle_world(grouping *g)
{
    const trk_u64_vec *locations = &g->survey->locations;
    const trk_def *world = find_world(g->catalog, g->paradigm);
    const uint64_t *ids = world ? world->words + TRK_GROUP_MEMBERS : locations->items;
    size_t count = world ? trk_group_size(world) : locations->count;

    for (size_t i = 0; i < count; i++) {
        bool first = !trk_map_find(&g->rank_of, participant(g, ids[i]));
        if (first)
            g->catalog->defs->failed |= !trk_map_put(&g->rank_of, participant(g, ids[i]), g->size);
        if (first && !world)
            trk_build_push(&g->catalog->build, ids[i]);
        g->size += first || world;
    }
    if (!world)
        add_group(g, TRK_GROUP_OF_COMM_LOCATIONS);
}

static void list_users(grouping *g)
{
    const trk_map *users = &g->survey->users;
    const trk_def *locations = g->catalog->defs->tables[TRK_LOCATIONS].items;

    for (size_t i = 0; i < users->capacity; i++) {
        uint64_t key = users->slots[i].key;
        if (!users->slots[i].used)
            continue;
        uint64_t *rank = trk_map_find(&g->rank_of, participant(g, locations[(uint32_t)key].id));
        if (rank)
            g->catalog->defs->failed |= !trk_vec_push(&g->users, key >> 32 << 32 | *rank);
    }
    trk_vec_sort(&g->users, trk_compare_u64);
}

static uint64_t group_of_everyone(grouping *g)
{
    g->catalog->build.list.count = 0;
    if (g->everyone == TRK_NO_ID) {
        for (uint64_t rank = 0; rank < g->size; rank++)
            trk_build_push(&g->catalog->build, rank);
        g->everyone = add_group(g, TRK_GROUP_OF_COMM_GROUP);
    }
    return g->everyone;
}

/* A communicator holds those who use it, in the world's order, if they are enough for its ranks.
 * *next is the first of g->users that no earlier communicator has passed. */
static uint64_t group_for(grouping *g, const trk_def *comm, uint32_t position, size_t *next)
{
    const char *name = trk_text_def_name(g->catalog, comm);

    if (strcmp(name, TRK_SELF_NAME) == 0)
        return add_group(g, TRK_GROUP_OF_COMM_SELF);
    for (; *next < g->users.count && g->users.items[*next] >> 32 <= position; ++*next) {
        const uint64_t *user = &g->users.items[*next];
        if (*user >> 32 == position && (*next == 0 || user[-1] != *user))
            trk_build_push(&g->catalog->build, (uint32_t)*user);
    }

    size_t size = g->catalog->build.list.count;
    bool all = size == 0 || size == g->size || strcmp(name, TRK_WORLD_NAME) == 0;
    return all || size < g->survey->comms.items[position].ranks
               ? group_of_everyone(g)
               : add_group(g, TRK_GROUP_OF_COMM_GROUP);
}

trk_status trk_text_add_groups(trk_text_survey *s, trk_text_catalog *c, uint8_t paradigm,
                               trk_error *err)
{
    grouping g = { .survey = s, .catalog = c, .paradigm = paradigm, .everyone = TRK_NO_ID };
    size_t next = 0;

    if (world_demand(s, c, paradigm) == 0)
        return TRK_OK;
    settle_world(&g);
    list_users(&g);
    for (uint32_t i = 0; i < trk_defs_count(c->defs, TRK_COMMS); i++) {
        trk_def *comm = &c->defs->tables[TRK_COMMS].items[i];
        if (lacking_paradigm(s, c, i) == paradigm)
            comm->words[TRK_COMM_GROUP] = group_for(&g, comm, i, &next);
    }
    trk_map_free(&g.rank_of);
    free(g.users.items);
    return c->defs->failed ? trk_fail_memory(err) : TRK_OK;
}

uint64_t trk_text_ranks_needed(const trk_text_survey *s, const trk_text_catalog *c)
{
    return find_world(c, TRK_PARADIGM_MPI) ? 0 : world_demand(s, c, TRK_PARADIGM_MPI);
}
