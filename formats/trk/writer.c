/* Writing a file. Threads encode the blocks of a slab, and its frames then get their offsets in
 * turn. A slab that is too large for --memory waits in the scratch store instead, and its blocks
 * are encoded one after the other. Both ways give the same bytes. */
#include "formats/trk/index.h"
#include "formats/trk/trk.h"
#include "lib/base/thread_pool.h"
#include "lib/model/ranks.h"
#include "lib/order/spool.h"

/* More bands make a subset of ranks cheaper to read, and larger blocks compress better. */
enum {
    LOCATIONS_PER_BAND = 16,
    MOST_BANDS = 16,
    EVENTS_PER_BLOCK = TRKF_LARGEST_SLAB / MOST_BANDS
};

#define FEW_DEFINITIONS (16 * TRK_KIB)
enum { THOROUGH_LEVEL = 15 };

/* The part of --memory for each thread that encodes a block. */
#define MEMORY_PER_BLOCK (64 * TRK_MIB)

/* What a thread needs for a slab or for a block. It is used again, since fresh pages cost as much
 * as encoding. */
typedef struct workspace {
    trk_u32_vec next_of;             /* by location: where its next event goes in its block */
    trk_u32_vec by_band;             /* the positions of the events in the slab */
    uint32_t starts[MOST_BANDS + 1]; /* there */
    TRK_VEC(trk_event) block;
    trkf_encoder_arrays arrays;
    struct workspace *next;
} workspace;

/* The slab so far, if it waits in the scratch store. */
typedef struct {
    trk_sink *sink;
    size_t events, words;
    trk_batch round; /* the events that the checkpoints have not had yet */
    trk_scratch scratch;
    trk_chain runs[MOST_BANDS];
    trk_batch newest[MOST_BANDS]; /* the events that follow those of each run */
    trk_batch band;               /* all events of the one that is being encoded */
} spooled_slab;

enum { SPOOLED_BATCH = 1024 };

typedef struct {
    const trk_defs *defs;
    int level;
    uint32_t bands;
    uint32_t *band_of; /* by location */

    pthread_mutex_t lock;
    workspace *for_slabs, *for_blocks; /* that are spare */
    size_t block_threads;
    size_t slab_limit; /* as that of a batch */
    spooled_slab spooled;

    uint64_t offset;
    trkf_index index;
    trk_map announced;
    trk_buf placeholders; /* that the current slab is the first to use */
    trk_checkpoints checkpoints;
} writer;

/* A band is whole processes, so that a stage that needs those can still take bands as lanes. */
static void assign_bands(writer *w)
{
    const trk_ranks *ranks = w->defs->ranks;
    uint32_t locations = trk_defs_count(w->defs, TRK_LOCATIONS), done = 0;

    w->bands = TRK_CLAMP(locations / LOCATIONS_PER_BAND, 1, MOST_BANDS);
    if (locations == 0)
        return;
    for (const trk_process *p = ranks->processes; p < ranks->processes + ranks->process_count;
         p++) {
        for (uint32_t k = 0; k < p->count; k++)
            w->band_of[p->locations[k]] = (uint32_t)((uint64_t)done * w->bands / locations);
        done += p->count;
    }
}

/* Gives the frames in out their offsets, and lists them in the index if they belong there. */
static trk_status place_frames(writer *w, trk_buf *out, size_t start, bool listed, trk_error *err)
{
    while (start < out->len && !out->failed) {
        trkf_frame frame = trk_trk_place_frame(out, start, w->offset);
        out->failed = listed && !trk_trk_index_frame(&w->index, frame);
        start += TRKF_HEADER_SIZE + frame.payload.len;
        w->offset += TRKF_HEADER_SIZE + frame.payload.len;
    }
    return out->failed ? trk_fail_memory(err) : TRK_OK;
}

/* Adds a frame that is one section, and frees its content. */
static void add_frame(trk_buf *out, unsigned type, trk_buf *content, int level)
{
    size_t start = trk_trk_begin_frame(out, type, 0);

    trk_trk_add_section(out, content, level);
    trk_trk_end_frame(out, start);
}

