#include "lib/api/draft.h"

#include <inttypes.h>

enum { BATCH_EVENTS = 4096 };

static trk_status end_with_damage(const void *self, trk_batch *batch, trk_status st, trk_error *err)
{
    const trk_draft *draft = self;

    (void)batch;
    if (st != TRK_END || draft->damage.code == TRK_E_NONE)
        return st;
    *err = draft->damage;
    return TRK_ERROR;
}

static trk_status draft_open(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                             trk_error *err)
{
    (void)memory;
    TRK_TRY(trk_spool_open(((trk_draft *)input)->spool, index, out, err));
    return trk_stream_wrap(out, end_with_damage, input, err);
}

static void draft_release(trk_input *input)
{
    trk_draft *draft = (trk_draft *)input;

    trk_record_free(&draft->record);
    trk_catalog_free(&draft->catalog);
    trk_spool_free(draft->spool);
    trk_batch_free(&draft->batch);
    free(draft->latest);
    trk_defs_free(input->defs);
}

trk_status trk_draft_new(trk_context *ctx, trk_draft **out, trk_error *err)
{
    static const trk_input_ops ops = { .open = draft_open, .release = draft_release };
    trk_draft *draft = trk_input_new(sizeof *draft, &ops, ctx);

    if (!draft)
        return trk_fail_memory(err);
    draft->catalog.defs = draft->catalog.draft = draft->input.defs = trk_defs_new();
    draft->record = (trk_record){ .catalog = &draft->catalog, .home = TRK_IN_WRITER };
    trk_record_view_blank(&draft->record, &trk_clock_schema);
    draft->batch.limit = BATCH_EVENTS;
    draft->first = UINT64_MAX;

    trk_status st = draft->input.defs ? trk_spool_new(1, &draft->spool, err) : trk_fail_memory(err);
    if (st == TRK_OK)
        *out = draft;
    else
        trk_input_close(&draft->input);
    return st;
}

static trk_status add_clock(trk_draft *draft, const uint64_t *words, trk_error *err)
{
    trk_clock *clock = &draft->input.defs->clock;

    if (words[TRK_CLOCK_RESOLUTION] == 0 || words[TRK_CLOCK_RESOLUTION] > TRK_MAX_RESOLUTION)
        return trk_fail(err, TRK_E_USAGE, "clock: resolution: expected 1 to 10^19 ticks a second");
    clock->resolution = words[TRK_CLOCK_RESOLUTION];
    clock->start = words[TRK_CLOCK_OFFSET];
    clock->date = words[TRK_CLOCK_DATE];
    return TRK_OK;
}

static trk_status claim_id(trk_draft *draft, const trk_schema *schema, uint64_t id, trk_error *err)
{
    trk_map *taken = &draft->catalog.ids.index_of[schema->table];

    if (id == TRK_UNDEFINED)
        return trk_fail(err, TRK_E_USAGE, "%s: id: this cannot be undefined", schema->name);
    if (trk_map_find(taken, id))
        return trk_fail(err, TRK_E_USAGE, "%s: id: %" PRIu64 " is taken", schema->name, id);
    draft->next_ids[schema->table] = TRK_MAX(draft->next_ids[schema->table], id + 1);
    return trk_map_put(taken, id, 0) ? TRK_OK : trk_fail_memory(err);
}

static trk_status add_definition(trk_draft *draft, trk_error *err)
{
    const trk_record_view *view = &draft->record.view;

    if (view->schema == &trk_clock_schema)
        return add_clock(draft, view->payload.fields, err);
    if (trk_schema_has_id(view->schema))
        TRK_TRY(claim_id(draft, view->schema, draft->record.id, err));
    trk_defs_add(draft->input.defs, (trk_def_kind)(view->schema - trk_def_schema), draft->record.id,
                 view->payload.fields, view->payload.field_words);
    return draft->input.defs->failed ? trk_fail_memory(err) : TRK_OK;
}

static trk_status spool_batch(trk_draft *draft, trk_error *err)
{
    TRK_TRY(trk_spool_append(draft->spool, 0, &draft->batch, err));
    trk_batch_clear(&draft->batch);
    return TRK_OK;
}

static trk_status add_event(trk_draft *draft, trk_error *err)
{
    const trk_record_view *view = &draft->record.view;

    draft->input.unordered |= view->time < draft->last;
    draft->first = TRK_MIN(draft->first, view->time);
    draft->last = draft->latest[view->location] = view->time;
    trk_batch_add(&draft->batch, view->time, view->location,
                  (trk_event_kind)(view->schema - trk_event_schema), view->payload);
    return trk_batch_full(&draft->batch) ? spool_batch(draft, err) : TRK_OK;
}

