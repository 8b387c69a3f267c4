/* The public interface, on top of the pipeline. */
#include "lib/tracekit.h"

#include "lib/pipeline/format.h"

struct trk_reader {
    trk_context ctx;
    trk_pipeline pipeline;
    trk_stream *stream;
    trk_batch batch;
    size_t next;
    trk_error failure; /* which every later call repeats */
};

const char *trk_version(void)
{
    return TRK_VERSION;
}

trk_status trk_convert(const char *input, const char *output, const char *format, trk_error *err)
{
    trk_context ctx;
    trk_pipeline pipeline;
    trk_target target = { 0 };

    trk_context_init(&ctx);
    trk_status st = trk_pipeline_open(&pipeline, &ctx, input, NULL, err);
    if (st == TRK_OK)
        st = trk_target_open(&target, &ctx, output, format, pipeline.path, err);
    if (st == TRK_OK)
        st = trk_target_write(&target, &pipeline, err);
    if (st == TRK_ERROR)
        trk_context_show_paths(&ctx, err);
    trk_target_close(&target);
    trk_pipeline_close(&pipeline);
    trk_context_free(&ctx);
    return st;
}

static trk_status open_stream(trk_reader *r, const char *path, trk_error *err)
{
    TRK_TRY(trk_pipeline_open(&r->pipeline, &r->ctx, path, NULL, err));
    TRK_TRY(trk_pipeline_settle_start(&r->pipeline, err));
    TRK_TRY(trk_pipeline_arrange(&r->pipeline, TRK_BY_TIME, err));
    return r->pipeline.input->ops->open(r->pipeline.input, 0, r->ctx.memory / 2, &r->stream, err);
}

trk_status trk_reader_open(const char *path, trk_reader **out, trk_error *err)
{
    trk_reader *r = calloc(1, sizeof *r);

    *out = NULL;
    if (!r)
        return trk_fail_memory(err);
    trk_context_init(&r->ctx);
    r->batch.limit = 4096;
    if (open_stream(r, path, err) != TRK_OK) {
        trk_context_show_paths(&r->ctx, err);
        trk_reader_close(r);
        return TRK_ERROR;
    }
    *out = r;
    return TRK_OK;
}

trk_status trk_reader_next(trk_reader *r, const trk_event **ev, trk_error *err)
{
    if (r->failure.code == TRK_E_NONE && r->next >= r->batch.count) {
        r->next = 0;
        trk_status st = trk_stream_next(r->stream, &r->batch, err);
        if (st == TRK_END)
            return TRK_END;
        if (st == TRK_ERROR)
            r->failure = *err;
    }
    if (r->failure.code != TRK_E_NONE) {
        *err = r->failure;
        trk_context_show_paths(&r->ctx, err);
        return TRK_ERROR;
    }
    *ev = &r->batch.events[r->next++];
    return TRK_OK;
}

void trk_reader_close(trk_reader *r)
{
    if (!r)
        return;
    trk_stream_close(r->stream);
    trk_batch_free(&r->batch);
    trk_pipeline_close(&r->pipeline);
    trk_context_free(&r->ctx);
    free(r);
}

uint64_t trk_reader_resolution(const trk_reader *r)
{
    return r->pipeline.input->defs->clock.resolution;
}

uint64_t trk_reader_start(const trk_reader *r)
{
    return r->pipeline.input->defs->clock.start;
}

uint64_t trk_reader_time(const trk_reader *r, const trk_event *ev)
{
    (void)r;
    return ev->time;
}

uint64_t trk_reader_location(const trk_reader *r, const trk_event *ev)
{
    return trk_location_id(r->pipeline.input->defs, trk_location(ev));
}

const char *trk_reader_kind(const trk_reader *r, const trk_event *ev)
{
    (void)r;
    return trk_event_schema[trk_kind(ev)].name;
}

/* The field of that name, if the event has it once and in one word, with its value. */
static const trk_field *find_field(const trk_reader *r, const trk_event *ev, const char *name,
                                   uint64_t *value)
{
    trk_walk walk = trk_schema_field(&trk_event_schema[trk_kind(ev)], name);
    uint64_t region;

    if (!walk.field || walk.field->flags & TRK_REPEATS)
        return NULL;
    *value = trk_event_payload(&r->batch, ev, &region).fields[walk.at];
    return walk.field;
}

bool trk_reader_number(const trk_reader *r, const trk_event *ev, const char *field, uint64_t *value)
{
    uint64_t word;
    const trk_field *found = find_field(r, ev, field, &word);

    if (!found || found->type == TRK_F_REF)
        return false;
    *value = word;
    return true;
}

const char *trk_reader_name(const trk_reader *r, const trk_event *ev, const char *field)
{
    uint64_t ref;
    const trk_field *found = find_field(r, ev, field, &ref);

    if (!found || found->type != TRK_F_REF)
        return NULL;
    return trk_defs_name(r->pipeline.input->defs, (trk_table)found->of, ref);
}
