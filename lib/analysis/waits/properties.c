/* The patterns, and the tree of properties. Names and formulas are those of Scalasca's SCOUT, but
 * for lock contention, which is EXPERT's. */
#include "lib/analysis/waits/derive.h"

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* The part of a call before a moment that it has to wait for. If the call ends first, the clocks
 * disagree; where they do so by more than the call lasts, nothing is known of a wait. */
static uint64_t until(const trk_call *call, uint64_t moment)
{
    if (excess(moment, call->leave) > call->leave - call->enter)
        return 0;
    return TRK_MIN(excess(TRK_MIN(moment, call->leave), call->enter), call->own);
}

static void wait_for(trk_instance *in, const trk_call *call, const trk_call *cause)
{
    if (cause)
        trk_charge(in, call, until(call, cause->enter), cause);
}

static void wait_for_second(trk_instance *in)
{
    wait_for(in, &in->calls[0], &in->calls[1]);
}

/* Messages */

uint64_t trk_late_sender_wait(const trk_call *calls)
{
    const trk_call *receiver = &calls[TRK_RECEIVER];

    return receiver->kind == TRK_REGION_IS_TEST ? 0 : until(receiver, calls[TRK_SENDER].enter);
}

static void late_sender(trk_instance *in)
{
    trk_charge(in, &in->calls[TRK_RECEIVER], trk_late_sender_wait(in->calls),
               &in->calls[TRK_SENDER]);
}

static void wrong_order(trk_instance *in)
{
    trk_charge(in, &in->calls[TRK_RECEIVER], in->amount, &in->calls[TRK_SENDER]);
}

static uint64_t late_receiver_wait(const trk_instance *in)
{
    const trk_call *send = &in->calls[TRK_SEND_COMPLETION], *post = &in->calls[TRK_RECEIVE_POST];

    return send->kind == TRK_REGION_IS_RENDEZVOUS && post->enter <= send->leave
               ? until(send, post->enter)
               : 0;
}

static void late_receiver(trk_instance *in)
{
    trk_charge(in, &in->calls[TRK_SEND_COMPLETION], late_receiver_wait(in),
               &in->calls[TRK_RECEIVE_POST]);
}

static void late_receiver_count(trk_instance *in)
{
    trk_charge(in, &in->calls[TRK_SENDER], late_receiver_wait(in), NULL);
}

/* Collective operations. A member that moves no data neither waits nor is waited for. */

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

static const trk_call *last_to_enter(const trk_instance *in)
{
    const trk_call *last = NULL;

    for (const trk_call *c = in->calls; c < in->calls + in->count; c++)
        if (gives(in, c) && (!last || c->enter > last->enter))
            last = c;
    return last;
}

static uint64_t first_leave(const trk_instance *in)
{
    uint64_t first = UINT64_MAX;

    for (const trk_call *c = in->calls; c < in->calls + in->count; c++)
        if (gives(in, c) && takes(in, c))
            first = TRK_MIN(first, c->leave);
    return first;
}

static const trk_call *root_of(const trk_instance *in)
{
    for (const trk_call *c = in->calls; c < in->calls + in->count; c++)
        if (c->root)
            return c;
    return NULL;
}

static void wait_for_last(trk_instance *in)
{
    const trk_call *last = last_to_enter(in);

    for (const trk_call *c = in->calls; c < in->calls + in->count; c++)
        if (takes(in, c))
            wait_for(in, c, last);
}

static void completion(trk_instance *in)
{
    const trk_call *last = last_to_enter(in);
    uint64_t first = first_leave(in);

    for (const trk_call *c = in->calls; last && c < in->calls + in->count; c++) {
        uint64_t rest = excess(c->leave, TRK_MAX(first, last->enter));
        if (gives(in, c) && takes(in, c) && excess(last->enter, first) <= rest)
            trk_charge(in, c, TRK_MIN(rest, c->own - until(c, last->enter)), NULL);
    }
}

static void late_broadcast(trk_instance *in)
{
    const trk_call *root = root_of(in);

    for (const trk_call *c = in->calls; c < in->calls + in->count; c++)
        if (c->received)
            wait_for(in, c, root);
}

static void early_reduce(trk_instance *in)
{
    const trk_call *root = root_of(in), *first = NULL;

    if (!root || !root->received)
        return;
    for (const trk_call *c = in->calls; c < in->calls + in->count; c++)
        if (c != root && c->sent && (!first || c->enter < first->enter))
            first = c;
    wait_for(in, root, first);
}