static trk_status add_pending(trk_draft *draft, trk_error *err)
{
    if (!draft->pending)
        return trk_catalog_check(&draft->catalog, err);
    draft->pending = false;
    TRK_TRY(trk_record_complete(&draft->record, err));
    return draft->record.view.schema->classes ? add_event(draft, err) : add_definition(draft, err);
}

trk_status trk_draft_settle(trk_draft *draft, trk_error *err)
{
    trk_status st = add_pending(draft, err);

    draft->record.home = TRK_IN_PAST;
    if (st != TRK_OK)
        trk_catalog_keep(&draft->catalog, err);
    return st;
}

static void start_record(trk_draft *draft, const trk_schema *schema)
{
    if (schema == &trk_clock_schema)
        trk_record_view_clock(&draft->record);
    else
        trk_record_view_blank(&draft->record, schema);
    draft->record.home = TRK_IN_WRITER;
    draft->pending = true;
}

static trk_status start_definition(trk_draft *draft, const char *kind, trk_error *err)
{
    const trk_schema *schema;

    TRK_TRY(trk_draft_settle(draft, err));
    TRK_TRY(trk_find_kind(kind, false, &schema, err));
    if (draft->catalog.linked)
        return trk_fail(err, TRK_E_USAGE, "%s: a definition has to come before the first event",
                        kind);
    start_record(draft, schema);
    draft->record.id = draft->next_ids[schema->table];
    return TRK_OK;
}

void trk_draft_define(trk_draft *draft, const char *kind, const char *name)
{
    trk_error err;

    if (start_definition(draft, kind, &err) != TRK_OK)
        trk_catalog_keep(&draft->catalog, &err);
    else if (name)
        trk_record_set_text(&draft->record, "name", name);
}

static trk_status end_definitions(trk_draft *draft, trk_error *err)
{
    if (draft->catalog.linked)
        return TRK_OK;
    TRK_TRY(trk_catalog_link(&draft->catalog, err));
    /* Events add strings, so the last seal comes later. This one finds too many locations. */
    TRK_TRY(trk_defs_seal(draft->input.defs, err));
    draft->latest = trk_zeroed(trk_defs_count(draft->input.defs, TRK_LOCATIONS), sizeof(uint64_t));
    return draft->latest ? TRK_OK : trk_fail_memory(err);
}

static trk_status start_event(trk_draft *draft, const char *kind, uint64_t time, uint64_t id,
                              trk_error *err)
{
    const trk_schema *schema;

    TRK_TRY(trk_draft_settle(draft, err));
    TRK_TRY(trk_find_kind(kind, true, &schema, err));
    TRK_TRY(end_definitions(draft, err));

    uint32_t location = trk_find_location(draft->input.defs, id);
    if (location == TRK_NONE)
        return trk_fail(err, TRK_E_USAGE, "%s: no location has the id %" PRIu64, kind, id);
    if (time == TRK_UNDEFINED)
        return trk_fail(err, TRK_E_USAGE, "%s: the time cannot be undefined", kind);
    if (time < draft->latest[location])
        return trk_fail(err, TRK_E_USAGE,
                        "%s: the time of location %" PRIu64 " goes backwards, from %" PRIu64
                        " to %" PRIu64,
                        kind, id, draft->latest[location], time);
    start_record(draft, schema);
    draft->record.view.time = time;
    draft->record.view.location = location;
    return TRK_OK;
}

void trk_draft_event(trk_draft *draft, const char *kind, uint64_t time, uint64_t location)
{
    trk_error err;

    if (start_event(draft, kind, time, location, &err) != TRK_OK)
        trk_catalog_keep(&draft->catalog, &err);
}

trk_status trk_draft_seal(trk_draft *draft, trk_error *err)
{
    trk_defs *defs = draft->input.defs;

    TRK_TRY(end_definitions(draft, err));
    if (trk_defs_count(defs, TRK_LOCATIONS) == 0)
        return trk_fail(err, TRK_E_EMPTY, "a trace needs a location, and none is defined");
    TRK_TRY(spool_batch(draft, err));
    trk_clock_settle(&defs->clock, draft->first);
    TRK_TRY(trk_defs_seal(defs, err));
    return trk_input_set_one_stream(&draft->input, err);
}
