/* The patterns of collective operations, barriers and fences. For a collective operation of MPI
 * they use the times of the records inside a call, `begin` and `end`. */
#include "lib/analysis/waits/patterns.h"
#include "lib/model/collective_ops.h"
#include "lib/model/ranks.h"

#define EACH_CALL(c, in) for (const trk_call *c = (in)->calls; c < (in)->calls + (in)->count; c++)

static bool is_scan(const trk_instance *in)
{
    return in->op == TRK_OP_SCAN || in->op == TRK_OP_EXSCAN;
}

static bool gives(const trk_instance *in, const trk_call *c)
{
    return c->sent || in->op == TRK_OP_BARRIER;
}

static bool takes(const trk_instance *in, const trk_call *c)
{
    return c->received || in->op == TRK_OP_BARRIER;
}

static uint32_t rank_in(const trk_instance *in, const trk_call *c)
{
    uint32_t rank = in->comm == TRK_NONE ? TRK_NONE
                                         : trk_location_rank(in->waits->defs->ranks, in->comm,
                                                             c->location, c->location);

    return rank == TRK_NONE ? c->location : rank;
}

/* Of two that begin at once, the lower rank counts as the later. */
static const trk_call *later(const trk_instance *in, const trk_call *last, const trk_call *c)
{
    if (!last || last == c)
        return c;
    if (c->begin != last->begin)
        return c->begin > last->begin ? c : last;
    return rank_in(in, c) < rank_in(in, last) ? c : last;
}

static int by_rank(const void *left, const void *right)
{
    const trk_call *a = left, *b = right;

    TRK_ORDER_BY(a->rank, b->rank);
    return (a->location > b->location) - (a->location < b->location);
}

static int by_begin(const void *left, const void *right)
{
    const trk_call *a = left, *b = right;

    TRK_ORDER_BY(a->begin, b->begin);
    return (a->location < b->location) - (a->location > b->location);
}

static void find_members(trk_instance *in)
{
    in->root = in->last_sender = NULL;
    in->last = in->calls;
    in->first_end = UINT64_MAX;
    EACH_CALL(c, in)
    {
        in->root = c->root && !in->root ? c : in->root;
        in->last = later(in, in->last, c);
        in->last_sender = gives(in, c) ? later(in, in->last_sender, c) : in->last_sender;
        in->first_end = TRK_MIN(in->first_end, c->end);
    }
}

/* Whether there is a moment at which all members are in the operation. */
static bool synchronises(const trk_instance *in)
{
    return in->first_end >= in->last->begin;
}

void trk_arrange_collective(trk_instance *in, trk_call *calls)
{
    /* The members of these two may exchange data with few of the others. */
    bool sparse = in->op == TRK_OP_ALLTOALLV || in->op == TRK_OP_ALLTOALLW;

    in->variety = sparse ? TRK_ROLE_COLL_OTHER : trk_op_shape(in->op);
    find_members(in);
    if (is_scan(in) || (!synchronises(in) && in->variety != TRK_ROLE_COLL_ONE2ALL)) {
        qsort(calls, in->count, sizeof *calls, is_scan(in) ? by_rank : by_begin);
        find_members(in);
    }
    for (uint32_t i = 0, last = 0; is_scan(in) && i < in->count; i++) {
        calls[i].last_lower = last;
        last = (uint32_t)(later(in, &calls[last], &calls[i]) - calls);
    }
}

const trk_call *trk_awaited_member(const trk_instance *in, const trk_call *call)
{
    size_t low = 0;
    const trk_call *last = NULL;

    if (in->variety == TRK_ROLE_COLL_ONE2ALL ||
        (in->variety == TRK_ROLE_COLL_ALL2ONE && !call->root))
        return in->root && in->root->begin <= call->end ? in->root : NULL;
    if (is_scan(in)) {
        if (call > in->calls && in->calls[call->last_lower].begin <= call->end)
            return &in->calls[call->last_lower];
        for (const trk_call *c = in->calls; c < call; c++)
            last = c->begin <= call->end ? later(in, last, c) : last;
        return last;
    }
    if (in->last->begin <= call->end)
        return in->last;
    TRK_BISECT(low, in->count, i, in->calls[i].begin <= call->end);
    return low ? &in->calls[low - 1] : NULL;
}

