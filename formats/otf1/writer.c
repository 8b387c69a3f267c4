#include "formats/otf1/writer.h"

#include <inttypes.h>

#include "lib/model/counters.h"
#include "lib/model/ranks.h"
#include "lib/model/timeline.h"

static void find_carriers(otf1_writer *w)
{
    for (uint32_t i = 0; i < trk_defs_count(w->defs, TRK_ATTRIBUTES); i++) {
        const char *name = trk_name_or_empty(w->defs, TRK_ATTRIBUTES, i);
        for (otf1_slot slot = 0; slot < OTF1_CARRIED_COUNT; slot++)
            if (strcmp(name, trk_otf1_carriers[slot].name) == 0)
                w->slot_of[i] = slot;
    }
    w->record_parameter = trk_find_named(w->defs, TRK_PARAMETERS, OTF1_RECORD_PARAMETER);
    w->comment_parameter = trk_find_named(w->defs, TRK_PARAMETERS, OTF1_COMMENT_PARAMETER);
    w->no_group = trk_find_named(w->defs, TRK_COMMS, OTF1_NO_GROUP);
}

static void keep_op(otf1_writer *w, const otf1_record *op)
{
    char *name = strndup(op->strings[OTF1_NAME].at, op->strings[OTF1_NAME].len);

    if (name)
        otf1_claim_op(w->op_ids, op->at[OTF1_ID], trk_otf1_op(name, op->at[OTF1_TYPE]));
    w->ops.failed |= !name;
    free(name);
    trk_otf1_format(&w->ops, op);
}

/* Takes over the definitions that the reader has kept, and finds ids for all others. */
static void number_ops(otf1_writer *w)
{
    const char *kept = trk_trace_property(w->defs, OTF1_OPS_PROPERTY);
    char *text = trk_strf("%s\n%*s", kept ? kept : "", TRK_SOURCE_PADDING, "");
    otf1_lines lines = { .source.file.name = text };
    otf1_record op;
    trk_error ignored;

    w->ops.failed = !text;
    w->first_new_op = 1;
    for (const char *line = text; line && strchr(line, '\n'); line = strchr(line, '\n') + 1) {
        if (trk_otf1_parse(&lines, line, &op, &ignored) != TRK_OK || op.kind != OTF1_DEF_COLLECTIVE)
            continue;
        keep_op(w, &op);
        if (op.at[OTF1_ID] < UINT32_MAX - OTF1_OP_COUNT)
            w->first_new_op = TRK_MAX(w->first_new_op, (uint32_t)op.at[OTF1_ID] + 1);
    }
    trk_vec_free(&lines.list);
    free(text);
}

static uint64_t vampirtrace_id(const trk_defs *defs, uint32_t location)
{
    const trk_ranks *ranks = defs->ranks;

    return ((uint64_t)ranks->thread_of[location] << 20) +
           ranks->processes[ranks->process_of[location]].rank + 1;
}

/* Gives each process its id by a rule. False if one is out of range or taken. */
static bool try_ids(otf1_writer *w, uint64_t (*rule)(const trk_defs *, uint32_t), bool *failed)
{
    trk_map taken = { 0 };
    bool fit = true;

    for (uint32_t i = 0; fit && i < trk_defs_count(w->defs, TRK_LOCATIONS); i++) {
        uint64_t id = rule(w->defs, i);
        fit = id > 0 && id < OTF1_FIRST_COMM && !trk_map_find(&taken, id);
        *failed |= !trk_map_put(&taken, id, 0);
        w->process_ids[i] = (uint32_t)id;
    }
    trk_map_free(&taken);
    return fit;
}

static trk_status prepare(otf1_writer *w, trk_error *err)
{
    const trk_def *trace = trk_find_detail(w->defs, TRK_DEF_TRACE);
    uint32_t locations = trk_defs_count(w->defs, TRK_LOCATIONS);
    bool failed = false;

    if (locations == 0)
        return trk_fail(err, TRK_E_UNSUPPORTED, "%s: an otf1 trace needs at least one location",
                        w->out->path);
    w->process_ids = trk_zeroed(locations, sizeof *w->process_ids);
    w->slot_of = trk_nones(trk_defs_count(w->defs, TRK_ATTRIBUTES));
    w->occurrences = trk_joinable_classes(w->defs);
    if (!w->process_ids || !w->slot_of || !w->occurrences)
        return trk_fail_memory(err);

    w->from_otf1 = trk_trace_property(w->defs, OTF1_VERSION_PROPERTY) != NULL;
    w->bare_leaves =
        trace && otf1_is_vampirtrace(trk_defs_text(w->defs, trace->words[TRK_TRACE_CREATOR]));
    find_carriers(w);
    number_ops(w);
    if (!(w->from_otf1 && try_ids(w, trk_location_id, &failed)) &&
        !try_ids(w, vampirtrace_id, &failed))
        for (uint32_t i = 0; i < locations; i++)
            w->process_ids[i] = i + 1;
    return failed || w->ops.failed ? trk_fail_memory(err) : TRK_OK;
}

trk_status trk_otf1_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    bool compress = trk_settings_get(&pipeline->ctx->settings, "compress");

    if (compress && out->request.level > trk_otf1_codec.highest_level)
        return trk_fail(err, TRK_E_USAGE, "--level '%d': expected a number from 1 to %d",
                        out->request.level, trk_otf1_codec.highest_level);
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));

    otf1_writer w = { pipeline->ctx, pipeline->input->defs, out, compress,
                      .input = pipeline->input };
    trk_status st = prepare(&w, err);
    if (st == TRK_OK) {
        trk_otf1_report_definitions(&w);
        st = trk_otf1_write_events(&w, pipeline, err);
    }
    free(w.process_ids);
    free(w.usage.uses_self);
    free(w.slot_of);
    free(w.occurrences);
    trk_buf_free(&w.ops);
    return st;
}