static trk_status write_head(void *self, trk_buf *out, trk_error *err)
{
    writer *w = self;
    trk_buf content = { 0 };

    trk_buf_add(out, TRKF_SIGNATURE, TRKF_SIGNATURE_SIZE);
    trk_buf_fixed(out, TRKF_VERSION, TRKF_START_SIZE - TRKF_SIGNATURE_SIZE);
    w->offset = TRKF_START_SIZE;

    trk_pack_definitions(&content, w->defs);
    trk_add_num(&content, w->bands);
    for (uint32_t location = 0; location < trk_defs_count(w->defs, TRK_LOCATIONS); location++)
        trk_add_num(&content, w->band_of[location]);
    /* The definitions are most of a small trace, and a thorough search of them takes no time. */
    bool thorough = content.len <= FEW_DEFINITIONS && w->level >= TRKF_DEFAULT_LEVEL;
    add_frame(out, TRKF_DEFINITIONS, &content, TRK_MAX(w->level, thorough ? THOROUGH_LEVEL : 1));
    return place_frames(w, out, TRKF_START_SIZE, false, err);
}

/* A slab's events are sorted by band and then by location. Only the second step moves them, so a
 * slab is never held twice and a band stays in the cache. */
static void sort_by_band(const writer *w, const trk_batch *slab, workspace *g)
{
    uint32_t sizes[MOST_BANDS] = { 0 }, next[MOST_BANDS] = { 0 };
    uint32_t locations = trk_defs_count(w->defs, TRK_LOCATIONS);

    for (uint32_t location = 0; location < locations; location++)
        g->next_of.items[location] = 0;
    for (size_t i = 0; i < slab->count; i++)
        g->next_of.items[trk_location(&slab->events[i])]++;
    for (uint32_t location = 0; location < locations; location++) {
        uint32_t count = g->next_of.items[location];
        g->next_of.items[location] = sizes[w->band_of[location]];
        sizes[w->band_of[location]] += count;
    }
    for (uint32_t band = 0; band < w->bands; band++) {
        next[band] = g->starts[band];
        g->starts[band + 1] = g->starts[band] + sizes[band];
    }
    for (uint32_t i = 0; i < slab->count; i++)
        g->by_band.items[next[w->band_of[trk_location(&slab->events[i])]]++] = i;
}

static workspace *take_workspace(writer *w, workspace **spare)
{
    pthread_mutex_lock(&w->lock);
    workspace *g = *spare ? *spare : calloc(1, sizeof *g);
    *spare = g ? g->next : NULL;
    pthread_mutex_unlock(&w->lock);
    return g;
}

static void give_workspace(writer *w, workspace **spare, workspace *g)
{
    if (!g)
        return;
    pthread_mutex_lock(&w->lock);
    g->next = *spare;
    *spare = g;
    pthread_mutex_unlock(&w->lock);
}

static void free_workspaces(workspace *spare)
{
    for (workspace *g; (g = spare); free(g)) {
        spare = g->next;
        trk_vec_free(&g->next_of);
        trk_vec_free(&g->by_band);
        trk_vec_free(&g->block);
        trk_trk_free_arrays(&g->arrays);
    }
}

typedef struct {
    writer *w;
    const trk_batch *slab;
    workspace *sorted;
    trk_buf frames[MOST_BANDS];
} slab_job;

static void encode_band(void *shared, unsigned band)
{
    enum { LOOKAHEAD = 32 };
    slab_job *job = shared;
    const trk_event *events = job->slab->events;
    const uint32_t *positions = job->sorted->by_band.items + job->sorted->starts[band];
    uint32_t count = job->sorted->starts[band + 1] - job->sorted->starts[band];
    uint32_t *next_of = job->sorted->next_of.items;
    trk_buf out = { 0 };

    if (count == 0)
        return;

    workspace *g = take_workspace(job->w, &job->w->for_blocks);
    out.failed = !g || !trk_vec_reserve(&g->block, count);
    if (!out.failed) {
        for (uint32_t i = 0; i < count; i++) {
            __builtin_prefetch(&events[positions[TRK_MIN(i + LOOKAHEAD, count - 1)]]);
            g->block.items[next_of[trk_location(&events[positions[i]])]++] = events[positions[i]];
        }

        size_t start = trk_trk_begin_frame(&out, TRKF_EVENTS, band);
        trk_trk_add_block(&out, job->slab, g->block.items, count, job->w->level, &g->arrays);
        trk_trk_end_frame(&out, start);
    }
    job->frames[band] = out;
    give_workspace(job->w, &job->w->for_blocks, g);
}

