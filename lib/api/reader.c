#include "lib/api/reader.h"

#include "lib/pipeline/plan.h"

enum { BATCH_EVENTS = 4096 };

void trk_reader_start(trk_reader *reader, trk_pipeline *pipeline)
{
    reader->pipeline = pipeline;
    reader->batch.limit = BATCH_EVENTS;
    reader->event.catalog = reader->definition.catalog = &reader->catalog;
    reader->catalog.defs = pipeline->input->defs;
}

void trk_reader_stop(trk_reader *reader)
{
    trk_stream_close(reader->stream);
    trk_batch_free(&reader->batch);
    trk_record_free(&reader->event);
    trk_record_free(&reader->definition);
    trk_catalog_free(&reader->catalog);
}

trk_status trk_reader_open(const char *path, const trk_config *config, trk_reader **out,
                           trk_error *err)
{
    trk_driver *d = trk_driver_new(config, path, false, err);

    if (!(*out = d ? calloc(1, sizeof **out) : NULL)) {
        trk_driver_delete(d);
        return d ? trk_fail_memory(err) : TRK_ERROR;
    }
    (*out)->driver = d;
    trk_reader_start(*out, &d->pipeline);
    return TRK_OK;
}

void trk_reader_close(trk_reader *reader)
{
    if (!reader || !reader->driver)
        return;
    trk_reader_stop(reader);
    trk_driver_delete(reader->driver);
    free(reader);
}

static trk_status open_stream(trk_reader *reader, trk_error *err)
{
    trk_pipeline *pipeline = reader->pipeline;

    TRK_TRY(trk_pipeline_arrange(pipeline, TRK_BY_TIME, err));
    trk_plan_begin_pass(pipeline);
    return pipeline->input->ops->open(pipeline->input, 0, pipeline->ctx->memory / 2,
                                      &reader->stream, err);
}

static trk_status next_batch(trk_reader *reader, trk_error *err)
{
    if (!reader->stream)
        TRK_TRY(open_stream(reader, err));

    trk_status st = trk_stream_next(reader->stream, &reader->batch, err);
    if (st != TRK_END)
        return st;
    /* Stages add up what they have seen as their lanes close. */
    trk_stream_close(reader->stream);
    reader->stream = NULL;
    reader->ended = true;
    TRK_TRY(trk_plan_conclude(reader->pipeline, err));
    return TRK_END;
}

static trk_status refill(trk_reader *reader, trk_error *err)
{
    locale_t before = trk_enter_c_locale();
    trk_status st = next_batch(reader, err);

    reader->next = 0;
    if (st != TRK_OK && reader->driver)
        trk_driver_conclude(reader->driver, st, err);
    if (st == TRK_ERROR)
        trk_error_keep(&reader->catalog.mistake, err);
    trk_leave_locale(before);
    return st;
}

trk_status trk_reader_next(trk_reader *reader, const trk_record **event, trk_error *err)
{
    trk_status st = TRK_OK;

    *event = NULL;
    if (!reader)
        return trk_fail(err, TRK_E_USAGE, "the reader is not open");
    TRK_TRY(trk_error_repeat(&reader->catalog.mistake, TRK_OK, err));
    if (reader->next >= reader->batch.count)
        st = reader->ended ? TRK_END : refill(reader, err);
    if (st != TRK_OK)
        return st;
    trk_record_show_event(&reader->event, &reader->batch, &reader->batch.events[reader->next++]);
    *event = &reader->event;
    return TRK_OK;
}

/* A position is a table << 32 and an index. The clock stands in the place of the strings. */
const trk_record *trk_reader_definition(trk_reader *reader, const char *kind, uint64_t *position)
{
    const trk_schema *wanted = NULL;
    trk_error err;

    if (!reader)
        return NULL;
    if (kind && trk_find_kind(kind, false, &wanted, &err) != TRK_OK) {
        trk_error_keep(&reader->catalog.mistake, &err);
        return NULL;
    }

    const trk_defs *defs = reader->catalog.defs;
    trk_record *record = &reader->definition;
    if (*position == 0 && (!wanted || wanted == &trk_clock_schema)) {
        ++*position;
        trk_record_show(record, trk_view_of_clock(defs, record->own_words));
        return record;
    }
    for (uint64_t table; (table = *position >> 32) < TRK_TABLE_COUNT;) {
        const trk_def_vec *entries = &defs->tables[table];
        uint32_t index = (uint32_t)(*position)++;
        if (index >= entries->count) {
            *position = (table + 1) << 32;
        } else if (!wanted || wanted == &trk_def_schema[entries->items[index].kind]) {
            trk_record_show(record, trk_view_of_definition(defs, (trk_table)table, index));
            return record;
        }
    }
    return NULL;
}
