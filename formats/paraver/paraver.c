/* The format's entry, and the steps of reading a trace. */
#include "formats/paraver/reader.h"
#include "lib/base/utf8.h"
#include "lib/open/format.h"

static int paraver_probe(const char *path, const uint8_t *head, size_t len)
{
    size_t at = trk_bom_length(head, len);

    (void)path;
    while (at < len && (head[at] == '\n' || head[at] == '\r' || head[at] == ' '))
        at++;
    return len - at >= strlen(PRV_MAGIC) && memcmp(head + at, PRV_MAGIC, strlen(PRV_MAGIC)) == 0
               ? TRK_PROBE_SURE
               : TRK_PROBE_NO;
}

static void release(trk_input *input)
{
    prv_reader *r = (prv_reader *)input;

    for (size_t i = 0; i < r->threads.count; i++)
        trk_vec_free(&r->threads.items[i].counters);
    for (size_t i = 0; i < r->types.count; i++)
        trk_map_free(&r->types.items[i].refs);
    for (size_t i = 0; i < r->value_labels.count; i++)
        trk_map_free(&r->value_labels.items[i]);
    trk_vec_free(&r->build.list);
    trk_vec_free(&r->applications);
    trk_vec_free(&r->tasks);
    trk_vec_free(&r->threads);
    trk_map_free(&r->thread_of);
    free(r->location_of);
    trk_vec_free(&r->types);
    trk_map_free(&r->type_of);
    trk_intern_free(&r->texts);
    trk_vec_free(&r->value_labels);
    trk_map_free(&r->thread_names);
    trk_map_free(&r->node_names);
    trk_vec_free(&r->comm_lines);
    trk_intern_free(&r->comm_keys);
    trk_vec_free(&r->comms);
    trk_map_free(&r->comm_ranks);
    trk_vec_free(&r->worlds);
    trk_vec_free(&r->fields);
    trk_external_sort_free(&r->records);
    trk_spill_array_free(&r->messages);
    trk_spill_array_free(&r->collectives);
    trk_spill_array_free(&r->teams);
    trk_intern_free(&r->region_names);
    trk_intern_free(&r->team_members);
    trk_vec_free(&r->team_comms);
    trk_vec_free(&r->traits);
}

static void report_loss(const prv_reader *r)
{
    trk_context *ctx = r->input.ctx;

    trk_lose(ctx, r->has_calls ? r->lost.states : 0, "state records, in favour of the calls");
    trk_lose(ctx, r->lost.old_collectives, "collective records of the obsolete kind 4");
    trk_lose(ctx, r->lost.intercomms, "inter-communicators");
    trk_lose(ctx, r->lost.comms, "communicators with a repeated id, or with impossible members");
    trk_lose(ctx, r->lost.counters, "readings of counters beyond the %d of a thread",
             PRV_MOST_COUNTERS);
}

static trk_status paraver_read(trk_context *ctx, const char *path, trk_source *source,
                               trk_input **out, trk_error *err)
{
    static const trk_input_ops ops = { trk_prv_open_events, release, NULL };
    prv_reader *r = trk_input_new_reader(sizeof *r, &ops, ctx, out);

    if (!r || !trk_vec_push(&r->types, (prv_type){ .label = "State", .meaning = PRV_STATE }))
        return trk_fail_memory(err);
    r->file = source->file.name;
    r->build.defs = r->input.defs;
    r->records = trk_external_sort_new(PRV_HEAD, ctx->memory / 4);
    r->spill.room = ctx->memory / 16;
    TRK_TRY(trk_prv_read_header(r, source, err));
    TRK_TRY(trk_prv_read_names(r, path, err));
    TRK_TRY(trk_prv_read_records(r, source, err));
    TRK_TRY(trk_prv_define_system(r, err));
    TRK_TRY(trk_prv_survey(r, err));
    TRK_TRY(trk_defs_seal(r->input.defs, err));
    report_loss(r);
    return trk_input_set_one_stream(&r->input, err);
}

const trk_format trk_format_paraver = {
    .name = "paraver",
    .summary = "Paraver's .prv, with its .pcf and .row, as Extrae writes them",
    .main_file = "*.prv",
    .probe = paraver_probe,
    .read = paraver_read,
};
