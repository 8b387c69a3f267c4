#include "lib/api/writer.h"

#include <inttypes.h>

enum { BATCH_EVENTS = 4096 };

static trk_status end_with_damage(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    const trk_writer *writer = stream->self;
    trk_status st = trk_stream_next(stream->source, batch, err);

    return st == TRK_END ? trk_error_repeat(&writer->damage, st, err) : st;
}

static trk_status open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                              trk_error *err)
{
    trk_writer *writer = (trk_writer *)input;

    (void)index, (void)memory;
    TRK_TRY(trk_spool_open(&writer->spool, writer->run, out, err));
    return trk_stream_wrap(out, end_with_damage, input, err);
}

static void writer_release(trk_input *input)
{
    trk_writer *writer = (trk_writer *)input;

    trk_record_free(&writer->record);
    trk_catalog_free(&writer->catalog);
    trk_scratch_free(&writer->spool);
    trk_batch_free(&writer->batch);
    free(writer->latest);
}

trk_writer *trk_writer_new(trk_context *ctx, trk_input **out)
{
    static const trk_input_ops ops = { .open = open_events, .release = writer_release };
    trk_writer *writer = trk_input_new_reader(sizeof *writer, &ops, ctx, out);

    if (!writer)
        return NULL;
    writer->catalog.defs = writer->catalog.draft = writer->input.defs;
    writer->record =
        (trk_record){ &writer->catalog, TRK_IN_WRITER, .view.schema = &trk_clock_schema };
    writer->batch.limit = BATCH_EVENTS;
    writer->first = UINT64_MAX;
    return writer;
}

trk_status trk_writer_open(const char *path, const trk_config *config, trk_writer **out,
                           trk_error *err)
{
    trk_driver *d = trk_driver_new(config, path, true, err);
    trk_input *input = NULL;

    *out = d ? trk_writer_new(&d->ctx, &input) : NULL;
    if (!*out) {
        trk_input_close(input);
        trk_driver_delete(d);
        return d ? trk_fail_memory(err) : TRK_ERROR;
    }
    (*out)->driver = d;
    trk_pipeline_start(&d->pipeline, input, "the trace");
    return TRK_OK;
}

void trk_writer_close(trk_writer *writer)
{
    if (writer)
        trk_driver_delete(writer->driver);
}

static trk_status add_clock(trk_writer *writer, const uint64_t *words, trk_error *err)
{
    trk_clock *clock = &writer->input.defs->clock;

    if (words[TRK_CLOCK_RESOLUTION] == 0 || words[TRK_CLOCK_RESOLUTION] > TRK_MAX_RESOLUTION)
        return trk_fail(err, TRK_E_USAGE, "clock: resolution: expected 1 to 10^19 ticks a second");
    clock->resolution = words[TRK_CLOCK_RESOLUTION];
    clock->start = words[TRK_CLOCK_OFFSET];
    clock->date = words[TRK_CLOCK_DATE];
    return TRK_OK;
}

static trk_status claim_id(trk_writer *writer, const trk_schema *schema, uint64_t id,
                           trk_error *err)
{
    trk_map *taken = &writer->catalog.ids.index_of[schema->table];

    if (id == TRK_UNDEFINED)
        return trk_fail(err, TRK_E_USAGE, "%s: id: this cannot be undefined", schema->name);
    if (trk_map_find(taken, id))
        return trk_fail(err, TRK_E_USAGE, "%s: id: %" PRIu64 " is taken", schema->name, id);
    writer->next_ids[schema->table] = TRK_MAX(writer->next_ids[schema->table], id + 1);
    return trk_map_put(taken, id, 0) ? TRK_OK : trk_fail_memory(err);
}

static trk_status add_definition(trk_writer *writer, trk_error *err)
{
    const trk_record_view *view = &writer->record.view;

    if (view->schema == &trk_clock_schema)
        return add_clock(writer, view->payload.fields, err);
    if (trk_schema_has_id(view->schema))
        TRK_TRY(claim_id(writer, view->schema, writer->record.id, err));
    trk_defs_add(writer->input.defs, (trk_def_kind)(view->schema - trk_def_schema),
                 writer->record.id, view->payload.fields, view->payload.field_words);
    return writer->input.defs->failed ? trk_fail_memory(err) : TRK_OK;
}

static trk_status spool_batch(trk_writer *writer, trk_error *err)
{
    TRK_TRY(trk_spool_append(&writer->spool, &writer->run, &writer->batch, err));
    trk_batch_clear(&writer->batch);
    return TRK_OK;
}

static trk_status add_event(trk_writer *writer, trk_error *err)
{
    const trk_record_view *view = &writer->record.view;

    writer->input.unordered |= view->time < writer->last;
    writer->first = TRK_MIN(writer->first, view->time);
    writer->last = writer->latest[view->location] = view->time;
    trk_batch_add(&writer->batch, view->time, view->location,
                  (trk_event_kind)(view->schema - trk_event_schema), view->payload);
    return trk_batch_full(&writer->batch) ? spool_batch(writer, err) : TRK_OK;
}

static trk_status add_pending(trk_writer *writer, trk_error *err)
{
    if (!writer->pending)
        return trk_error_repeat(&writer->catalog.mistake, TRK_OK, err);
    writer->pending = false;
    TRK_TRY(trk_record_complete(&writer->record, err));
    return writer->record.view.schema->classes ? add_event(writer, err)
                                               : add_definition(writer, err);
}

