/* Threads encode the blocks of a slab; its frames then get their offsets in turn. */
#include "formats/trk/index.h"
#include "formats/trk/trk.h"
#include "lib/base/thread_pool.h"
#include "lib/model/ranks.h"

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
    trkf_room room;
    struct workspace *next;
} workspace;

typedef struct {
    const trk_defs *defs;
    int level;
    uint32_t bands;
    uint32_t *band_of; /* by location */

    pthread_mutex_t lock;
    workspace *for_slabs, *for_blocks; /* that are spare */
    size_t block_threads;

    uint64_t offset;
    trkf_index index;
    trk_map announced;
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
        trk_trk_free_room(&g->room);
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
        trk_trk_add_block(&out, job->slab, g->block.items, count, job->w->level, &g->room);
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

/* Placeholders have to come before the blocks that use them. */
static void prepend_placeholders(writer *w, const trk_batch *slab, trk_buf *out)
{
    trk_buf frames = { 0 };
    size_t start = trk_trk_begin_frame(&frames, TRKF_PLACEHOLDERS, 0);

    trk_trk_add_placeholders(&frames, w->defs, slab, &w->announced);
    if (frames.failed || frames.len > TRKF_HEADER_SIZE) {
        trk_trk_end_frame(&frames, start);
        trk_buf_add(&frames, out->data, out->len);
        trk_buf_free(out);
        *out = frames;
    } else {
        trk_buf_free(&frames);
    }
}

static trk_status place_slab(void *self, const trk_batch *slab, trk_buf *out, trk_error *err)
{
    writer *w = self;

    if (slab->arena.count > TRKF_MOST_WORDS / 2)
        return trk_fail(err, TRK_E_UNSUPPORTED, "an event is past the limit of trk, 64 MiB");
    prepend_placeholders(w, slab, out);
    TRK_TRY(trk_checkpoints_add(&w->checkpoints, slab, err));
    trk_trk_add_checkpoint(out, &w->checkpoints);
    return place_frames(w, out, 0, true, err);
}

static trk_status write_tail(void *self, trk_buf *out, trk_error *err)
{
    writer *w = self;
    trk_buf content = { 0 };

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

    trk_encoder encoder = { .slab = slab ? (size_t)slab
                                         : (size_t)EVENTS_PER_BLOCK * TRK_MAX(w.bands, 2),
                            .head = write_head,
                            .batch = encode_slab,
                            .in_turn = place_slab,
                            .tail = write_tail };
    trk_status st = trk_checkpoints_init(&w.checkpoints, w.defs, err);
    if (st == TRK_OK)
        st = trk_pipeline_encode(pipeline, &encoder, &w, out, err);
    trk_checkpoints_free(&w.checkpoints);
    free_workspaces(w.for_slabs);
    free_workspaces(w.for_blocks);
    free(band_of);
    free(w.index.items);
    trk_map_free(&w.announced);
    return st;
}
