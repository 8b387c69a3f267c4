/* Takes the sorted records one location and time after the other, and puts the ends of messages
 * among the calls of that time. */
#include "formats/paraver/translator.h"

static void translate_state(prv_translator *t, const prv_pair *pair)
{
    prv_frame frame = { pair->type, trk_prv_region(t->r, trk_prv_type(t, pair), pair->value) };
    const prv_frame *open = trk_prv_find_call(t->at, pair->type);

    if (open && (!pair->slot || open->region == frame.region))
        trk_prv_leave(t, t->at, pair->type);
    if (!pair->slot)
        trk_prv_enter(t, t->at, frame, true);
}

static void translate_call(prv_translator *t, const prv_pair *pair)
{
    prv_type *type = trk_prv_type(t, pair);

    if (!pair->value) {
        t->lost.leaves += !trk_prv_leave(t, t->at, pair->type);
        return;
    }
    if (type->meaning == PRV_PHASE)
        trk_prv_leave(t, t->at, pair->type);
    trk_prv_enter(t, t->at, (prv_frame){ pair->type, trk_prv_region(t->r, type, pair->value) },
                  true);
}

/* The position of the first pair from there on that opens or closes something, or the end. */
static size_t find_call(const prv_translator *t, size_t from)
{
    while (from < t->pairs.count &&
           !trk_prv_is_call(trk_prv_type(t, &t->pairs.items[from])->meaning))
        from++;
    return from;
}

/* Extrae often records nothing but MPI. A call around a process's first thread gives the time
 * between those calls a region, as the program's name does in a profile of Score-P. */
static void begin_location(prv_translator *t)
{
    const prv_thread *thread = &t->r->threads.items[t->at->index];

    t->at->begun = true;
    if (thread->has_calls && thread->id >> 32 == 0) {
        uint32_t region = trk_prv_named_region(t->r, "Application", TRK_PARADIGM_USER);
        trk_prv_enter(t, t->at, (prv_frame){ PRV_APPLICATION_CALL, region }, false);
    }
}

static void step(prv_translator *t)
{
    static void (*const translate[])(prv_translator *, const prv_pair *) = {
        [PRV_MPI] = trk_prv_mpi_call,    [PRV_PHASE] = translate_call,
        [PRV_FUNCTION] = translate_call, [PRV_STATE] = translate_state,
        [PRV_FORK] = trk_prv_fork,       [PRV_OUTLINED] = trk_prv_outlined,
        [PRV_LOCK] = trk_prv_lock,
    };
    size_t call = find_call(t, t->done);

    t->step_end = call < t->pairs.count ? find_call(t, call + 1) : call;
    trk_prv_begin_step(t);
    if (!t->at->begun)
        begin_location(t);
    if (call < t->pairs.count)
        translate[trk_prv_type(t, &t->pairs.items[call])->meaning](t, &t->pairs.items[call]);
    trk_prv_end_step(t);
}

/* Translates pairs until the location is in an MPI call that has one of these traits. */
static void step_into(prv_translator *t, uint32_t traits)
{
    while (!t->at->begun || (t->done < t->pairs.count && !(t->at->mpi_traits & traits)))
        step(t);
}

static void finish_pairs(prv_translator *t)
{
    step_into(t, 0);
    t->pairs.count = t->done = t->step_end = 0;
}

static void finish_instant(prv_translator *t)
{
    if (!t->at)
        return;
    finish_pairs(t);
    if (t->time == t->r->threads.items[t->at->index].last)
        trk_prv_end_location(t, t->at);
    if (t->at->has_readings)
        trk_prv_emit_counters(t, t->at, false);
    t->at = NULL;
}

/* Whether an MPI call with one of these traits is entered among the pairs that are left. */
static bool enters(const prv_translator *t, uint32_t traits)
{
    for (size_t i = t->done; i < t->pairs.count; i++) {
        const prv_pair *pair = &t->pairs.items[i];
        prv_type *type = trk_prv_type(t, pair);
        if (type->meaning == PRV_MPI && pair->value &&
            trk_prv_traits(t->r, trk_prv_region(t->r, type, pair->value)) & traits)
            return true;
    }
    return false;
}

/* One call may end and the next begin at the same time. A receive belongs to the first call that
 * can have it, and so does the posting of a request, since both have the time of an exit. A send
 * and the posting of a blocking receive have the time of an entry, and belong to the last. */
static void translate_message(prv_translator *t, prv_record_kind kind, const uint64_t *record)
{
    if (kind == PRV_RECEIVE) {
        step_into(t, PRV_RECEIVES | PRV_COMPLETES);
    } else if (kind == PRV_POSTING && (t->at->mpi_traits & PRV_POSTS || enters(t, PRV_POSTS))) {
        step_into(t, PRV_POSTS);
    } else {
        uint32_t traits = kind == PRV_SEND ? PRV_SENDS : PRV_RECEIVES;
        while (enters(t, traits))
            step(t);
        step_into(t, traits);
    }
    trk_prv_message(t, kind, record);
}

