/* Threads share the matching of messages. Each part follows the requests of some processes, and
 * sends their operations to the part that matches the channel.
 *
 * The findings must be those of one thread. Only two things depend on the order between processes:
 * which channels are the first and so have numbers, and which call of a collective is the first. So
 * new channels, while there are numbers left, and collectives are put back into that order. */
#include "lib/analysis/check/checker.h"
#include "lib/base/thread_pool.h"

enum { MOST_PARTS = 16, EVENTS_PER_THREAD = 512 };

/* One event may settle any number of operations, so a part pauses when it has sent so many. */
enum { MOST_SENT = 4096 };

#define MEMORY_PER_PART (32 * TRK_MIB)

/* A turn is the position of an event in its batch, and then the number of the operation. */
#define LAST_TURN UINT64_MAX

typedef struct {
    uint64_t turn;
    trk_operation operation;
} sent_operation;

typedef TRK_VEC(sent_operation) sent_vec;

typedef struct {
    trk_spill spill;
    trk_matcher matcher;
    trk_u32_vec positions; /* of its events in the batch */
    size_t done;           /* of those */
    uint64_t reached;      /* the turn of the last operation that it has sent */
    bool paused;
    sent_vec sent[MOST_PARTS]; /* by the part that they are for */
    size_t taken[MOST_PARTS];  /* of what each part has sent to this one */
    sent_vec deferred;
    char padding[64]; /* so that no two threads write to one cache line */
} part;

struct trk_check_parts {
    trk_checker *checker;
    const trk_batch *batch;
    uint64_t horizon; /* all operations up to this turn have been sent */
    size_t numbered;  /* channels */
    unsigned count;
    part parts[];
};

static part *part_of_process(trk_check_parts *all, uint32_t process)
{
    return &all->parts[(uint64_t)process * all->count / all->checker->defs->ranks->process_count];
}

static unsigned matching_part(const trk_check_parts *all, const trk_operation *o)
{
    return (unsigned)((trk_hash_u64(trk_channel_name(o->key).high) >> 32) * all->count >> 32);
}

bool trk_check_divide(trk_checker *c)
{
    size_t useful = TRK_MIN(c->ctx->memory / MEMORY_PER_PART, c->defs->ranks->process_count);
    unsigned count = (unsigned)TRK_MIN(useful, TRK_MIN(c->ctx->threads, MOST_PARTS));

    if (!(c->requests = trk_zeroed(c->defs->ranks->process_count, sizeof(trk_requests *))))
        return false;
    for (uint32_t process = 0; process < c->defs->ranks->process_count; process++)
        c->requests[process] = &c->matcher.requests;
    /* Of two threads, one is busy enough with reading for the other. */
    if (count < 2 || c->ctx->threads <= 2 || c->owners)
        return true;
    if (!(c->parts = calloc(1, sizeof *c->parts + count * sizeof(part))))
        return false;
    c->parts->checker = c;
    c->parts->count = count;
    c->spill.room /= count + 1;
    for (part *p = c->parts->parts; p < c->parts->parts + count; p++) {
        p->spill.room = c->spill.room;
        p->matcher = trk_matcher_new(c->defs, &p->spill);
    }
    for (uint32_t process = 0; process < c->defs->ranks->process_count; process++)
        c->requests[process] = &part_of_process(c->parts, process)->matcher.requests;
    return true;
}

void trk_check_assign(trk_checker *c, const trk_batch *batch, const trk_event *ev)
{
    part *p = part_of_process(c->parts, c->defs->ranks->process_of[trk_location(ev)]);

    if (!trk_vec_push(&p->positions, (uint32_t)(ev - batch->events)))
        c->failed = true;
}

static void follow_requests(void *shared, unsigned index)
{
    trk_check_parts *all = shared;
    part *p = &all->parts[index];

    if (p->reached > all->horizon)
        return;
    for (unsigned to = 0; to < all->count; to++)
        p->sent[to].count = all->parts[to].taken[index] = 0;
    p->paused = true;
    for (size_t sent = 0; sent < MOST_SENT;) {
        const trk_operation *o = trk_requests_next(&p->matcher.requests);
        if (o) {
            p->reached = TRK_MAX(p->reached + 1, (uint64_t)p->positions.items[p->done - 1] << 32);
            trk_spill_expect(&p->spill, trk_vec_push(&p->sent[matching_part(all, o)],
                                                     (sent_operation){ p->reached, *o }));
            sent++;
        } else if (p->done < p->positions.count) {
            trk_check_request(all->checker, &p->matcher.requests, all->batch,
                              &all->batch->events[p->positions.items[p->done++]]);
        } else {
            p->paused = false;
            return;
        }
    }
}

