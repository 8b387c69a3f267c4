/* The check of messages and collectives on several threads; see lib/match/parallel.h.
 *
 * The findings must be those of one thread. Only two groups depend on the order between processes:
 * which channels are the first and so have numbers, and which call of a collective is the first. So
 * new channels, while there are numbers left, and collectives are put back into that order. */
#include "lib/analysis/check/checker.h"

struct trk_check_parts {
    trk_parallel_matcher parallel;
    trk_checker *checker;
    const trk_batch *batch;
    size_t numbered; /* channels */
    struct {
        trk_sent_operations deferred;
        char padding[64]; /* so that no two threads write to one cache line */
    } parts[TRK_MOST_MATCH_PARTS];
};

static void take_event(void *self, unsigned part, uint32_t position)
{
    trk_check_parts *all = self;

    trk_check_request(all->checker, &all->parallel.parts[part].matcher.requests, all->batch,
                      &all->batch->events[position]);
}

static bool needs_order(const trk_check_parts *all, trk_matcher *m, const trk_operation *o)
{
    return o->key.series != TRK_SERIES_OF_MESSAGES ||
           (all->numbered < TRK_NUMBERED_CHANNELS &&
            !trk_spill_map_get(&m->channels, trk_channel_name(o->key)));
}

static void match_or_defer(void *self, unsigned part, trk_sent_operation *sent)
{
    trk_check_parts *all = self;
    trk_match_part *p = &all->parallel.parts[part];

    p->matcher.numbered_channels = 0;
    if (needs_order(all, &p->matcher, &sent->operation))
        trk_spill_expect(&p->spill, trk_vec_push(&all->parts[part].deferred, *sent));
    else
        trk_check_match(all->checker, trk_matcher_add(&p->matcher, &sent->operation));
}

bool trk_check_divide(trk_checker *c)
{
    static const trk_parallel_ops ops = { take_event, match_or_defer };
    unsigned count = trk_parallel_part_count(c->defs, c->ctx->threads, c->ctx->memory);

    if (count == 1 || c->owners)
        return true;
    if (!(c->parts = calloc(1, sizeof *c->parts)))
        return false;
    c->parts->checker = c;
    c->parallel = &c->parts->parallel;
    c->spill.room /= count + 1;
    return trk_parallel_init(&c->parts->parallel, c->defs, count, c->spill.room, &ops, c->parts);
}

void trk_check_assign(trk_checker *c, const trk_batch *batch, const trk_event *ev)
{
    trk_parallel_assign(&c->parts->parallel, batch, (uint32_t)(ev - batch->events));
}

static void match_in_order(trk_check_parts *all, const trk_operation *o)
{
    trk_matcher *m = o->key.series == TRK_SERIES_OF_MESSAGES
                         ? &all->parallel.parts[trk_parallel_part_for(&all->parallel, o)].matcher
                         : &all->checker->matcher;
    uint64_t channels = m->channels.count;

    m->numbered_channels = all->numbered < TRK_NUMBERED_CHANNELS ? SIZE_MAX : 0;
    trk_check_match(all->checker, trk_matcher_add(m, o));
    all->numbered += m->channels.count > channels;
}

static void match_deferred(trk_check_parts *all)
{
    trk_sent_operations *deferred = &all->parts[0].deferred;

    for (unsigned part = 1; part < all->parallel.count; part++) {
        trk_sent_operations *more = &all->parts[part].deferred;
        for (size_t i = 0; i < more->count; i++)
            trk_spill_expect(&all->checker->spill, trk_vec_push(deferred, more->items[i]));
        more->count = 0;
    }
    trk_vec_sort(deferred, trk_compare_u64);
    for (size_t i = 0; i < deferred->count; i++)
        match_in_order(all, &deferred->items[i].operation);
    deferred->count = 0;
}

void trk_check_assigned(trk_checker *c, const trk_batch *batch)
{
    trk_check_parts *all = c->parts;

    all->batch = batch;
    do {
        trk_parallel_run_round(&all->parallel);
        match_deferred(all);
    } while (all->parallel.horizon != TRK_NO_HORIZON);
    TRK_SPILL_TRY(&c->spill, trk_parallel_check(&all->parallel, &c->spill.error));
}

void trk_check_parts_end(trk_checker *c)
{
    trk_parallel_matcher *m = &c->parts->parallel;

    for (const trk_operation *o; (o = trk_parallel_next_abandoned(m));)
        match_in_order(c->parts, o);
    for (const trk_match *match; (match = trk_parallel_next_unmatched(m));)
        trk_check_match(c, match);
    TRK_SPILL_TRY(&c->spill, trk_parallel_check(m, &c->spill.error));
}

void trk_check_parts_free(trk_check_parts *all)
{
    if (!all)
        return;
    for (unsigned part = 0; part < all->parallel.count; part++)
        trk_vec_free(&all->parts[part].deferred);
    trk_parallel_free(&all->parallel);
    free(all);
}
