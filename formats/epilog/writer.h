/* Writing either shape. A survey finds what has to be left out and what the definitions must say;
 * then everything is numbered, and an encoder turns each lane's events into records. */
#ifndef TRK_EPILOG_WRITER_H
#define TRK_EPILOG_WRITER_H

#include "formats/epilog/conventions.h"
#include "formats/epilog/messages.h"
#include "formats/epilog/records.h"
#include "lib/calls/stack.h"
#include "lib/model/placeholder.h"
#include "lib/pipeline/pipeline.h"

typedef struct {
    uint8_t paradigm; /* as the tools will see it */
    uint8_t type;
    bool team;       /* all threads of a team leave it together */
    bool window;     /* an MPI_Win function */
    bool completion; /* MPI_Win_complete */
    uint32_t op;     /* that its name tells, or TRK_NONE */
} trk_elg_region;

/* Processes, by their number in the output. */
typedef struct {
    trk_u32_vec members;
    bool self, world;
    bool synchronises; /* an MPI_WINEXIT names it */
    uint32_t comm;     /* in a merged file, the id of a communicator that stands for it */
} trk_elg_group;

typedef struct {
    uint32_t id; /* TRK_NONE if it is left out; of rank 0 if each rank has its own */
    uint32_t group;
} trk_elg_comm;

/* The results of the survey. */
typedef struct {
    bool *comms, *groups; /* that events use */
    bool *plain;          /* by region: some call of it is no collective operation */
    uint64_t *shapes;     /* by region: the role that its collective operations give it, or 0 */
    uint64_t *team_exits; /* by location */
    bool has_forks;
    bool has_epochs; /* the synchronisation of windows is recorded */
} trk_elg_findings;

/* The value of a send: the location that receives it + 1, unless that is its process's master. That
 * of a receive: how many sends its channel lacks. Both are shifted, to make room for these bits. */
enum { ELG_CANCELLED_SEND = 1, ELG_LAST_RECEIVE = 2, ELG_VALUE_SHIFT = 2 };

typedef struct {
    trk_partners partners; /* while the survey for a merged file runs */
    trk_pipeline *pipeline;
    const trk_defs *defs;
    trk_output *out;
    bool merged;

    /* From the survey. */
    trk_elg_region *regions;
    trk_u64_vec *unclosed; /* by location: which of its enters have no leave, ascending */
    bool *uneven;          /* by pid: its threads do not all take part in every team region */
    trk_elg_findings found;
    trk_group_table *messages; /* the values of a merged file's sends and receives */

    /* The numbers in the output, by those in the model. TRK_NONE is for what is left out. */
    uint32_t *pids, *lids; /* both by location */
    uint32_t *gids, *wids;
    trk_elg_comm *comms;
    uint32_t *columns; /* by metric member: its position among the values of a record */

    trk_u32_vec masters;                             /* by pid: its first location */
    trk_u32_vec threads;                             /* by lid */
    uint32_t members[ELG_MAX_METRICS], column_count; /* by column */
    TRK_VEC(trk_elg_group) groups;
    TRK_VEC(trk_elg_comm) comm_list; /* the world first */
    trk_map ranks;                   /* by group << 32 | pid, except in the world */
    uint32_t call_site_attribute;
    bool has_call_sites;
} trk_elg_writer;

trk_status trk_elg_survey(trk_elg_writer *w, trk_error *err);

/* Fills in a region from its definition, and after the survey from its calls. */
void trk_elg_describe_region(trk_elg_writer *w, uint32_t index);
void trk_elg_revise_region(trk_elg_writer *w, uint32_t index);

/* Numbers processes, locations and metrics, which the survey needs; and after it, the rest. */
trk_status trk_elg_number_locations(trk_elg_writer *w, trk_error *err);
trk_status trk_elg_number_comms(trk_elg_writer *w, trk_error *err);

/* Appends all definitions that both shapes have, and counts those that they cannot hold. */
void trk_elg_put_definitions(const trk_elg_writer *w, trk_buf *out);

trk_status trk_elg_write_merged(trk_elg_writer *w, trk_error *err);
trk_status trk_elg_write_directory(trk_elg_writer *w, trk_error *err);

/* For trk_format.write of both shapes. The output is a directory if its layout has a key. */
trk_status trk_elg_write(trk_pipeline *pipeline, trk_output *out, trk_error *err);

/* The pid that a rank in an event names, or TRK_NONE. Ranks in a communicator without a group
 * count in the world. */
uint32_t trk_elg_peer(const trk_elg_writer *w, uint64_t comm, uint32_t location, uint64_t rank);

/* The position of a process in a group, or TRK_NONE. */
uint32_t trk_elg_rank(const trk_elg_writer *w, uint32_t group, uint32_t pid);

/* The pid at the other end of a send or a receive. TRK_NONE if the output lacks either end. */
static inline uint32_t trk_elg_partner(const trk_elg_writer *w, const trk_event *ev,
                                       const uint64_t *fields)
{
    if (w->pids[trk_location(ev)] == TRK_NONE)
        return TRK_NONE;
    return trk_elg_peer(w, fields[TRK_MSG_COMM], trk_location(ev), fields[TRK_MSG_PEER]);
}

/* Whether the exit of a region can stand for the mpi_collective_end with these fields. */
bool trk_elg_holds_collective(const trk_elg_writer *w, uint32_t location, uint32_t region,
                              const uint64_t *fields);

/* Whether the frame just opened, of a team region, ends with an OMP_COLLEXIT. *teams counts the
 * thread's open parallel regions. */
bool trk_elg_enter_team_region(const trk_elg_writer *w, const trk_stack *stack, uint32_t *teams);

/* A location has one stack in EPILOG, whatever tasks it runs, and no calling contexts. Gives
 * TRK_EV_ENTER or TRK_EV_LEAVE and the region for any event that is a call, and else the kind. */
static inline trk_event_kind trk_elg_flatten(const trk_defs *defs, const trk_batch *batch,
                                             const trk_event *ev, uint32_t *region)
{
    trk_event_kind kind = trk_kind(ev);

    *region = TRK_NONE;
    if (TRK_LIKELY(trk_is_call(kind))) {
        *region = trk_region(batch, ev);
    } else if (kind == TRK_EV_CALLING_CONTEXT_ENTER || kind == TRK_EV_CALLING_CONTEXT_LEAVE) {
        *region = trk_context_region(defs, trk_fields(batch, ev)[0]);
        kind = kind == TRK_EV_CALLING_CONTEXT_ENTER ? TRK_EV_ENTER : TRK_EV_LEAVE;
    }
    return kind;
}

/* Whether a fork, a join or a lock event is one of OpenMP. */
static inline bool trk_elg_is_openmp(const trk_batch *batch, const trk_event *ev)
{
    trk_event_kind kind = trk_kind(ev);

    return (kind >= TRK_EV_OMP_FORK && kind <= TRK_EV_OMP_RELEASE_LOCK) ||
           trk_fields(batch, ev)[TRK_FORK_MODEL] == TRK_PARADIGM_OPENMP;
}

#endif
