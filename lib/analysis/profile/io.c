/* I/O operations by any keys. One thread may complete what another has begun. */
#include <inttypes.h>

#include "lib/analysis/profile/traffic.h"
#include "lib/io/spill.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"

enum { OPERATIONS, BYTES, BYTES_READ, BYTES_WRITTEN, TICKS, SUMS };

static const trk_sum_column columns[SUMS] = {
    { "operations", TRK_COLUMN_UNSIGNED }, { "bytes", TRK_COLUMN_UNSIGNED },
    { "bytes_read", TRK_COLUMN_UNSIGNED }, { "bytes_written", TRK_COLUMN_UNSIGNED },
    { "time_s", TRK_COLUMN_SECONDS },
};

const trk_key trk_io_keys[] = { TRK_KEY_FILE,     TRK_KEY_RANK, TRK_KEY_THREAD, TRK_KEY_MODE,
                                TRK_KEY_PARADIGM, TRK_KEY_SIZE, TRK_KEY_TIME,   TRK_KEY_COUNT };

typedef struct {
    uint64_t nested;
} counts;

typedef struct {
    trk_tally tally;
    uint64_t *rank_of; /* by location */
    counts counts;
} traffic;

typedef struct {
    uint64_t time, mode;
    uint32_t slot;
    bool nested;
} operation;

/* A slot holds the number of the outermost blocking operation that is open on it, or 0. */
typedef struct {
    trk_tally tally;
    trk_spill spill;
    trk_pool operations;
    trk_spill_map open; /* by process << 32 | handle, and matching id */
} lane_state;

static uint32_t name_text(const trk_lane *lane, trk_table table, uint64_t ref)
{
    trk_name_room room;

    return ref == TRK_NONE ? TRK_NONE
                           : trk_tally_text(&((lane_state *)lane->state)->tally,
                                            trk_plain_name(lane->defs, table, ref, &room));
}

static void count_operation(trk_lane *lane, const trk_event *ev, const uint64_t *fields,
                            operation begun)
{
    trk_tally *tally = &((lane_state *)lane->state)->tally;
    uint64_t handle = fields[TRK_IO_END_HANDLE], bytes = fields[TRK_IO_END_BYTES];
    uint64_t file = trk_defs_word(lane->defs, TRK_IO_HANDLES, handle, TRK_HANDLE_FILE);
    uint64_t paradigm = trk_defs_word(lane->defs, TRK_IO_HANDLES, handle, TRK_HANDLE_PARADIGM);
    const char *mode = trk_enum_name(TRK_ENUM_IO_MODE, begun.mode);

    if (begun.nested && !trk_has_key(&tally->keys, TRK_KEY_PARADIGM)) {
        ((counts *)lane->results)->nested++;
        return;
    }

    /* A handle without a file, such as the standard output, goes by its own name. */
    trk_key_values values = {
        { [TRK_KEY_FILE] = file == TRK_NONE ? name_text(lane, TRK_IO_HANDLES, handle)
                                            : name_text(lane, TRK_IO_FILES, file),
          [TRK_KEY_RANK] = (uint32_t)((const traffic *)lane->self)->rank_of[trk_location(ev)],
          [TRK_KEY_THREAD] = lane->defs->ranks->thread_of[trk_location(ev)],
          [TRK_KEY_MODE] = mode ? trk_tally_text(tally, mode) : TRK_NONE,
          [TRK_KEY_PARADIGM] = name_text(lane, TRK_IO_PARADIGMS, paradigm),
          [TRK_KEY_SIZE] = bytes == UINT64_MAX ? TRK_NONE : trk_size_class(bytes),
          [TRK_KEY_TIME] = trk_slice_at(tally, ev->time) }
    };
    uint32_t row = trk_tally_row(tally, &values);
    if (row == TRK_NONE)
        return;

    trk_u128 *sums = trk_tally_sums(tally, row);
    bytes = bytes == UINT64_MAX ? 0 : bytes;
    sums[OPERATIONS]++;
    sums[BYTES] += bytes;
    sums[BYTES_READ] += begun.mode == TRK_IO_MODE_READ ? bytes : 0;
    sums[BYTES_WRITTEN] += begun.mode == TRK_IO_MODE_WRITE ? bytes : 0;
    sums[TICKS] += ev->time - TRK_MIN(begun.time, ev->time);
}

static trk_spill_key key_of(const trk_lane *lane, const trk_event *ev, uint64_t handle,
                            uint64_t match)
{
    uint64_t process = lane->defs->ranks->process_of[trk_location(ev)];

    return (trk_spill_key){ process << 32 | (uint32_t)handle, match };
}