bool trk_collective_is_early(const trk_instance *in)
{
    uint32_t flow = in->variety;
    const trk_call *source = flow == TRK_ROLE_COLL_ONE2ALL ? in->root
                             : is_scan(in)                 ? in->calls
                                                           : in->last_sender;

    if ((flow == TRK_ROLE_COLL_OTHER && !is_scan(in)) || !source)
        return false;
    EACH_CALL(c, in)
    {
        if (is_scan(in) && c->enter > source->enter)
            source = c;
        if (takes(in, c) && (flow != TRK_ROLE_COLL_ALL2ONE || c->root) &&
            c->kind != TRK_REGION_IS_NEIGHBOURHOOD && c->leave < source->enter)
            return true;
    }
    return false;
}

static trk_wait wait_of(const trk_call *call, const trk_call *cause)
{
    return (trk_wait){ call, cause, 0,
                       cause ? trk_part_before(call->begin, call->end, cause->begin) : 0 };
}

/* The member that the others of a barrier or an N x N operation wait for, or NULL. */
static const trk_call *latest(const trk_instance *in)
{
    return synchronises(in) ? in->last : in->last_sender;
}

/* If some leave before others come, only those that need the latest sender's data take part. */
static bool takes_part(const trk_instance *in, const trk_call *c)
{
    const trk_call *last = latest(in);

    if (synchronises(in) || in->op == TRK_OP_BARRIER || c == last)
        return true;
    if (c->kind == TRK_REGION_IS_NEIGHBOURHOOD && !in->waits->only_scalasca)
        return false;
    return last && c->received && c->begin < last->begin;
}

static uint64_t first_end_of_part(const trk_instance *in)
{
    uint64_t first = UINT64_MAX;

    EACH_CALL(c, in)
    if (takes_part(in, c))
        first = TRK_MIN(first, c->end);
    return first;
}

void trk_wait_for_last(trk_instance *in)
{
    const trk_call *last = latest(in);
    uint64_t first = first_end_of_part(in);

    EACH_CALL(c, in)
    if (last && takes_part(in, c))
        trk_charge_member(in, wait_of(c, last), TRK_WITH_COMM, TRK_MAX(first, last->begin));
}

void trk_completion(trk_instance *in)
{
    const trk_call *last = latest(in);
    uint64_t first = first_end_of_part(in);

    EACH_CALL(c, in)
    {
        if (!last || !takes_part(in, c))
            continue;

        uint64_t from = TRK_MAX(first, last->begin), rest = trk_excess(c->end, from);
        if (trk_excess(last->begin, first) <= rest)
            trk_charge_after(in, c, from - c->enter,
                             TRK_MIN(rest, trk_excess(c->own, wait_of(c, last).ticks)), NULL);
    }
}

void trk_late_broadcast(trk_instance *in)
{
    uint64_t first = UINT64_MAX;

    if (!in->root)
        return;
    EACH_CALL(c, in)
    if (c->received && c->begin < in->root->begin)
        first = TRK_MIN(first, c->end);
    in->in_step = TRK_MAX(first, in->root->begin);
    EACH_CALL(c, in)
    if (c->received)
        trk_charge_wait(in, wait_of(c, in->root));
    in->in_step = 0;
}

void trk_early_reduce(trk_instance *in)
{
    const trk_call *root = in->root, *last = in->last_sender;

    if (!root || !root->received || !last)
        return;
    in->in_step = TRK_MAX(TRK_MIN(root->end, last->end), last->begin);
    trk_charge_wait(in, wait_of(root, last));
    in->in_step = 0;
}

