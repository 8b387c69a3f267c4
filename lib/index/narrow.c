/* Making the passes of a run read only its window. */
#include "lib/index/file.h"
#include "lib/index/scan.h"
#include "lib/model/placeholder.h"
#include "lib/pipeline/placeholder_scan.h"
#include "lib/pipeline/plan.h"

typedef struct {
    trk_pipeline *pipeline;
    trk_excerpt_input *input;
    uint64_t from, to;
    bool *reads; /* by stream */
    trk_narrowing *result;
} narrowing;

static trk_cutout new_cutout(const narrowing *n, trk_slabs slabs, uint32_t first, uint32_t end)
{
    return (trk_cutout){ slabs, first, end, .room = n->pipeline->ctx->memory / 8 };
}

typedef struct {
    const bool *reads;
    trk_cutout cutout;
} loading;

static void load_entry(void *self, const trk_entry *e)
{
    loading *l = self;

    if (l->reads[e->stream])
        trk_cutout_offer(&l->cutout, e);
}

static trk_status seek_by_index(const narrowing *n, trk_indexed_input *index, trk_error *err)
{
    uint32_t first = trk_find_checkpoint(&index->sections, trk_slab_at(index->slabs, n->from));
    uint32_t end = trk_slab_at(index->slabs, n->to - 1) + 1;
    loading l = { n->reads, new_cutout(n, index->slabs, first, end) };
    trk_status st = TRK_OK;

    for (size_t i = 0; i < index->sections.count && st == TRK_OK && !l.cutout.unusable; i++) {
        const trk_section *section = &index->sections.items[i];
        if (trk_section_is_needed(section, &l.cutout))
            st = trk_read_section(index, section, load_entry, &l, err);
    }
    st = trk_ignore_damaged_index(n->pipeline->ctx, st, err);
    if (st == TRK_OK && !l.cutout.unusable)
        st = trk_excerpt_narrow(n->input, &l.cutout, true, err);
    trk_cutout_free(&l.cutout);
    return st == TRK_ERROR ? TRK_ERROR : TRK_OK;
}

static uint64_t flags_of(const trk_def *def)
{
    return def->words[trk_schema_field(&trk_def_schema[def->kind], "flags").at];
}

/* The definition of a communicator or a window changes if its creation is cut, wherever that is. */
static bool awaits_lifetimes(const trk_defs *defs, const struct trk_scan_findings *found)
{
    for (unsigned which = 0; which < 2; which++) {
        const trk_def_vec *table = &defs->tables[which ? TRK_RMA_WINS : TRK_COMMS];
        for (size_t i = 0; i < table->count; i++)
            if (!found->has_lifetime[which][i] &&
                flags_of(&table->items[i]) & TRK_COMM_FLAG_CREATE_DESTROY_EVENTS)
                return true;
    }
    return false;
}

/* The definition of an I/O handle changes too, and depends on all the events that create it. */
static bool creates_handles(const trk_defs *defs)
{
    const trk_def_vec *handles = &defs->tables[TRK_IO_HANDLES];

    for (size_t i = 0; i < handles->count; i++)
        if (!(flags_of(&handles->items[i]) & TRK_IO_HANDLE_FLAG_PRE_CREATED))
            return true;
    return false;
}

/* Whether a window may show a late placeholder that an event before it brings along. */
static bool starts_with_placeholder(const trk_cutout *front)
{
    trk_batch batch = { 0 };
    bool found = false;

    for (size_t i = 0; i < front->entries.count && !found; i++) {
        const trk_entry *e = &front->entries.items[i];
        trk_batch_clear(&batch);
        if (e->type == TRK_ENTRY_FRAME || e->type == TRK_ENTRY_EVENT)
            trk_entry_event(e, 0, &batch);
        if (batch.count)
            found = trk_uses_placeholder(&batch, batch.events);
        found |= batch.failed;
    }
    trk_batch_free(&batch);
    return found;
}

typedef struct {
    trk_cutout cutout;
    bool unsettled, uses_placeholder;
    uint64_t first, last;
} skim;

static trk_status collect(trk_scan *scan, skim *s, trk_error *err)
{
    trk_buf room = { 0 };
    trk_entry e;
    trk_status st;

    while ((st = trk_next_entry(&scan->entries, &room, &e, err)) == TRK_OK) {
        trk_cutout_offer(&s->cutout, &e);
        s->unsettled |= e.type == TRK_ENTRY_UNSETTLED;
        s->uses_placeholder |= e.type == TRK_ENTRY_LATE;
        if (e.type == TRK_ENTRY_EXTENT) {
            s->first = TRK_MIN(s->first, e.count);
            s->last = TRK_MAX(s->last, e.time);
        }
    }
    trk_buf_free(&room);
    return st == TRK_ERROR ? TRK_ERROR : TRK_OK;
}

/* Reads up to the horizon. That narrows the input at its front, and also at its back if nothing
 * later matters. Returns TRK_END unless reading further can narrow it more. */