static void translate_record(prv_translator *t, const uint64_t *record)
{
    prv_head head = { .word = record[PRV_HEAD] };
    prv_location *at = &t->locations[t->r->location_of[head.thread]];
    prv_record_kind kind = record[PRV_PLACE] % PRV_RECORD_KINDS;
    prv_pair first;

    memcpy(&first, record + PRV_BODY, kind == PRV_PAIRS ? sizeof first : 0);
    if (kind == PRV_PAIRS && first.type == PRV_STATES && t->r->has_calls)
        return;
    if (at != t->at || record[PRV_TIME] != t->time)
        finish_instant(t);
    t->at = at;
    t->time = record[PRV_TIME];
    if (kind != PRV_PAIRS) {
        translate_message(t, kind, record);
        return;
    }
    if (t->pairs.count + head.pairs > PRV_MOST_PAIRS)
        finish_pairs(t);
    if (trk_spill_expect(&t->spill, trk_vec_reserve(&t->pairs, head.pairs))) {
        memcpy(t->pairs.items + t->pairs.count, record + PRV_BODY, head.pairs * sizeof first);
        t->pairs.count += head.pairs;
    }
}

static trk_status fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    prv_translator *t = (prv_translator *)stream;
    const uint64_t *record;
    trk_status st = TRK_OK;

    t->batch = batch;
    while (!trk_batch_full(batch) && (st = trk_sorted_next(t->sorted, &record, err)) == TRK_OK)
        translate_record(t, record);
    TRK_TRY(st);
    if (st == TRK_END)
        finish_instant(t);
    TRK_TRY(trk_spill_check(&t->spill, err));
    TRK_TRY(trk_spill_check(&t->r->spill, err));
    return batch->failed || t->r->input.defs->failed ? trk_fail_memory(err) : st;
}

static void release(trk_stream *stream)
{
    prv_translator *t = (prv_translator *)stream;

    for (size_t i = 0; t->locations && i < t->r->threads.count; i++) {
        trk_vec_free(&t->locations[i].stack);
        trk_vec_free(&t->locations[i].locks);
        free(t->locations[i].totals);
    }
    for (size_t i = 0; t->processes && i < t->r->tasks.count; i++)
        trk_vec_free(&t->processes[i].members);
    free(t->locations);
    free(t->processes);
    trk_sorted_close(t->sorted);
    trk_vec_free(&t->pairs);
    trk_spill_map_free(&t->channels);
    trk_spill_array_free(&t->last_sends);
    trk_spill_map_free(&t->lock_ids);
    trk_spill_map_free(&t->lock_orders);
    trk_map_free(&t->last_collectives);
    trk_map_free(&t->first_collectives);
}

static trk_status start(prv_translator *t, prv_reader *r, trk_error *err)
{
    t->r = r;
    t->spill.room = r->input.ctx->memory / 16;
    t->channels = t->lock_ids = t->lock_orders = TRK_SPILL_MAP(&t->spill);
    t->last_sends = TRK_SPILL_ARRAY(&t->spill, trk_u128);
    t->locations = trk_zeroed(r->threads.count, sizeof *t->locations);
    t->processes = trk_zeroed(r->tasks.count, sizeof *t->processes);
    if (!t->locations || !t->processes)
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < r->threads.count; i++) {
        prv_location *at = &t->locations[i];
        size_t counters = r->threads.items[i].counters.count;

        at->index = i;
        if (counters && !(at->totals = calloc(TRK_METRIC_VALUES + 2 * counters, sizeof(uint64_t))))
            return trk_fail_memory(err);
        for (size_t slot = 0; slot < counters; slot++)
            at->totals[TRK_METRIC_VALUES + 2 * slot] = TRK_TYPE_UINT64;
    }
    return trk_sorted_open(&r->records, &t->sorted, err);
}

trk_status trk_prv_open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                               trk_error *err)
{
    prv_translator *t = trk_stream_new(sizeof *t, fill, release);

    (void)index, (void)memory;
    if (!t)
        return trk_fail_memory(err);
    return trk_stream_opened(&t->stream, start(t, (prv_reader *)input, err), out);
}

static void report_loss(const prv_translator *t)
{
    trk_context *ctx = t->r->input.ctx;

    trk_lose(ctx, t->lost.leaves, "exits from calls that were never entered");
    trk_lose(ctx, t->lost.open_calls, "exits from calls, which now end with their thread");
    trk_lose(ctx, t->lost.crossings, "calls that outlast their caller, each split in two");
    trk_lose(ctx, t->lost.pairings, "partners of messages that overtake too many others");
    trk_lose(ctx, t->lost.collectives,
             "collectives that lack a communicator, a member or a root; their calls stay");
    trk_lose(ctx, t->lost.forks, "forks of nested parallel regions");
    trk_lose(ctx, t->lost.locks, "releases of locks, which are now held until their thread ends");
}

trk_status trk_prv_survey(prv_reader *r, trk_error *err)
{
    trk_batch dropped = { .limit = 256 };
    trk_stream *stream;
    trk_status st;

    r->messages = TRK_SPILL_ARRAY(&r->spill, prv_message);
    r->collectives = TRK_SPILL_ARRAY(&r->spill, prv_collective);
    r->teams = TRK_SPILL_ARRAY(&r->spill, prv_team);
    TRK_TRY(trk_prv_open_events(&r->input, 0, 0, &stream, err));

    prv_translator *t = (prv_translator *)stream;
    t->survey = true;
    while ((st = fill(stream, &dropped, err)) == TRK_OK)
        trk_batch_clear(&dropped);
    if (st == TRK_END) {
        trk_prv_count_broken_collectives(t);
        report_loss(t);
        st = trk_spill_check(&r->spill, err);
    }
    trk_batch_free(&dropped);
    trk_stream_close(stream);
    return st;
}
