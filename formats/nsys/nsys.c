/* The format's entry, and the steps of reading a file. */
#include "formats/nsys/reader.h"
#include "lib/open/format.h"

/* The names of the tables need not be near the start, so `read` refuses other databases. */
static int nsys_probe(const char *path, const uint8_t *head, size_t len)
{
    (void)path;
    return len >= sizeof NSYS_MAGIC && memcmp(head, NSYS_MAGIC, sizeof NSYS_MAGIC) == 0
               ? TRK_PROBE_SURE
               : TRK_PROBE_NO;
}

#if TRK_WITH_SQLITE

/* Ticks are the file's own times, unless some of those are negative. */
static void set_clock(nsys_reader *r)
{
    trk_clock *clock = &r->input.defs->clock;
    uint64_t first = r->first > r->last ? NSYS_TIME_ZERO : r->first;
    trk_i128 date = (trk_i128)r->epoch + first - NSYS_TIME_ZERO;

    r->base = TRK_MIN(first, NSYS_TIME_ZERO);
    clock->start = first - r->base;
    clock->settled = true;
    if (r->epoch > 0 && date >= 0)
        clock->date = (uint64_t)date;
}

/* Frees what only the reading of the tables needs. */
static void finish_tables(nsys_reader *r)
{
    trk_nsys_close(r->db);
    r->db = NULL;
    trk_intern_free(&r->region_keys);
    trk_intern_free(&r->attribute_names);
    trk_map_free(&r->regions);
    trk_map_free(&r->mpi_domains);
    trk_spill_map_free(&r->subject_of);
    trk_pool_free(&r->subjects);
}

static void nsys_release(trk_input *input)
{
    nsys_reader *r = (nsys_reader *)input;

    if (r->db)
        finish_tables(r);
    trk_vec_free(&r->build.list);
    trk_sorter_free(&r->records);
    trk_intern_free(&r->track_keys);
    trk_intern_free(&r->process_keys);
    trk_vec_free(&r->tracks);
    trk_vec_free(&r->processes);
    trk_arena_free(&r->names);
    trk_buf_free(&r->text);
}

static trk_status nsys_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                            trk_error *err)
{
    static const trk_input_ops ops = { trk_nsys_open_events, nsys_release, NULL };
    nsys_reader *r = trk_input_new_reader(sizeof *r, &ops, ctx, out);

    if (!r || !(r->file = trk_arena_string(&r->names, source->file.name)))
        return trk_fail_memory(err);
    r->input.unordered = true;
    r->build.defs = r->input.defs;
    r->records = trk_sorter_new(ctx, trk_nsys_record_tie);
    r->first = UINT64_MAX;
    r->spill.room = ctx->memory / 8;
    r->subject_of = TRK_SPILL_MAP(&r->spill);
    r->subjects = TRK_POOL(&r->spill, nsys_subject);
    TRK_TRY(trk_nsys_open(ctx, path, source, &r->db, err));
    TRK_TRY(trk_nsys_read_events(r, err));
    TRK_TRY(trk_nsys_read_names(r, err));
    TRK_TRY(trk_nsys_lose_other_tables(r->db, err));
    finish_tables(r);
    set_clock(r);
    TRK_TRY(trk_nsys_count_levels(r, err));
    TRK_TRY(trk_nsys_define_locations(r, err));
    TRK_TRY(trk_defs_seal(r->input.defs, err));
    trk_lose(ctx, r->backward, "negative durations, which became 0");
    trk_lose(ctx, r->unknown_nvtx, "NVTX events of other types than marks and ranges");
    trk_lose(ctx, r->mpi_unclear ? r->mpi_rows : 0,
             "messages and collectives whose partners are not certain; their calls stay");
    return trk_input_set_one_stream(&r->input, err);
}

#else

static trk_status nsys_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                            trk_error *err)
{
    (void)ctx, (void)path, (void)out;
    return trk_fail(err, TRK_E_UNSUPPORTED,
                    "%s: this build cannot read SQLite files; install libsqlite3 and build again",
                    source->file.name);
}

#endif

const trk_format trk_format_nsys = {
    .name = "nsys",
    .summary = "the SQLite export of NVIDIA Nsight Systems",
    .probe = nsys_probe,
    .read = nsys_read,
};