static trk_status skim_until(const narrowing *n, uint64_t horizon, trk_error *err)
{
    bool both_ends = horizon > n->from;
    trk_slabs slabs = { n->from, n->to - n->from, both_ends ? 3 : 2, NULL };
    trk_scan scan = { .input = n->input, .slabs = slabs, .horizon = horizon, .reads = n->reads };
    skim s = { new_cutout(n, slabs, TRK_WINDOW_SLAB, TRK_WINDOW_SLAB + 1), .first = UINT64_MAX };
    trk_status st = trk_scan_run(&scan, n->pipeline->name, err);

    if (st == TRK_OK)
        st = collect(&scan, &s, err);
    if (st == TRK_OK && !s.cutout.unusable) {
        bool settled =
            both_ends && !s.unsettled &&
            (horizon == UINT64_MAX || !awaits_lifetimes(n->input->input.defs, &scan.found));
        st = trk_excerpt_narrow(n->input, &s.cutout, settled, err);
        if (!n->result->known)
            *n->result =
                (trk_narrowing){ true, s.first, s.last, .could_seek = n->result->could_seek };
        n->result->lacks_late =
            settled && !s.uses_placeholder && !starts_with_placeholder(&n->input->front);
        both_ends &= !settled;
    }
    both_ends &= !s.cutout.unusable;
    trk_cutout_free(&s.cutout);
    trk_scan_free(&scan);
    return st == TRK_OK && !both_ends ? TRK_END : st;
}

/* Most partners are near. Each further attempt starts at the window and goes 8 times as far. */
static trk_status skim_window(const narrowing *n, trk_error *err)
{
    const trk_defs *defs = n->input->input.defs;
    uint64_t past = n->to - TRK_MIN(defs->clock.start, n->to), end = defs->clock.declared_end;
    uint64_t reach = TRK_MAX(TRK_MIN(n->to - n->from, past / 8), past / 64 + 1);
    bool reads_all = n->input->until != UINT64_MAX || creates_handles(defs);
    trk_status st = TRK_OK;

    for (; st == TRK_OK; reach *= 8) {
        reads_all |= reach > past || reach >= end - TRK_MIN(n->to, end) || reach > UINT64_MAX / 8;
        st = skim_until(n, reads_all ? UINT64_MAX : n->to + reach, err);
    }
    return st;
}

/* Skimming a window costs more than it saves if little of the trace is left after it. */
static bool is_long(const narrowing *n)
{
    uint64_t end = n->input->input.defs->clock.declared_end;
    uint64_t from = TRK_MAX(n->from, n->input->input.defs->clock.start);

    return n->to == UINT64_MAX || (n->to > from && (n->to - from) / 2 > end - TRK_MIN(n->to, end));
}

/* Whether the slabs that an index has chosen fit the window so closely that a skim would not pay. A
 * trace with late placeholders is always skimmed, to find those that the window uses. */
static bool is_close(const narrowing *n)
{
    const trk_excerpt_input *input = n->input;

    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        if (trk_late_count(input->input.defs, table))
            return false;
    return input->until != UINT64_MAX &&
           (input->until - TRK_MAX(input->from, input->input.defs->clock.start)) / 3 <
               n->to - n->from;
}

static trk_status narrow(narrowing *n, trk_input *reader, trk_error *err)
{
    trk_indexed_input *index = trk_as_indexed(reader);
    const trk_excerpt_input *input = n->input;

    for (uint32_t i = 0; i < reader->stream_count; i++)
        n->reads[i] = trk_plan_reads(n->pipeline, reader, i);
    if (index && index->complete)
        TRK_TRY(seek_by_index(n, index, err));
    if (is_close(n))
        return TRK_OK;
    if (!is_long(n))
        return skim_window(n, err);
    return input->from || n->from <= reader->defs->clock.start ? TRK_OK
                                                               : skim_until(n, n->from, err);
}

static trk_narrowing from_profile(const trk_profile *profile)
{
    trk_narrowing known = { true, profile->first, profile->last,
                            .lacks_samples = !profile->kinds[TRK_EV_METRIC], .lacks_groups = true };

    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        known.lacks_groups &= !trk_is_grouped(kind) || !profile->kinds[kind];
    return known;
}

/* The excerpt takes the place of the reader, below the stages that there are already. */
trk_status trk_narrow_to_window(trk_pipeline *pipeline, uint64_t from, uint64_t to,
                                trk_narrowing *result, trk_error *err)
{
    narrowing n = { pipeline, .from = from, .to = to, .result = result };
    trk_input **link = &pipeline->input;
    const trk_index *own;

    TRK_TRY(trk_pipeline_narrow(pipeline, from, to, &own, err));
    *result = own ? from_profile(&own->profile) : (trk_narrowing){ 0 };
    while (*link && !(*link)->seeking)
        link = &(*link)->upstream;

    trk_input *reader = *link;
    if (!reader || pipeline->narrowed || pipeline->ctx->salvage)
        return TRK_OK;
    pipeline->narrowed = true;
    if (reader->index)
        *result = from_profile(&reader->index->profile);
    result->could_seek = !reader->index && pipeline->path && !pipeline->unpacked;
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));

    trk_status st = trk_excerpt_input_new(reader, &n.input, err);
    if (!n.input)
        return TRK_ERROR;
    *link = &n.input->input;
    TRK_TRY(st);
    n.reads = trk_zeroed(reader->stream_count, sizeof *n.reads);
    st = n.reads ? narrow(&n, reader, err) : trk_fail_memory(err);
    free(n.reads);
    trk_plan_expect_final_pass(pipeline);
    return st == TRK_ERROR ? TRK_ERROR : TRK_OK;
}