static bool needs_order(const trk_check_parts *all, part *p, const trk_operation *o)
{
    return o->key.series != TRK_SERIES_OF_MESSAGES ||
           (all->numbered < TRK_NUMBERED_CHANNELS &&
            !trk_spill_map_get(&p->matcher.channels, trk_channel_name(o->key)));
}

static void match_messages(void *shared, unsigned index)
{
    trk_check_parts *all = shared;
    part *p = &all->parts[index];

    p->matcher.numbered_channels = 0;
    for (unsigned from = 0; from < all->count; from++) {
        const sent_vec sent = all->parts[from].sent[index];
        size_t at = p->taken[from];
        for (; at < sent.count && sent.items[at].turn <= all->horizon; at++) {
            const trk_operation *o = &sent.items[at].operation;
            if (needs_order(all, p, o))
                trk_spill_expect(&p->spill, trk_vec_push(&p->deferred, sent.items[at]));
            else
                trk_check_match(all->checker, trk_matcher_add(&p->matcher, o));
        }
        p->taken[from] = at;
    }
}

static void match_in_order(trk_check_parts *all, const trk_operation *o)
{
    bool is_end = o->key.series == TRK_SERIES_OF_MESSAGES;
    trk_matcher *m = is_end ? &all->parts[matching_part(all, o)].matcher : &all->checker->matcher;
    uint64_t channels = m->channels.count;

    m->numbered_channels = all->numbered < TRK_NUMBERED_CHANNELS ? SIZE_MAX : 0;
    trk_check_match(all->checker, trk_matcher_add(m, o));
    all->numbered += m->channels.count > channels;
}

static void match_deferred(trk_check_parts *all)
{
    sent_vec *deferred = &all->parts[0].deferred;

    for (part *p = all->parts + 1; p < all->parts + all->count; p++) {
        for (size_t i = 0; i < p->deferred.count; i++)
            trk_spill_expect(&p->spill, trk_vec_push(deferred, p->deferred.items[i]));
        p->deferred.count = 0;
    }
    trk_vec_sort(deferred, trk_compare_u64);
    for (size_t i = 0; i < deferred->count; i++)
        match_in_order(all, &deferred->items[i].operation);
    deferred->count = 0;
}

static void gather_failures(trk_checker *c)
{
    for (const part *p = c->parts->parts; p < c->parts->parts + c->parts->count; p++)
        TRK_SPILL_TRY(&c->spill, trk_spill_check(&p->spill, &c->spill.error));
}

void trk_check_assigned(trk_checker *c, const trk_batch *batch)
{
    trk_check_parts *all = c->parts;
    size_t events = 0;

    for (part *p = all->parts; p < all->parts + all->count; p++) {
        events += p->positions.count;
        p->done = p->reached = 0;
    }
    all->batch = batch;
    for (all->horizon = 0; all->horizon != LAST_TURN;) {
        trk_run_tasks(all->count, events / EVENTS_PER_THREAD, follow_requests, all);
        all->horizon = LAST_TURN;
        for (const part *p = all->parts; p < all->parts + all->count; p++)
            all->horizon = p->paused ? TRK_MIN(all->horizon, p->reached) : all->horizon;
        trk_run_tasks(all->count, events / EVENTS_PER_THREAD, match_messages, all);
        match_deferred(all);
    }
    for (part *p = all->parts; p < all->parts + all->count; p++)
        p->positions.count = 0;
    gather_failures(c);
}

void trk_check_parts_end(trk_checker *c)
{
    trk_check_parts *all = c->parts;

    for (part *p = all->parts; p < all->parts + all->count; p++) {
        trk_requests_abandon_by_process(&p->matcher.requests);
        for (const trk_operation *o; (o = trk_requests_next(&p->matcher.requests));)
            match_in_order(all, o);
    }
    for (part *p = all->parts; p < all->parts + all->count; p++)
        trk_check_unmatched(c, &p->matcher);
    gather_failures(c);
}

void trk_check_parts_free(trk_check_parts *all)
{
    for (unsigned index = 0; all && index < all->count; index++) {
        part *p = &all->parts[index];
        trk_matcher_free(&p->matcher);
        trk_vec_free(&p->positions);
        trk_vec_free(&p->deferred);
        for (unsigned to = 0; to < all->count; to++)
            trk_vec_free(&p->sent[to]);
    }
    free(all);
}