trk_status trk_writer_check(trk_writer *writer, trk_error *err)
{
    if (!writer)
        return trk_fail(err, TRK_E_USAGE, "the writer is not open");

    trk_status st = add_pending(writer, err);
    writer->record.home = TRK_WRITTEN;
    if (st != TRK_OK)
        trk_error_keep(&writer->catalog.mistake, err);
    return st;
}

static void start_record(trk_writer *writer, const trk_schema *schema)
{
    static const uint64_t zeros[2 * TRK_MAX_FIELDS];
    trk_record_view view = {
        schema, { zeros, trk_schema_fixed_words(schema), NULL, 0 }, 0, TRK_NONE, 0
    };

    if (schema == &trk_clock_schema)
        view = trk_view_of_clock(writer->input.defs, writer->record.own_words);
    trk_record_show(&writer->record, view);
    writer->record.home = TRK_IN_WRITER;
    writer->pending = true;
}

static trk_status start_definition(trk_writer *writer, const char *kind, trk_error *err)
{
    const trk_schema *schema;

    TRK_TRY(trk_writer_check(writer, err));
    TRK_TRY(trk_find_kind(kind, false, &schema, err));
    if (writer->catalog.linked)
        return trk_fail(err, TRK_E_USAGE, "%s: a definition has to come before the first event",
                        kind);
    start_record(writer, schema);
    writer->record.id = writer->next_ids[schema->table];
    return TRK_OK;
}

trk_record *trk_writer_define(trk_writer *writer, const char *kind, const char *name)
{
    trk_error err;

    if (!writer)
        return NULL;
    if (start_definition(writer, kind, &err) != TRK_OK)
        trk_error_keep(&writer->catalog.mistake, &err);
    else if (name)
        trk_record_set_text(&writer->record, "name", name);
    return &writer->record;
}

static trk_status end_definitions(trk_writer *writer, trk_error *err)
{
    if (writer->catalog.linked)
        return TRK_OK;
    TRK_TRY(trk_catalog_link(&writer->catalog, err));
    /* Events add strings, so the last seal comes later. This one finds too many locations. */
    TRK_TRY(trk_defs_seal(writer->input.defs, err));
    writer->latest =
        trk_zeroed(trk_defs_count(writer->input.defs, TRK_LOCATIONS), sizeof(uint64_t));
    return writer->latest ? TRK_OK : trk_fail_memory(err);
}

static trk_status start_event(trk_writer *writer, const char *kind, uint64_t time, uint64_t id,
                              trk_error *err)
{
    const trk_schema *schema;

    TRK_TRY(trk_writer_check(writer, err));
    TRK_TRY(trk_find_kind(kind, true, &schema, err));
    TRK_TRY(end_definitions(writer, err));

    uint32_t location = trk_find_location(writer->input.defs, id);
    if (location == TRK_NONE)
        return trk_fail(err, TRK_E_USAGE, "%s: no location has the id %" PRIu64, kind, id);
    if (time == TRK_UNDEFINED)
        return trk_fail(err, TRK_E_USAGE, "%s: the time cannot be undefined", kind);
    if (time < writer->latest[location])
        return trk_fail(err, TRK_E_USAGE,
                        "%s: the time of location %" PRIu64 " goes backwards, from %" PRIu64
                        " to %" PRIu64,
                        kind, id, writer->latest[location], time);
    start_record(writer, schema);
    writer->record.view.time = time;
    writer->record.view.location = location;
    return TRK_OK;
}

trk_record *trk_writer_event(trk_writer *writer, const char *kind, uint64_t time, uint64_t location)
{
    trk_error err;

    if (!writer)
        return NULL;
    if (start_event(writer, kind, time, location, &err) != TRK_OK)
        trk_error_keep(&writer->catalog.mistake, &err);
    return &writer->record;
}

trk_status trk_writer_seal(trk_writer *writer, trk_error *err)
{
    trk_defs *defs = writer->input.defs;

    TRK_TRY(end_definitions(writer, err));
    if (trk_defs_count(defs, TRK_LOCATIONS) == 0)
        return trk_fail(err, TRK_E_EMPTY, "a trace needs a location, and none is defined");
    TRK_TRY(spool_batch(writer, err));
    trk_clock_settle(&defs->clock, writer->first);
    TRK_TRY(trk_defs_seal(defs, err));
    return trk_input_set_one_stream(&writer->input, err);
}

static trk_status write_trace(trk_writer *writer, trk_error *err)
{
    TRK_TRY(trk_writer_check(writer, err));
    TRK_TRY(trk_writer_seal(writer, err));
    return trk_driver_write(writer->driver, err);
}

trk_status trk_writer_finish(trk_writer *writer, trk_error *err)
{
    static const trk_error finished = { TRK_E_USAGE, "the trace is finished already" };

    if (!writer)
        return trk_writer_check(writer, err);
    if (!writer->driver)
        return trk_fail(err, TRK_E_USAGE, "the library finishes the writer that a format is given");

    locale_t before = trk_enter_c_locale();
    trk_status st = trk_driver_conclude(writer->driver, write_trace(writer, err), err);
    trk_error_keep(&writer->catalog.mistake, st == TRK_OK ? &finished : err);
    trk_target_close(&writer->driver->target);
    trk_leave_locale(before);
    return st;
}