/* Takes an operation out of those that are open. Its mode is undefined if there is none. */
static operation end_operation(const trk_lane *lane, trk_spill_key key)
{
    lane_state *s = lane->state;
    uint32_t number = trk_spill_map_set(&s->open, key, 0), *outermost = lane->slots;

    if (!number)
        return (operation){ .time = UINT64_MAX, .mode = UINT64_MAX };

    operation ended = *(operation *)trk_pool_at(&s->operations, number);
    if (outermost[ended.slot] == number)
        outermost[ended.slot] = 0;
    trk_pool_give(&s->operations, number);
    return ended;
}

static void begin_operation(const trk_lane *lane, const trk_event *ev, const uint64_t *fields)
{
    lane_state *s = lane->state;
    trk_spill_key key = key_of(lane, ev, fields[TRK_IO_BEGIN_HANDLE], fields[TRK_IO_BEGIN_MATCH]);
    uint32_t slot = trk_slot(lane, ev), *outermost = (uint32_t *)lane->slots + slot;

    end_operation(lane, key);

    uint32_t number = trk_pool_take(&s->operations);
    *(operation *)trk_pool_at(&s->operations, number) =
        (operation){ ev->time, fields[TRK_IO_BEGIN_MODE], slot, *outermost != 0 };
    trk_spill_map_set(&s->open, key, number);
    if (!*outermost && !(fields[TRK_IO_BEGIN_FLAGS] & TRK_IO_FLAG_NON_BLOCKING))
        *outermost = number;
}

static trk_status begin_lane(trk_lane *lane)
{
    lane_state *s = lane->state;

    s->tally = trk_tally_like(&((const traffic *)lane->self)->tally);
    s->spill.room = lane->memory;
    s->operations = TRK_POOL(&s->spill, operation);
    s->open = TRK_SPILL_MAP(&s->spill);
    return TRK_OK;
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        trk_event_kind kind = trk_kind(ev);
        if (!(trk_event_schema[kind].classes & TRK_CLASS_IO))
            continue;

        const uint64_t *f = trk_fields(batch, ev);
        if (kind == TRK_EV_IO_OPERATION_BEGIN)
            begin_operation(lane, ev, f);
        else if (kind == TRK_EV_IO_OPERATION_CANCELLED)
            end_operation(lane, key_of(lane, ev, f[TRK_IO_OP_HANDLE], f[TRK_IO_OP_MATCH]));
        else if (kind == TRK_EV_IO_OPERATION_COMPLETE)
            count_operation(
                lane, ev, f,
                end_operation(lane, key_of(lane, ev, f[TRK_IO_END_HANDLE], f[TRK_IO_END_MATCH])));
    }
    return trk_spill_check(&((lane_state *)lane->state)->spill, lane->err);
}

static void end_lane(trk_lane *lane)
{
    lane_state *s = lane->state;

    trk_tally_free(&s->tally);
    trk_pool_free(&s->operations);
    trk_spill_map_free(&s->open);
}

trk_status trk_io_table(trk_pipeline *pipeline, const trk_keys *keys, uint64_t top, trk_rows *table,
                        trk_error *err)
{
    static const trk_reduction reductions[] = { TRK_REDUCE(TRK_SUM, counts, nested), { 0 } };
    static const trk_stage_ops consumer = { .order = TRK_BY_PROCESS,
                                            .lane_size = sizeof(lane_state),
                                            .slot_size = sizeof(uint32_t),
                                            .results = TRK_RESULTS(traffic, counts, reductions),
                                            .begin = begin_lane,
                                            .batch = take_batch,
                                            .gather = trk_gather_tally,
                                            .end = end_lane,
                                            .combine = trk_combine_tally,
                                            .only_for_root = true };
    traffic t = { .rank_of = trk_plain_processes(pipeline->input->defs) };
    trk_status st =
        t.rank_of ? trk_tally_start(&t.tally, pipeline, keys, SUMS, err) : trk_fail_memory(err);

    if (st == TRK_OK)
        st = trk_pipeline_run(pipeline, &consumer, &t, err);
    if (st == TRK_OK)
        trk_tally_table(&t.tally, columns, BYTES, top, table);
    if (t.counts.nested)
        trk_note(pipeline->ctx,
                 "operations inside others are left out, so that their bytes count once; "
                 "--by paradigm lists these %" PRIu64 " too",
                 t.counts.nested);
    trk_tally_free(&t.tally);
    free(t.rank_of);
    return st;
}
