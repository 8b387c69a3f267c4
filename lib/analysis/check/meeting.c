/* Each rank of a cluster checks some of the channels, collectives and threads of the whole trace.
 */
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

/* When each of the first channels is first used. Only their messages have numbers. */
typedef trk_check_turns first_uses;

static void keep_earliest(first_uses *uses)
{
    trk_vec_sort(uses, compare_turns);
    uses->count = TRK_MIN(uses->count, TRK_NUMBERED_CHANNELS);
}

static bool add_use(first_uses *uses, trk_check_turn turn)
{
    if (uses->count == 2 * (size_t)TRK_NUMBERED_CHANNELS)
        keep_earliest(uses);
    return trk_vec_push(uses, turn);
}

static void combine_uses(void *self, trk_reduce_buffer *buffer)
{
    first_uses *uses = self;
    uint64_t count = trk_transfer_word(buffer, uses->count);

    if (buffer->use == TRK_ADOPTING)
        uses->count = 0;
    for (uint64_t i = 0; i < count; i++) {
        trk_check_turn turn = buffer->use == TRK_PACKING ? uses->items[i] : (trk_check_turn){ 0 };
        if (trk_transfer(buffer, &turn, sizeof turn))
            buffer->failed = !add_use(uses, turn);
    }
}

/* Finds the turn after which a new channel goes without numbers. */
static trk_status find_last_numbered(trk_checker *c, trk_check_turn *last, trk_error *err)
{
    first_uses uses = { 0 };
    trk_sorted *sorted = NULL;
    trk_check_record r, before = { TRK_SENT_THING, .turn.time = 0 };

    TRK_SPILL_TRY(&c->spill, trk_sorted_open(&c->shuffle.sort, &sorted, &c->spill.error));
    for (; next_record(c, sorted, &r) && r.sort == TRK_SENT_MESSAGE_END; before = r)
        if (before.sort != r.sort || before.name.high != r.name.high ||
            before.name.low != r.name.low)
            trk_spill_expect(&c->spill, add_use(&uses, r.turn));
    trk_sorted_close(sorted);
    for (size_t i = 0; i < c->nearby.first_uses.count; i++)
        trk_spill_expect(&c->spill, add_use(&uses, c->nearby.first_uses.items[i]));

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

trk_status trk_check_meet(trk_checker *c, trk_error *err)
{
    const trk_check_turns *nearby = &c->nearby.first_uses;
    trk_check_turn last_numbered = { 0 };
    size_t numbered = 0;

    TRK_TRY(trk_spill_check(&c->spill, err));
    TRK_TRY(trk_allreduce(c->ctx, combine_calls, &c->matcher.requests, err));
    TRK_TRY(trk_shuffle_exchange(&c->shuffle, err));
    TRK_TRY(find_last_numbered(c, &last_numbered, err));
    for (trk_check_record r; next_record(c, c->shuffle.sorted, &r);) {
        c->matcher.numbered_channels = compare_turns(&r.turn, &last_numbered) <= 0 ? SIZE_MAX : 0;
        if (r.sort == TRK_SENT_THING)
            trk_check_thing(c, r.name, r.thing);
        else
            trk_check_match(c, trk_matcher_add(&c->matcher, &r.operation));
    }
    while (numbered < nearby->count && compare_turns(&nearby->items[numbered], &last_numbered) <= 0)
        numbered++;
    trk_check_nearby_end(c, numbered);
    return trk_spill_check(&c->spill, err);
}
