/* Who is who: processes, their world ranks, and the location behind a rank in a communicator.
 * trk_defs_seal derives these tables. All locations here are indices, not ids. */
#ifndef TRK_MODEL_RANKS_H
#define TRK_MODEL_RANKS_H

#include "lib/model/defs.h"

/* A location group's property with the world rank that it had before other ranks were removed. */
#define TRK_ORIGINAL_RANK_PROPERTY "tracekit::world_rank"
/* The same with the rank that a file of one process states. The property above overrides it. */
#define TRK_STATED_RANK_PROPERTY "tracekit::rank"

/* A location group with its threads, and the accelerator groups that it created. */
typedef struct {
    uint32_t group;  /* TRK_NONE for a location without one, which is a process by itself */
    uint32_t master; /* the location that MPI knows, or else the first CPU thread */
    /* The rank that users know: the original world rank, or the position in the world, or,
     * without MPI, the number of the process. TRK_NONE for a process outside MPI's world. */
    uint32_t rank;
    uint32_t count;
    const uint32_t *locations; /* ascending */
} trk_process;

enum { TRK_PARADIGM_LIMIT = UINT8_MAX + 1 };

typedef struct trk_ranks {
    uint32_t process_count;
    trk_process *processes; /* in the order of their groups */
    uint64_t *by_rank;      /* their indices in ascending order of rank */
    uint32_t *process_of;   /* by location */
    uint32_t *thread_of;    /* by location: 0 for the master, then the others in ascending order */
    const trk_def *worlds[TRK_PARADIGM_LIMIT]; /* see trk_find_worlds */

    const trk_defs *defs;
    /* By group that lists ranks, or else NULL: process << 32 | location, sorted for searching. */
    trk_sort_key **members;
} trk_ranks;

/* All of it lives in the arena. NULL if memory runs out. */
trk_ranks *trk_ranks_new(const trk_defs *defs, trk_arena *arena);

/* Stores, by paradigm, the first group that lists all its participants. The array arrives zeroed,
 * and the definitions need not be sealed. */
void trk_find_worlds(const trk_defs *defs, const trk_def *worlds[TRK_PARADIGM_LIMIT]);

/* Whether a definition is a TRK_ORIGINAL_RANK_PROPERTY, or a TRK_STATED_RANK_PROPERTY. */
bool trk_is_original_rank(const trk_defs *defs, const trk_def *def);
bool trk_is_stated_rank(const trk_defs *defs, const trk_def *def);

/* The communicator that a TRK_F_RANK field of this record counts in, or TRK_NONE. */
uint32_t trk_rank_comm(const trk_defs *defs, const trk_schema *schema, const trk_field *field,
                       const uint64_t *words);

/* The group whose members a rank in an event on location names: the communicator's own, or the
 * far side of an inter-communicator. TRK_NONE if there is none. */
uint32_t trk_comm_peers(const trk_ranks *ranks, uint64_t comm, uint32_t location);

/* The location that a rank in an event on location `from` names, or TRK_NONE. */
uint32_t trk_rank_location(const trk_ranks *ranks, uint64_t comm, uint32_t from, uint64_t rank);

/* The reverse: the rank by which `from` names `to`, or its process. TRK_NONE if it has none. */
uint32_t trk_location_rank(const trk_ranks *ranks, uint64_t comm, uint32_t from, uint32_t to);

/* The location of the member at this position of a communicator's group, or TRK_NONE. */
uint32_t trk_group_location(const trk_ranks *ranks, const trk_def *group, uint64_t position);

/* The position of a location in such a group, or else that of its process, or TRK_NONE. */
uint32_t trk_group_position(const trk_ranks *ranks, uint64_t group, uint32_t location);

static inline uint32_t trk_group_size(const trk_def *group)
{
    return group->count - TRK_GROUP_MEMBERS;
}

/* The group that lists all participants of a group's paradigm, or NULL. */
static inline const trk_def *trk_world_of(const trk_ranks *ranks, const trk_def *group)
{
    return ranks->worlds[(uint8_t)group->words[TRK_GROUP_PARADIGM]];
}

/* The same as a reference. */
static inline uint32_t trk_world_ref(const trk_ranks *ranks, const trk_def *group)
{
    const trk_def *world = trk_world_of(ranks, group);

    return world ? (uint32_t)(world - ranks->defs->tables[TRK_GROUPS].items) : TRK_NONE;
}

/* Whether a group, which may be NULL, stands for each process by itself. */
static inline bool trk_is_self(const trk_def *group)
{
    return group && group->words[TRK_GROUP_TYPE] == TRK_GROUP_OF_COMM_SELF;
}

/* Events on such a group count in the world, and its members only say who belongs. */
static inline bool trk_counts_in_world(const trk_def *group)
{
    return group && group->words[TRK_GROUP_TYPE] == TRK_GROUP_OF_COMM_GROUP &&
           group->words[TRK_GROUP_FLAGS] & TRK_GROUP_FLAG_GLOBAL_MEMBERS;
}

#endif