/* The calls of a scan come in the order of their ranks. */
static void early_scan(trk_instance *in)
{
    const trk_call *last = in->calls;

    if (!is_scan(in))
        return;
    for (const trk_call *c = in->calls; c < in->calls + in->count; c++) {
        last = c->enter > last->enter ? c : last;
        if (c->sent || c->received)
            wait_for(in, c, last);
    }
}

bool trk_collective_is_early(const trk_instance *in)
{
    uint32_t flow = in->variety;
    const trk_call *source = flow == TRK_ROLE_COLL_ONE2ALL ? root_of(in)
                             : is_scan(in)                 ? in->calls
                                                           : last_to_enter(in);

    if ((flow == TRK_ROLE_COLL_OTHER && !is_scan(in)) || !source)
        return false;
    for (const trk_call *c = in->calls; c < in->calls + in->count; c++) {
        if (is_scan(in) && c->enter > source->enter)
            source = c;
        if (takes(in, c) && (flow != TRK_ROLE_COLL_ALL2ONE || c->root) && c->leave < source->enter)
            return true;
    }
    return false;
}

/* One-sided communication */

static void early_fence(trk_instance *in)
{
    for (size_t i = 0; i < in->count; i++)
        trk_charge(in, &in->calls[i], until(&in->calls[i], in->marks[i]), NULL);
}

/* A fence need not synchronise, so only one that all members are in at once has a wait. */
static void fence_wait(trk_instance *in)
{
    const trk_call *last = last_to_enter(in);
    uint64_t all_in = first_leave(in) > last->enter ? last->enter : 0;

    for (size_t i = 0; i < in->count; i++)
        trk_charge(in, &in->calls[i], until(&in->calls[i], TRK_MAX(all_in, in->marks[i])), last);
}

static void late_post(trk_instance *in)
{
    const trk_call *post = &in->calls[2];

    for (const trk_call *c = in->calls; c < post; c++)
        if (post->enter < c->leave)
            wait_for(in, c, post);
}

static void late_complete(trk_instance *in)
{
    const trk_call *wait = &in->calls[0], *complete = &in->calls[1];

    trk_charge(in, wait, excess(until(wait, complete->enter), excess(in->marks[0], wait->enter)),
               complete);
}

static void early_transfer(trk_instance *in)
{
    const trk_call *transfer = &in->calls[0], *post = &in->calls[1];

    if (post->enter < transfer->leave)
        trk_charge(in, transfer, excess(post->enter, in->marks[0]), post);
}

static void all_pairs(trk_instance *in)
{
    trk_charge(in, in->calls, in->amount, NULL);
}

static void unneeded_pairs(trk_instance *in)
{
    trk_charge(in, in->calls, excess(in->amount, in->marks[0]), NULL);
}

/* OpenMP */

static void team_start(trk_instance *in)
{
    trk_charge(in, in->calls, in->marks[0] - in->calls->enter, NULL);
}

static void team_management(trk_instance *in)
{
    trk_charge(in, in->calls, in->marks[0] - in->calls->enter + in->calls->leave - in->marks[1],
               NULL);
}

/* Counts */

static void once(trk_instance *in)
{
    trk_charge(in, in->calls, 1, NULL);
}

static void bytes_out(trk_instance *in)
{
    trk_charge(in, in->calls, in->calls->sent, NULL);
}

static void bytes_in(trk_instance *in)
{
    trk_charge(in, in->calls, in->calls->received, NULL);
}

/* clang-format off */
#define ROW(depth_, name_, title_) .depth = (depth_), .name = (name_), .title = (title_)
#define ON(occasion, function) .on = TRK_AT_##occasion, .pattern = (function)
#define IF(variety_) .variety = TRK_##variety_
#define INSTANCES .unit = TRK_UNIT_INSTANCES
#define NUMBERS .unit = TRK_UNIT_NUMBERS
#define BYTES .unit = TRK_UNIT_BYTES
#define DATA .only = TRK_WITH_DATA
#define EMPTY .only = TRK_WITHOUT_DATA

