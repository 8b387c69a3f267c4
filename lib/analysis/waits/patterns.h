/* The patterns that the table of properties names. */
#ifndef TRK_ANALYSIS_WAITS_PATTERNS_H
#define TRK_ANALYSIS_WAITS_PATTERNS_H

#include "lib/analysis/waits/points.h"

typedef void trk_pattern(trk_instance *in);

/* How much of the time between `from` and `to` lies before the moment that a call waits for. A
 * moment after `to` means that the clocks disagree. If they do so by more than the call lasts, the
 * result is 0. */
static inline uint64_t trk_part_before(uint64_t from, uint64_t to, uint64_t moment)
{
    return trk_excess(moment, to) > to - from ? 0 : trk_excess(TRK_MIN(moment, to), from);
}

/* The same for a whole call, and at most its own time. */
static inline uint64_t trk_until(const trk_call *call, uint64_t moment)
{
    return TRK_MIN(trk_part_before(call->enter, call->leave, moment), call->own);
}

/* patterns.c */

/* How long the receiver of a message waits for its sender. */
uint64_t trk_late_sender_wait(const trk_call *calls);

trk_pattern trk_late_sender, trk_late_sender_count, trk_wrong_order, trk_late_receiver,
    trk_late_receiver_count;
trk_pattern trk_late_exchange, trk_late_nonblocking, trk_late_probe, trk_wait_for_second;
trk_pattern trk_early_fence, trk_late_post, trk_late_complete, trk_early_transfer;
trk_pattern trk_all_pairs, trk_unneeded_pairs, trk_team_start, trk_team_management;
trk_pattern trk_count_once, trk_count_sent, trk_count_received;

/* collective_patterns.c */

/* Whether the times of a collective operation's calls contradict the flow of its data. */
bool trk_collective_is_early(const trk_instance *in);

/* Prepares the calls of a collective operation, which it may reorder. */
void trk_arrange_collective(trk_instance *in, trk_call *calls);

/* The member that a call of an arranged collective operation needs last, among those that begin
 * before it ends; or NULL. */
const trk_call *trk_awaited_member(const trk_instance *in, const trk_call *call);

trk_pattern trk_wait_for_last, trk_completion, trk_late_broadcast, trk_early_reduce, trk_early_scan;
trk_pattern trk_late_root, trk_wait_without_data, trk_wait_for_some, trk_fence_wait;
trk_pattern trk_thread_barrier_wait, trk_finalize_wait, trk_init_completion;

#endif
