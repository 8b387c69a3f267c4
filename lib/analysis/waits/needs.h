/* A call that completes requests needs a partner for each, and waits for the last of them. The
 * tasks that match the requests send those needs to the call's location, where the call is judged.
 */
#ifndef TRK_ANALYSIS_WAITS_NEEDS_H
#define TRK_ANALYSIS_WAITS_NEEDS_H

#include "lib/analysis/waits/workspace.h"

/* The traits of a call. */
enum {
    TRK_FOLLOWS_PROBE = 1,   /* a probe or tests came before it */
    TRK_COMPLETES_OTHERS = 2 /* it may need more than senders */
};

/* A call in a record. */
typedef struct {
    uint64_t enter, ticks, in_callees;
    uint32_t location, path;
    uint64_t traits : 8, kind : 8;
    uint64_t number : 48; /* among those of its location; 0 for no call at all */
} trk_sent_call;

static inline trk_sent_call trk_pack_call(const trk_call *c, uint64_t number, uint8_t traits)
{
    uint64_t ticks = c->leave - c->enter;

    return (trk_sent_call){ c->enter, ticks,  ticks - c->own, c->location,
                            c->path,  traits, c->kind,        number & (((uint64_t)1 << 48) - 1) };
}

/* Member by member, since a copy of a struct that was just built stalls the processor. */
static inline void trk_unpack_call_to(trk_call *to, const trk_sent_call *c)
{
    to->enter = c->enter;
    to->leave = c->enter + c->ticks;
    to->own = c->ticks - c->in_callees;
    to->begin = to->end = to->sent = to->received = 0;
    to->location = c->location;
    to->path = c->path;
    to->rank = 0;
    to->kind = c->kind;
    to->root = false;
}

static inline trk_call trk_unpack_call(const trk_sent_call *c)
{
    trk_call call;

    trk_unpack_call_to(&call, c);
    return call;
}

/* The sorts of partners, in the order in which a call is taken to wait for them. */
typedef enum {
    TRK_NEEDS_SENDER,
    TRK_NEEDS_RECEIVER,
    TRK_NEEDS_MEMBER,
    TRK_NEED_SORTS
} trk_need_sort;

/* Tells a call of a partner that it needs in an instance, whose time is known. For a receiver, the
 * instance is the message. */
void trk_send_need(trk_workspace *ws, const trk_sent_call *call, trk_need_sort sort,
                   const trk_call *partner, const trk_instance *in);

/* Tells the call with this number of the probe or the tests before it. */
void trk_send_probe(trk_workspace *ws, uint64_t number, const trk_call *probe);

/* For a location. */
trk_task_fn trk_judge_needs;

#endif