static trk_status encode_slab(void *self, const trk_batch *slab, trk_buf *out, trk_error *err)
{
    writer *w = self;
    workspace *g = take_workspace(w, &w->for_slabs);
    slab_job job = { .w = w, .slab = slab, .sorted = g };

    out->failed |= !g || !trk_vec_reserve(&g->next_of, trk_defs_count(w->defs, TRK_LOCATIONS)) ||
                   !trk_vec_reserve(&g->by_band, slab->count);
    if (g && !out->failed) {
        sort_by_band(w, slab, g);
        trk_run_tasks(w->bands, w->block_threads, encode_band, &job);
    }
    for (trk_buf *frame = job.frames; frame < job.frames + w->bands; frame++) {
        out->failed |= frame->failed;
        if (frame->len)
            trk_buf_add(out, frame->data, frame->len);
        trk_buf_free(frame);
    }
    give_workspace(w, &w->for_slabs, g);
    return out->failed ? trk_fail_memory(err) : TRK_OK;
}

/* A slab ends at half of this limit at the latest, so only a huge last event can take it past. */
static trk_status check_words(size_t words, trk_error *err)
{
    if (words > TRKF_MOST_WORDS / 2)
        return trk_fail(err, TRK_E_UNSUPPORTED, "an event is past the limit of trk, 64 MiB");
    return TRK_OK;
}

/* Shows some or all events of a slab, in order, to the checkpoints, and notes their placeholders.
 */
static trk_status follow_events(writer *w, const trk_batch *batch, trk_error *err)
{
    trk_trk_add_placeholders(&w->placeholders, w->defs, batch, &w->announced);
    if (batch->failed || w->placeholders.failed)
        return trk_fail_memory(err);
    return trk_checkpoints_add(&w->checkpoints, batch, err);
}

/* Puts the new placeholders of a slab before its blocks in `out`, which may be yet to come. */
static void prepend_placeholders(writer *w, trk_buf *out)
{
    trk_buf frames = { .failed = out->failed };

    if (w->placeholders.len == 0)
        return;

    size_t start = trk_trk_begin_frame(&frames, TRKF_PLACEHOLDERS, 0);
    trk_buf_add(&frames, w->placeholders.data, w->placeholders.len);
    trk_trk_end_frame(&frames, start);
    trk_buf_add(&frames, out->data, out->len);
    trk_buf_free(out);
    *out = frames;
    w->placeholders.len = 0;
}

static trk_status end_slab(writer *w, trk_buf *out, trk_error *err)
{
    TRK_TRY(trk_checkpoints_end_slab(&w->checkpoints, err));
    trk_trk_add_checkpoint(out, &w->checkpoints);
    return place_frames(w, out, 0, true, err);
}

static trk_status place_slab(void *self, const trk_batch *slab, trk_buf *out, trk_error *err)
{
    TRK_TRY(check_words(slab->arena.count, err));
    TRK_TRY(follow_events(self, slab, err));
    prepend_placeholders(self, out);
    return end_slab(self, out, err);
}

static void append_events(trk_batch *to, const trk_batch *from)
{
    to->failed |= from->failed;
    for (size_t i = 0; i < from->count; i++)
        trk_batch_copy(to, from, &from->events[i]);
}

/* Moves all events of a band to s->band. */
static trk_status load_band(spooled_slab *s, uint32_t band, trk_error *err)
{
    trk_batch batch = { .limit = SPOOLED_BATCH };
    trk_stream *run;
    trk_status st;

    trk_batch_clear(&s->band);
    TRK_TRY(trk_spool_open(&s->scratch, s->runs[band], &run, err));
    while ((st = trk_stream_next(run, &batch, err)) == TRK_OK)
        append_events(&s->band, &batch);
    trk_stream_close(run);
    trk_batch_free(&batch);
    TRK_TRY(st);
    append_events(&s->band, &s->newest[band]);
    trk_batch_clear(&s->newest[band]);
    s->runs[band] = (trk_chain){ 0 };
    return s->band.failed ? trk_fail_memory(err) : TRK_OK;
}

/* `out` is empty before and after. */
static trk_status write_spooled_slab(writer *w, trk_buf *out, trk_error *err)
{
    spooled_slab *s = &w->spooled;

    TRK_TRY(check_words(s->words, err));
    TRK_TRY(follow_events(w, &s->round, err));
    trk_batch_clear(&s->round);
    prepend_placeholders(w, out);
    for (uint32_t band = 0; band < w->bands; band++) {
        TRK_TRY(load_band(s, band, err));
        TRK_TRY(encode_slab(w, &s->band, out, err));
        TRK_TRY(place_frames(w, out, 0, true, err));
        TRK_TRY(trk_sink_drain(s->sink, out, err));
    }
    trk_scratch_free(&s->scratch);
    s->events = s->words = 0;
    TRK_TRY(end_slab(w, out, err));
    return trk_sink_drain(s->sink, out, err);
}