/* The calls of a scan come in the order of their ranks. */
void trk_early_scan(trk_instance *in)
{
    const trk_call *last = in->calls;

    if (!is_scan(in))
        return;
    EACH_CALL(c, in)
    {
        last = c->begin > last->begin ? c : last;
        if (c->sent || c->received)
            trk_charge_wait(in, wait_of(c, last));
    }
}

void trk_late_root(trk_instance *in)
{
    EACH_CALL(c, in)
    if (!c->root)
        trk_charge_wait(in, wait_of(c, trk_awaited_member(in, c)));
}

/* The waits that Scalasca leaves out because the call that waits gets no data. */
void trk_wait_without_data(trk_instance *in)
{
    EACH_CALL(c, in)
    if (in->variety == TRK_ROLE_COLL_ONE2ALL   ? !c->received
        : in->variety == TRK_ROLE_COLL_ALL2ONE ? c->root && (!c->received || !in->last_sender)
                                               : is_scan(in) && !c->sent && !c->received)
        trk_charge_wait(in, wait_of(c, trk_awaited_member(in, c)));
}

/* The trace does not say who needs whom, so a call waits for the last member that begins during
 * it. */
void trk_wait_for_some(trk_instance *in)
{
    bool none_charged = in->variety == TRK_ROLE_COLL_OTHER && !is_scan(in);

    EACH_CALL(c, in)
    if (none_charged && synchronises(in))
        trk_charge_member(in, wait_of(c, in->last), TRK_WITH_COMM, in->first_end);
    else if (none_charged || (in->variety == TRK_ROLE_COLL_ALL2ALL && !takes_part(in, c)))
        trk_charge_wait(in, wait_of(c, trk_awaited_member(in, c)));
}

/* The following go by the enters and leaves of their calls. */

static const trk_call *last_to_enter(const trk_instance *in, uint64_t *first_leave)
{
    const trk_call *last = in->calls;

    *first_leave = UINT64_MAX;
    EACH_CALL(c, in)
    {
        if (c->enter > last->enter || (c->enter == last->enter && c->location < last->location))
            last = c;
        *first_leave = TRK_MIN(*first_leave, c->leave);
    }
    return last;
}

static void wait_for_last_to_enter(trk_instance *in, trk_point_partners partners)
{
    uint64_t first_leave;
    const trk_call *last = last_to_enter(in, &first_leave);

    EACH_CALL(c, in)
    trk_charge_member(in, (trk_wait){ c, last, 0, trk_until(c, last->enter) }, partners,
                      UINT64_MAX);
}

void trk_thread_barrier_wait(trk_instance *in)
{
    wait_for_last_to_enter(in, TRK_WITH_TEAM);
}

void trk_finalize_wait(trk_instance *in)
{
    wait_for_last_to_enter(in, TRK_WITH_ALL);
}

void trk_init_completion(trk_instance *in)
{
    uint64_t first_leave;
    const trk_call *last = last_to_enter(in, &first_leave);
    uint64_t from = TRK_MAX(first_leave, last->enter);

    EACH_CALL(c, in)
    {
        trk_charge_after(in, c, from - c->enter, trk_excess(c->leave, from), NULL);
        trk_send_point(in->workspace, &(trk_point){ .at = c->end,
                                                    .before = trk_excess(from, c->enter),
                                                    .location = c->location,
                                                    .path = c->path,
                                                    .partners = TRK_WITH_ALL });
    }
}

/* A fence need not synchronise, so only one that all members are in at once has a wait. */
void trk_fence_wait(trk_instance *in)
{
    uint64_t first_leave;
    const trk_call *last = last_to_enter(in, &first_leave);

    for (size_t i = 0; i < in->count; i++) {
        const trk_call *c = &in->calls[i];
        if (first_leave > last->enter)
            trk_charge_member(
                in, (trk_wait){ c, last, 0, trk_until(c, TRK_MAX(last->enter, in->marks[i])) },
                TRK_WITH_COMM, first_leave);
        else
            trk_charge(in, c, trk_until(c, in->marks[i]), last);
    }
}
