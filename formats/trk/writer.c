/* Threads encode whole slabs; each slab's frames then get their offsets in turn. */
#include "formats/trk/index.h"
#include "formats/trk/trk.h"
#include "lib/model/ranks.h"

/* More bands make a subset of ranks cheaper to read, and larger blocks compress better. */
enum {
    LOCATIONS_PER_BAND = 16,
    MOST_BANDS = 16,
    EVENTS_PER_BLOCK = TRKF_LARGEST_SLAB / MOST_BANDS,
    DEFAULT_LEVEL = 6
};

/* What a thread needs for a slab. It is used again, since fresh pages cost as much as encoding. */
typedef struct workspace {
    trk_u32_vec next_of; /* by location: where its next event goes in its block */
    trk_u32_vec by_band; /* the positions of the events in the slab */
    uint32_t sizes[MOST_BANDS];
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
    workspace *spare;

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
    add_frame(out, TRKF_DEFINITIONS, &content, w->level);
    return place_frames(w, out, TRKF_START_SIZE, false, err);
}

/* A slab's events are sorted by band and then by location. Only the second step moves them, so a
 * slab is never held twice and a band stays in the cache. */
static void sort_by_band(const writer *w, const trk_batch *slab, workspace *g)
{
    uint32_t next[MOST_BANDS] = { 0 }, locations = trk_defs_count(w->defs, TRK_LOCATIONS);

    memset(g->sizes, 0, sizeof g->sizes);
    for (uint32_t location = 0; location < locations; location++)
        g->next_of.items[location] = 0;
    for (size_t i = 0; i < slab->count; i++)
        g->next_of.items[trk_location(&slab->events[i])]++;
    for (uint32_t location = 0; location < locations; location++) {
        uint32_t count = g->next_of.items[location];
        g->next_of.items[location] = g->sizes[w->band_of[location]];
        g->sizes[w->band_of[location]] += count;
    }
    for (uint32_t band = 1; band < w->bands; band++)
        next[band] = next[band - 1] + g->sizes[band - 1];
    for (uint32_t i = 0; i < slab->count; i++)
        g->by_band.items[next[w->band_of[trk_location(&slab->events[i])]]++] = i;
}

static void add_blocks(const writer *w, const trk_batch *slab, workspace *g, trk_buf *out)
{
    const uint32_t *position = g->by_band.items;

    for (uint32_t band = 0; band < w->bands && !out->failed; band++) {
        out->failed = !trk_vec_reserve(&g->block, g->sizes[band]);
        if (g->sizes[band] == 0 || out->failed)
            continue;
        for (const uint32_t *end = position + g->sizes[band]; position < end; position++) {
            const trk_event *ev = &slab->events[*position];
            g->block.items[g->next_of.items[trk_location(ev)]++] = *ev;
        }

        size_t start = trk_trk_begin_frame(out, TRKF_EVENTS, band);
        trk_trk_add_block(out, slab, g->block.items, g->sizes[band], w->level, &g->room);
        trk_trk_end_frame(out, start);
    }
}

static trk_status encode_slab(void *self, const trk_batch *slab, trk_buf *out, trk_error *err)
{
    writer *w = self;

    pthread_mutex_lock(&w->lock);
    workspace *g = w->spare ? w->spare : calloc(1, sizeof *g);
    w->spare = g ? g->next : NULL;
    pthread_mutex_unlock(&w->lock);
    if (!g)
        return trk_fail_memory(err);

    out->failed |= !trk_vec_reserve(&g->next_of, trk_defs_count(w->defs, TRK_LOCATIONS)) ||
                   !trk_vec_reserve(&g->by_band, slab->count);
    if (!out->failed) {
        sort_by_band(w, slab, g);
        add_blocks(w, slab, g, out);
    }
    pthread_mutex_lock(&w->lock);
    g->next = w->spare;
    w->spare = g;
    pthread_mutex_unlock(&w->lock);
    return out->failed ? trk_fail_memory(err) : TRK_OK;
}

static void free_workspaces(writer *w)
{
    for (workspace *g; (g = w->spare); free(g)) {
        w->spare = g->next;
        trk_vec_free(&g->next_of);
        trk_vec_free(&g->by_band);
        trk_vec_free(&g->block);
        trk_vec_free(&g->room.steps);
        trk_vec_free(&g->room.columns);
    }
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
                 .level = out->request.level ? out->request.level : DEFAULT_LEVEL };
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
    free_workspaces(&w);
    free(band_of);
    free(w.index.items);
    trk_map_free(&w.announced);
    return st;
}