/* Takes batches of any length, and ends each slab where trk_batch_full would. */
static trk_status spool_events(void *self, const trk_batch *batch, trk_buf *out, trk_error *err)
{
    writer *w = self;
    spooled_slab *s = &w->spooled;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        uint32_t band = w->band_of[trk_location(ev)];
        trk_batch *newest = &s->newest[band];
        trk_batch_copy(newest, batch, ev);
        trk_batch_copy(&s->round, batch, ev);
        s->events++;
        s->words += trk_is_wide(ev) ? trk_wide_words(batch->arena.items[ev->data]) : 0;
        if (trk_batch_full(newest)) {
            TRK_TRY(trk_spool_append(&s->scratch, &s->runs[band], newest, err));
            trk_batch_clear(newest);
        }
        if (s->round.count == TRK_CHECKPOINT_ROUND) {
            TRK_TRY(follow_events(w, &s->round, err));
            trk_batch_clear(&s->round);
        }
        if (s->events >= w->slab_limit || s->words >= w->slab_limit * TRK_ARENA_WORDS_PER_EVENT)
            TRK_TRY(write_spooled_slab(w, out, err));
    }
    return TRK_OK;
}

static void free_spooled_slab(spooled_slab *s)
{
    for (uint32_t band = 0; band < MOST_BANDS; band++)
        trk_batch_free(&s->newest[band]);
    trk_batch_free(&s->round);
    trk_batch_free(&s->band);
    trk_scratch_free(&s->scratch);
}

static trk_status write_tail(void *self, trk_buf *out, trk_error *err)
{
    writer *w = self;
    trk_buf content = { 0 };

    if (w->spooled.events)
        TRK_TRY(write_spooled_slab(w, out, err));
    TRK_TRY(trk_checkpoints_finish(&w->checkpoints, err));
    trk_trk_add_checkpoint(out, &w->checkpoints);
    trk_trk_add_totals(&content, &w->checkpoints);
    add_frame(out, TRKF_TOTALS, &content, w->level);
    TRK_TRY(place_frames(w, out, 0, true, err));

    size_t index = out->len;
    trk_trk_add_index(&content, &w->index);
    add_frame(out, TRKF_INDEX, &content, 0);

    size_t end = trk_trk_begin_frame(out, TRKF_END, 0);
    trk_buf_fixed(out, w->offset, 8);
    trk_trk_end_frame(out, end);
    return place_frames(w, out, index, false, err);
}

trk_status trk_trk_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    uint64_t slab = trk_settings_number(&pipeline->ctx->settings, "slab", 0);

    TRK_TRY(trk_trk_add_rounding(pipeline, err));

    writer w = { .defs = pipeline->input->defs,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .block_threads = pipeline->ctx->memory / MEMORY_PER_BLOCK,
                 .level = out->request.level ? out->request.level : TRKF_DEFAULT_LEVEL };
    uint32_t *band_of = w.band_of =
        trk_zeroed(trk_defs_count(w.defs, TRK_LOCATIONS), sizeof *w.band_of);
    if (!band_of)
        return trk_fail_memory(err);
    assign_bands(&w);

    w.slab_limit = slab ? (size_t)slab : (size_t)EVENTS_PER_BLOCK * TRK_MAX(w.bands, 2);
    for (uint32_t band = 0; band < w.bands; band++)
        w.spooled.newest[band].limit = SPOOLED_BATCH;

    const trk_encoder in_memory = { .slab = w.slab_limit,
                                    .head = write_head,
                                    .batch = encode_slab,
                                    .in_turn = place_slab,
                                    .tail = write_tail };
    const trk_encoder spooling = { .serial = true,
                                   .sink = &w.spooled.sink,
                                   .head = write_head,
                                   .batch = spool_events,
                                   .tail = write_tail };
    /* The pipeline leaves a quarter of the memory to the batches of an encoder. */
    bool fits = w.slab_limit * TRK_BATCH_BYTES_PER_EVENT <= pipeline->ctx->memory / 4;
    trk_status st = trk_checkpoints_init(&w.checkpoints, w.defs, pipeline->ctx->memory / 2, err);
    if (st == TRK_OK)
        st = trk_pipeline_encode(pipeline, fits ? &in_memory : &spooling, &w, out, err);
    trk_checkpoints_free(&w.checkpoints);
    free_workspaces(w.for_slabs);
    free_workspaces(w.for_blocks);
    free_spooled_slab(&w.spooled);
    trk_buf_free(&w.placeholders);
    free(band_of);
    free(w.index.items);
    trk_map_free(&w.announced);
    return st;
}
