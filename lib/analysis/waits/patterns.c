/* The patterns of messages, one-sided communication and threads, and those that count. */
#include "lib/analysis/waits/patterns.h"

static void wait_for(trk_instance *in, const trk_call *call, const trk_call *cause)
{
    trk_charge_wait(in, (trk_wait){ call, cause, 0, trk_until(call, cause->enter) });
}

void trk_wait_for_second(trk_instance *in)
{
    wait_for(in, &in->calls[0], &in->calls[1]);
}

/* Messages */

uint64_t trk_late_sender_wait(const trk_call *calls)
{
    const trk_call *receiver = &calls[TRK_RECEIVER];

    return receiver->kind == TRK_REGION_IS_TEST ? 0 : trk_until(receiver, calls[TRK_SENDER].enter);
}

void trk_late_sender(trk_instance *in)
{
    trk_charge_wait(in, (trk_wait){ &in->calls[TRK_RECEIVER], &in->calls[TRK_SENDER], 0,
                                    trk_late_sender_wait(in->calls) });
}

void trk_late_sender_count(trk_instance *in)
{
    trk_charge(in, &in->calls[TRK_RECEIVER], trk_late_sender_wait(in->calls), NULL);
}

void trk_wrong_order(trk_instance *in)
{
    trk_charge(in, &in->calls[TRK_RECEIVER], in->amount, &in->calls[TRK_SENDER]);
}

/* What a call waits for its partner after `amount`, which it has waited for others. */
static trk_wait further_wait(const trk_instance *in)
{
    const trk_call *call = &in->calls[0], *cause = &in->calls[1];

    return (trk_wait){ call, cause, in->amount,
                       trk_excess(trk_until(call, cause->enter), in->amount) };
}

static bool is_late_receiver(const trk_instance *in)
{
    return in->calls->kind == TRK_REGION_IS_RENDEZVOUS && !in->amount;
}

void trk_late_receiver(trk_instance *in)
{
    if (is_late_receiver(in))
        trk_charge_wait(in, further_wait(in));
}

void trk_late_receiver_count(trk_instance *in)
{
    if (is_late_receiver(in))
        trk_charge(in, &in->calls[2], further_wait(in).ticks, NULL);
}

void trk_late_exchange(trk_instance *in)
{
    if (!is_late_receiver(in))
        trk_charge_wait(in, further_wait(in));
}

void trk_late_nonblocking(trk_instance *in)
{
    trk_charge_wait(in, further_wait(in));
}

/* The calls of a series of tests are taken to be spread evenly over its time. */
void trk_late_probe(trk_instance *in)
{
    const trk_call *probe = &in->calls[0], *cause = &in->calls[1];
    uint64_t span = probe->leave - probe->enter;
    uint64_t part = TRK_MIN(trk_excess(cause->enter, probe->enter), span);

    if (probe->kind == TRK_REGION_IS_PROBE)
        wait_for(in, probe, cause);
    else if (part)
        trk_charge_wait(
            in, (trk_wait){ probe, cause, 0, (uint64_t)((trk_u128)probe->own * part / span) });
}

/* One-sided communication */

void trk_early_fence(trk_instance *in)
{
    for (size_t i = 0; i < in->count; i++)
        trk_charge(in, &in->calls[i], trk_until(&in->calls[i], in->marks[i]), NULL);
}

void trk_late_post(trk_instance *in)
{
    const trk_call *post = &in->calls[2];

    for (const trk_call *c = in->calls; c < post; c++)
        if (post->enter < c->leave)
            wait_for(in, c, post);
}

void trk_late_complete(trk_instance *in)
{
    const trk_call *wait = &in->calls[0], *complete = &in->calls[1];
    uint64_t after = trk_excess(in->marks[0], wait->enter);

    trk_charge_after(in, wait, after, trk_excess(trk_until(wait, complete->enter), after),
                     complete);
}

void trk_early_transfer(trk_instance *in)
{
    const trk_call *transfer = &in->calls[0], *post = &in->calls[1];

    if (post->enter < transfer->leave)
        trk_charge_wait(in, (trk_wait){ transfer, post, trk_excess(in->marks[0], transfer->enter),
                                        trk_excess(post->enter, in->marks[0]) });
}

void trk_all_pairs(trk_instance *in)
{
    trk_charge(in, in->calls, in->amount, NULL);
}

void trk_unneeded_pairs(trk_instance *in)
{
    trk_charge(in, in->calls, trk_excess(in->amount, in->marks[0]), NULL);
}

/* OpenMP */

void trk_team_start(trk_instance *in)
{
    trk_charge(in, in->calls, in->marks[0] - in->calls->enter, NULL);
}

void trk_team_management(trk_instance *in)
{
    const trk_call *region = in->calls;
    const trk_waits *w = in->waits;

    trk_charge_ticks(
        in, region,
        trk_reported(w, region->location, region->enter, in->marks[0] - region->enter) +
            trk_reported(w, region->location, in->marks[1], region->leave - in->marks[1]),
        NULL);
}

/* Counts */

void trk_count_once(trk_instance *in)
{
    trk_charge(in, in->calls, 1, NULL);
}

void trk_count_sent(trk_instance *in)
{
    trk_charge(in, in->calls, in->calls->sent, NULL);
}

void trk_count_received(trk_instance *in)
{
    trk_charge(in, in->calls, in->calls->received, NULL);
}
