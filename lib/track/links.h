/* A link is the events of one process that stay or go together: a request with its tests and its
 * completion, the begin and the end of a collective, the acquiring and the release of a lock. One
 * table says which events those are.
 *
 * Links are numbered on the location of their first event, the same in every pass. So a survey can
 * name those that have to go, and the final pass knows at the first event. It needs lanes that
 * hold whole processes. */
#ifndef TRK_TRACK_LINKS_H
#define TRK_TRACK_LINKS_H

#include "lib/base/map.h"
#include "lib/model/batch.h"
#include "lib/model/defs.h"
#include "lib/track/ordinals.h"

typedef enum {
    TRK_LINK_NONE,
    TRK_LINK_REQUEST, /* a message's end, or a non-blocking collective */
    TRK_LINK_COLLECTIVE,
    TRK_LINK_COMM_LIFE,
    TRK_LINK_RMA_COLLECTIVE,
    TRK_LINK_WIN_LIFE,
    TRK_LINK_RMA_TRANSFER,
    TRK_LINK_RMA_LOCK,
    TRK_LINK_TEAM, /* with the fork and the join around it */
    TRK_LINK_THREAD,
    TRK_LINK_TASK,
    TRK_LINK_LOCK,
    TRK_LINK_HANDLE_LIFE,
    TRK_LINK_IO_OPERATION,
    TRK_LINK_IO_LOCK,
    TRK_LINK_PROGRAM,
    TRK_LINK_FAMILIES
} trk_link_family;

typedef enum {
    TRK_STANDS_ALONE,
    TRK_OPENS,     /* and abandons an open link of the same name */
    TRK_NESTS,     /* opens one that hides any of the same name until it closes */
    TRK_ADDS,      /* to its location's open link, or else nests */
    TRK_CONTINUES, /* the open link, or else opens one */
    TRK_FOLLOWS,   /* goes with the open link, which can do without it */
    TRK_CLOSES
} trk_link_role;

typedef struct {
    uint8_t family, role;
    uint8_t name;  /* a bit for each field that is part of the link's name */
    bool own;      /* the name holds on this location only, not in the whole process */
    uint8_t needs; /* a family: it goes if the link of that family around it goes */
} trk_link_rule;

extern const trk_link_rule trk_link_rules[TRK_EV_COUNT];

static inline bool trk_is_linked(trk_event_kind kind)
{
    return trk_link_rules[kind].family != TRK_LINK_NONE;
}

static inline bool trk_is_task_switch(trk_event_kind kind)
{
    return kind == TRK_EV_THREAD_TASK_SWITCH || kind == TRK_EV_OMP_TASK_SWITCH;
}

/* For a task's event. An implicit task is no link. */
static inline bool trk_names_implicit_task(trk_event_kind kind, const uint64_t *fields)
{
    return (uint32_t)fields[kind < TRK_EV_THREAD_TASK_CREATE ? 0 : TRK_TASK_GENERATION] == 0;
}

/* What links of different locations have in common, such as the n-th message on a channel. */
typedef struct {
    uint32_t series; /* numbered by the survey's lane */
    uint64_t ordinal;
} trk_share;

typedef struct {
    uint64_t serial;
    uint32_t location;
    uint32_t holds; /* one while it is open, and those of the caller */
    uint32_t depth; /* the closing events that it waits for */
    uint32_t outer; /* position + 1 of the link that it hides, or of the next free one */
    uint8_t last_kind;
    bool condemned;        /* its number is among those that go */
    bool marked, unmarked; /* it has such an event, followers aside */
    bool added_to;

    /* The survey's. */
    bool inherits_cut, is_needed;
    uint8_t share_count;
    trk_share shares[2];
} trk_link;

/* The links of a lane. The caller sets the first part, and zeroes the rest. */
typedef struct trk_links trk_links;
struct trk_links {
    const trk_defs *defs;
    uint32_t slots;
    const uint32_t *slot_of;       /* by location */
    const trk_ordinals *condemned; /* by location; may be NULL */
    /* Optional. Called for a link when it is closed or abandoned, and no longer held. */
    void (*settled)(trk_links *links, const trk_link *link);
    /* Keeps the names of cut RMA transfers, so that their stragglers are condemned too. */
    bool expects_stragglers;

    bool has_stragglers; /* an event of an RMA transfer came after its first completion */
    bool failed;         /* running out of memory sticks, so test this once for a batch */
    uint64_t *serials;   /* by slot */
    TRK_VEC(trk_link) pool;
    uint32_t first_free;
    trk_map open;          /* by name: position + 1 */
    trk_map cut_transfers; /* by name */
};

/* Adds an event of a linked kind to its link, and returns that with a hold for the caller. The
 * pointer lasts until the next step. NULL for an implicit task, and if memory runs out. */
trk_link *trk_links_step(trk_links *links, const trk_batch *batch, const trk_event *ev);

void trk_links_release(trk_links *links, trk_link *link);

/* The innermost open link of a location, in a family whose links have no name; or NULL. */
trk_link *trk_links_around(trk_links *links, trk_link_family family, uint32_t location);

/* After the last event: abandons the open links. */
void trk_links_finish(trk_links *links);

void trk_links_free(trk_links *links);

#endif