const trk_property trk_builtin_properties[] = {
    { ROW(0, "time", "Time"), .derive = trk_derive_time },
    { ROW(1, "execution", "Execution"), .regions = "*" },
    { ROW(2, "mpi", "MPI"), .regions = "mpi_*" },
    { ROW(3, "mpi_synchronization", "MPI synchronization") },
    { ROW(4, "mpi_sync_collective", "MPI barriers"), .regions = "mpi_barrier mpi_ibarrier" },
    { ROW(5, "mpi_barrier_wait", "Wait at MPI barrier"),
      ON(COLLECTIVE, wait_for_last), IF(ROLE_BARRIER),
      .advice = "Balance the work before the barrier, or remove the barrier if nothing needs it." },
    { ROW(5, "mpi_barrier_completion", "Barrier completion"),
      ON(COLLECTIVE, completion), IF(ROLE_BARRIER),
      .advice = "Ranks leave the barrier unevenly: check for oversubscribed cores and system noise." },
    { ROW(4, "mpi_rma_synchronization", "One-sided synchronization") },
    { ROW(5, "mpi_rma_sync_active", "Active target"),
      .regions = "mpi_win_fence mpi_win_post mpi_win_start mpi_win_complete mpi_win_wait" },
    { ROW(6, "mpi_rma_late_post", "Late post"), ON(ACCESS, late_post),
      .advice = "Call MPI_Win_post earlier on the target, or start the access epoch later." },
    { ROW(6, "mpi_rma_wait_at_fence", "Wait at fence"), ON(FENCE, fence_wait),
      .advice = "Balance the work before the fence, or synchronize only partners, with post and start." },
    { ROW(7, "mpi_rma_early_fence", "Early fence"), ON(FENCE, early_fence) },
    { ROW(6, "mpi_rma_early_wait", "Early wait"),
      ON(EXPOSURE, wait_for_second), IF(REGION_IS_WINDOW_WAIT),
      .advice = "Do other work before MPI_Win_wait, or let the origins transfer earlier." },
    { ROW(7, "mpi_rma_late_complete", "Late complete"),
      ON(EXPOSURE, late_complete), IF(REGION_IS_WINDOW_WAIT),
      .advice = "Call MPI_Win_complete on the origins right after their last transfer." },
    { ROW(5, "mpi_rma_sync_passive", "Passive target"),
      .regions = "mpi_win_lock* mpi_win_unlock* mpi_win_flush* mpi_win_sync" },
    { ROW(3, "mpi_communication", "MPI communication") },
    { ROW(4, "mpi_point2point", "Point-to-point"),
      .regions = "mpi_*send* mpi_*recv* mpi_*probe* mpi_wait* mpi_*start* mpi_*request* "
                 "mpi_*cancel* mpi_*buffer* mpi_get_count mpi_test*" },
    { ROW(5, "mpi_latesender", "Late sender"), ON(AWAITED, late_sender),
      .advice = "Send earlier, give the sender less work, or compute between MPI_Irecv and its wait." },
    { ROW(6, "mpi_latesender_wo", "Messages in wrong order"), ON(OVERTAKEN, wrong_order),
      .advice = "Receive in the order of sending, or post all receives first and use MPI_Waitany." },
    { ROW(7, "mpi_lswo_different", "From different sources"),
      ON(OVERTAKEN, wrong_order), IF(OTHER_SOURCE) },
    { ROW(7, "mpi_lswo_same", "From the same source"),
      ON(OVERTAKEN, wrong_order), IF(SAME_SOURCE) },
    { ROW(5, "mpi_latereceiver", "Late receiver"), ON(MESSAGE, late_receiver),
      .advice = "Post the receive earlier with MPI_Irecv, or compute between MPI_Isend and its wait." },
    { ROW(4, "mpi_collective", "Collective communication"),
      .regions = "mpi_*bcast mpi_*scatter* mpi_*gather* mpi_*reduce mpi_*alltoall* mpi_*scan" },
    { ROW(5, "mpi_earlyreduce", "Early reduce"),
      ON(COLLECTIVE, early_reduce), IF(ROLE_COLL_ALL2ONE),
      .advice = "The root arrives before all others: give it more of the work." },
    { ROW(5, "mpi_earlyscan", "Early scan"), ON(COLLECTIVE, early_scan),
      .advice = "Give the lower ranks less work before the scan." },
    { ROW(5, "mpi_latebroadcast", "Late broadcast"),
      ON(COLLECTIVE, late_broadcast), IF(ROLE_COLL_ONE2ALL),
      .advice = "Shorten or share out what the root does before it sends." },
    { ROW(5, "mpi_wait_nxn", "Wait at N x N"), ON(COLLECTIVE, wait_for_last), IF(ROLE_COLL_ALL2ALL),
      .advice = "Balance the work before the operation, or overlap it by its non-blocking form." },
    { ROW(5, "mpi_nxn_completion", "N x N completion"),
      ON(COLLECTIVE, completion), IF(ROLE_COLL_ALL2ALL),
      .advice = "Ranks finish unevenly: check the data volume of each, and their placement." },
    { ROW(4, "mpi_rma_communication", "One-sided communication"),
      .regions = "mpi_put mpi_rput mpi_get mpi_rget mpi_*accumulate mpi_fetch_and_op "
                 "mpi_compare_and_swap" },
    { ROW(5, "mpi_rma_early_transfer", "Early transfer"), ON(TARGET, early_transfer),
      .advice = "Call MPI_Win_post earlier on the target, or transfer later." },
    { ROW(3, "mpi_io", "MPI file I/O"), .regions = "mpi_file_*" },
    { ROW(4, "mpi_io_collective", "Collective file I/O"),
      .regions = "mpi_file_*_all* mpi_file_*_ordered*" },
    { ROW(3, "mpi_init_exit", "MPI init and exit"),
      .regions = "mpi_init mpi_init_thread mpi_finalize" },
    { ROW(2, "omp_time", "OpenMP") },
    { ROW(3, "omp_flush", "OpenMP flush"), .regions = "omp:flush" },
    { ROW(3, "omp_management", "Thread management"), ON(TEAM, team_management),
      .advice = "Start fewer teams: merge parallel regions, or move one out of its loop." },
    { ROW(4, "omp_fork", "Fork"), ON(TEAM, team_start) },
    { ROW(3, "omp_synchronization", "OpenMP synchronization") },
    { ROW(4, "omp_barrier", "OpenMP barriers") },
    { ROW(5, "omp_ebarrier", "Explicit barriers"), .regions = "omp:barrier" },
    { ROW(6, "omp_ebarrier_wait", "Wait at explicit barrier"),
      ON(BARRIER, wait_for_last), IF(REGION_IS_BARRIER),
      .advice = "Balance the threads' work before the barrier, or remove it if nothing needs it." },
    { ROW(5, "omp_ibarrier", "Implicit barriers"), .regions = "omp:implicit_barrier" },
    { ROW(6, "omp_ibarrier_wait", "Wait at implicit barrier"),
      ON(BARRIER, wait_for_last), IF(REGION_IS_IMPLICIT_BARRIER),
      .advice = "Balance the threads' work: try schedule(dynamic) or schedule(guided), or nowait." },
    { ROW(4, "omp_critical", "Critical and atomic"), .regions = "omp:critical omp:atomic" },
    { ROW(5, "omp_lock_contention_critical", "Critical contention"),
      ON(LOCK, wait_for_second), IF(REGION_IS_CRITICAL),
      .advice = "Shorten the critical section, give it a name of its own, or use a reduction." },
    { ROW(4, "omp_lock_api", "Lock calls"), .regions = "omp_*_lock" },
    { ROW(5, "omp_lock_contention_api", "Lock contention"),
      ON(LOCK, wait_for_second), IF(REGION_IS_LOCK),
      .advice = "Hold the lock for less time, or split the data over several locks." },
    { ROW(4, "omp_ordered", "Ordered"), .regions = "omp:ordered" },
    { ROW(1, "overhead", "Measurement overhead"), .regions = "overhead",
      .advice = "The measurement disturbs the run: record less, or give it a larger buffer." },
    { ROW(1, "omp_idle_threads", "Idle threads"), .derive = trk_derive_idle_threads,
      .advice = "Only the master works here: parallelize this code, or use more ranks of fewer threads." },
    { ROW(2, "omp_limited_parallelism", "Limited parallelism"),
      .derive = trk_derive_limited_parallelism,
      .advice = "Not all threads take part: check the num_threads and if clauses." },

    { ROW(0, "visits", "Visits"), NUMBERS, .derive = trk_derive_visits },

    { ROW(0, "syncs", "Synchronizations"), NUMBERS },
    { ROW(1, "syncs_p2p", "Empty messages"), NUMBERS },
    { ROW(2, "syncs_send", "Sends"), INSTANCES, ON(SEND, once), EMPTY },
    { ROW(3, "mpi_slr_count", "Late receivers"), INSTANCES, ON(MESSAGE, late_receiver_count), EMPTY },
    { ROW(2, "syncs_recv", "Receives"), INSTANCES, ON(RECEIPT, once), EMPTY },
    { ROW(3, "mpi_sls_count", "Late senders"), INSTANCES, ON(AWAITED, late_sender), EMPTY },
    { ROW(4, "mpi_slswo_count", "In wrong order"), INSTANCES, ON(OVERTAKEN, wrong_order), EMPTY },
    { ROW(1, "syncs_coll", "Collective"), INSTANCES, ON(PART, once), IF(MOVES_NOTHING) },
    { ROW(1, "syncs_rma", "One-sided"), NUMBERS },
    { ROW(2, "syncs_fence", "Fences"), NUMBERS, .regions = "mpi_win_fence" },
    { ROW(2, "syncs_gats", "Epochs of groups"), NUMBERS },
    { ROW(3, "syncs_gats_access", "Access epochs"), NUMBERS, .regions = "mpi_win_start" },
    { ROW(3, "syncs_gats_exposure", "Exposure epochs"), NUMBERS, .regions = "mpi_win_post" },

    { ROW(0, "mpi_rma_pairsync_count", "Pairwise one-sided synchronizations"), NUMBERS,
      ON(PAIRS, all_pairs) },
    { ROW(1, "mpi_rma_pairsync_unneeded_count", "Without a transfer"), NUMBERS,
      ON(PAIRS, unneeded_pairs) },

    { ROW(0, "comms", "Communications"), NUMBERS },
    { ROW(1, "comms_p2p", "Point-to-point"), NUMBERS },
    { ROW(2, "comms_send", "Sends"), INSTANCES, ON(SEND, once), DATA },
    { ROW(3, "mpi_clr_count", "Late receivers"), INSTANCES, ON(MESSAGE, late_receiver_count), DATA },
    { ROW(2, "comms_recv", "Receives"), INSTANCES, ON(RECEIPT, once), DATA },
    { ROW(3, "mpi_cls_count", "Late senders"), INSTANCES, ON(AWAITED, late_sender), DATA },
    { ROW(4, "mpi_clswo_count", "In wrong order"), INSTANCES, ON(OVERTAKEN, wrong_order), DATA },
    { ROW(1, "comms_coll", "Collective"), NUMBERS },
    { ROW(2, "comms_cxch", "Exchange"), INSTANCES, ON(PART, once), IF(EXCHANGES) },
    { ROW(2, "comms_csrc", "As source"), INSTANCES, ON(PART, once), IF(ONLY_SENDS) },
    { ROW(2, "comms_cdst", "As destination"), INSTANCES, ON(PART, once), IF(ONLY_RECEIVES) },
    { ROW(1, "comms_rma", "One-sided"), NUMBERS },
    { ROW(2, "comms_rma_puts", "Puts"), NUMBERS,
      .regions = "mpi_put mpi_rput mpi_accumulate mpi_raccumulate" },
    { ROW(2, "comms_rma_gets", "Gets"), NUMBERS, .regions = "mpi_get mpi_rget" },

    { ROW(0, "bytes", "Bytes transferred"), BYTES },
    { ROW(1, "bytes_p2p", "Point-to-point"), BYTES },
    { ROW(2, "bytes_sent", "Sent"), BYTES, ON(SEND, bytes_out) },
    { ROW(2, "bytes_rcvd", "Received"), BYTES, ON(RECEIPT, bytes_in) },
    { ROW(1, "bytes_coll", "Collective"), BYTES },
    { ROW(2, "bytes_cout", "Outgoing"), BYTES, ON(PART, bytes_out) },
    { ROW(2, "bytes_cin", "Incoming"), BYTES, ON(PART, bytes_in) },
    { ROW(1, "bytes_rma", "One-sided"), BYTES },
    { ROW(2, "bytes_put", "Put"), BYTES, ON(TRANSFER, bytes_out) },
    { ROW(2, "bytes_get", "Got"), BYTES, ON(TRANSFER, bytes_in) },

    { ROW(0, "imbalance", "Computational imbalance") },
    { ROW(1, "imbalance_above", "Overload"), .derive = trk_derive_overload },
    { ROW(2, "imbalance_above_single", "Single participant"),
      .derive = trk_derive_single_participant },
    { ROW(1, "imbalance_below", "Underload"), .derive = trk_derive_underload },
    { ROW(2, "imbalance_below_bypass", "Non-participation"), .derive = trk_derive_bypass },
    { ROW(3, "imbalance_below_singularity", "Singularity"), .derive = trk_derive_singularity },
    { 0 },
};
/* clang-format on */
