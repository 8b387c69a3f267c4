/* In a cluster, each rank checks its share of the channels, collectives and threads of the whole
 * trace. This file takes their records out of the shuffle, into which sending.c has put them. */
#include "lib/analysis/check/checker.h"

static bool next_record(trk_checker *c, trk_sorted *sorted, trk_check_record *r)
{
    const uint64_t *words = NULL;

    TRK_SPILL_TRY(&c->spill, trk_sorted_next(sorted, &words, &c->spill.error));
    if (words)
        memcpy(r, words, sizeof *r);
    return words;
}

static int compare_turns(const void *left, const void *right)
{
    const trk_check_turn *a = left, *b = right;

    TRK_ORDER_BY(a->time, b->time);
    TRK_ORDER_BY(a->number, b->number);
    return 0;
}

/* `uses` says when each channel is first used. Only the messages of the earliest have numbers. */
static void keep_earliest(trk_check_turns *uses)
{
    trk_vec_sort(uses, compare_turns);
    uses->count = TRK_MIN(uses->count, TRK_NUMBERED_CHANNELS);
}

static bool add_use(trk_check_turns *uses, trk_check_turn turn)
{
    if (uses->count == 2 * (size_t)TRK_NUMBERED_CHANNELS)
        keep_earliest(uses);
    return trk_vec_push(uses, turn);
}

static void combine_uses(void *self, trk_reduce_buffer *buffer)
{
    trk_check_turns *uses = self;

    trk_combine_items(TRK_ANY_VEC(uses), buffer);
    if (buffer->use == TRK_ADDING)
        keep_earliest(uses);
}

/* Finds the turn after which a new channel goes without numbers. */
static trk_status find_last_numbered(trk_checker *c, trk_check_turn *last, trk_error *err)
{
    trk_check_turns uses = { 0 };
    trk_sorted *sorted = NULL;
    trk_check_record r, before = { TRK_SENT_ACTION, .turn.time = 0 };

    TRK_SPILL_TRY(&c->spill, trk_sorted_open(&c->shuffle.sort, &sorted, &c->spill.error));
    for (; next_record(c, sorted, &r) && r.sort == TRK_SENT_MESSAGE_END; before = r)
        if (before.sort != r.sort || before.name.high != r.name.high ||
            before.name.low != r.name.low)
            trk_spill_expect(&c->spill, add_use(&uses, r.turn));
    trk_sorted_close(sorted);
    for (size_t i = 0; i < c->local.first_uses.count; i++)
        trk_spill_expect(&c->spill, add_use(&uses, c->local.first_uses.items[i]));

    trk_status st = trk_spill_check(&c->spill, err);
    if (st == TRK_OK)
        st = trk_allreduce(c->ctx, combine_uses, &uses, err);
    keep_earliest(&uses);
    if (uses.count)
        *last = uses.items[uses.count - 1];
    trk_vec_free(&uses);
    return st;
}

static void combine_calls(void *self, trk_reduce_buffer *buffer)
{
    trk_combine_map(buffer, TRK_MAXIMUM, &((trk_requests *)self)->calls);
}

trk_status trk_check_received(trk_checker *c, trk_error *err)
{
    const trk_check_turns *local = &c->local.first_uses;
    trk_check_turn last_numbered = { 0 };
    size_t numbered = 0;

    TRK_TRY(trk_spill_check(&c->spill, err));
    TRK_TRY(trk_allreduce(c->ctx, combine_calls, &c->matcher.requests, err));
    TRK_TRY(trk_shuffle_exchange(&c->shuffle, err));
    TRK_TRY(find_last_numbered(c, &last_numbered, err));
    for (trk_check_record r; next_record(c, c->shuffle.sorted, &r);) {
        c->matcher.numbered_channels = compare_turns(&r.turn, &last_numbered) <= 0 ? SIZE_MAX : 0;
        if (r.sort == TRK_SENT_ACTION)
            trk_check_action(c, r.name, r.group);
        else
            trk_check_match(c, trk_matcher_add(&c->matcher, &r.operation));
    }
    while (numbered < local->count && compare_turns(&local->items[numbered], &last_numbered) <= 0)
        numbered++;
    trk_check_local_end(c, numbered);
    return trk_spill_check(&c->spill, err);
}
