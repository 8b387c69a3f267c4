/* Point-to-point messages by any keys. */
#include "lib/analysis/profile/traffic.h"
#include "lib/match/requests.h"
#include "lib/model/plain.h"

enum { MESSAGES, BYTES, SUMS };

static const trk_sum_column columns[SUMS] = {
    { "messages", TRK_COLUMN_UNSIGNED },
    { "bytes", TRK_COLUMN_UNSIGNED },
};

const trk_key trk_message_keys[] = { TRK_KEY_SENDER, TRK_KEY_RECEIVER, TRK_KEY_COMM, TRK_KEY_TAG,
                                     TRK_KEY_SIZE,   TRK_KEY_TIME,     TRK_KEY_COUNT };

typedef struct {
    trk_tally tally;
    uint64_t *rank_of; /* by location */
    bool *shares_name; /* by communicator */
} traffic;

typedef struct {
    trk_tally tally;
    trk_spill spill;
    trk_requests requests;
    trk_map comm_texts; /* plus 1 */
} lane_state;

static bool *find_shared_names(const trk_defs *defs)
{
    uint32_t count = trk_defs_count(defs, TRK_COMMS);
    uint32_t *first = trk_nones(trk_defs_count(defs, TRK_STRINGS));
    bool *shares = first ? trk_zeroed(count, sizeof *shares) : NULL;

    for (uint32_t comm = 0; shares && comm < count; comm++) {
        const char *name = trk_name_or_empty(defs, TRK_COMMS, comm);
        uint32_t string = *name ? trk_intern_find(&defs->strings, name, strlen(name)) : TRK_NONE;
        if (string != TRK_NONE && first[string] == TRK_NONE)
            first[string] = comm;
        else if (string != TRK_NONE)
            shares[comm] = shares[first[string]] = true;
    }
    free(first);
    return shares;
}

static uint32_t comm_text(const trk_lane *lane, uint32_t comm)
{
    const traffic *whole = lane->self;
    lane_state *s = lane->state;
    uint64_t *known = trk_map_slot_for(&s->comm_texts, comm);

    if (known && !*known && comm != TRK_NONE) {
        trk_name_room room;
        trk_buf text = { 0 };
        trk_buf_text(&text, trk_plain_name(lane->defs, TRK_COMMS, comm, &room));
        if (comm < trk_defs_count(lane->defs, TRK_COMMS) && whole->shares_name[comm])
            trk_buf_printf(&text, "#%u", comm);
        *known = (uint64_t)trk_tally_text(&s->tally, trk_buf_string(&text)) + 1;
        s->tally.failed |= text.failed;
        trk_buf_free(&text);
    }
    s->tally.failed |= !known;
    return known ? (uint32_t)(*known - 1) : TRK_NONE;
}

static uint32_t rank_of(const trk_lane *lane, uint32_t process)
{
    const traffic *whole = lane->self;
    const trk_process *p = process == TRK_NONE ? NULL : &lane->defs->ranks->processes[process];

    return p && p->count ? (uint32_t)whole->rank_of[p->locations[0]] : p ? p->rank : TRK_NONE;
}

static void count_settled(const trk_lane *lane)
{
    lane_state *s = lane->state;

    for (const trk_operation *send; (send = trk_requests_next(&s->requests));) {
        if (send->side != TRK_SEND || !trk_takes_place(send))
            continue;
        bool known = send->bytes != UINT64_MAX;
        trk_key_values values = { { [TRK_KEY_SENDER] = rank_of(lane, send->key.sender),
                                    [TRK_KEY_RECEIVER] = rank_of(lane, send->key.receiver),
                                    [TRK_KEY_COMM] = comm_text(lane, send->key.comm),
                                    [TRK_KEY_TAG] = send->key.tag,
                                    [TRK_KEY_SIZE] = known ? trk_size_class(send->bytes) : TRK_NONE,
                                    [TRK_KEY_TIME] = trk_slice_at(&s->tally, send->time) } };
        uint32_t row = trk_tally_row(&s->tally, &values);
        if (row != TRK_NONE) {
            trk_tally_sums(&s->tally, row)[MESSAGES]++;
            trk_tally_sums(&s->tally, row)[BYTES] += known ? send->bytes : 0;
        }
    }
}

static trk_status begin_lane(trk_lane *lane)
{
    lane_state *s = lane->state;

    s->tally = trk_tally_like(&((const traffic *)lane->self)->tally);
    s->spill.room = lane->memory;
    s->requests = trk_requests_new(lane->defs, &s->spill);
    return TRK_OK;
}

static trk_status take_batch(trk_lane *lane, trk_batch *batch)
{
    lane_state *s = lane->state;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        if (trk_is_request(trk_kind(ev))) {
            trk_requests_take(&s->requests, batch, ev, 0);
            count_settled(lane);
        }
    }
    return trk_spill_check(&s->spill, lane->err);
}

static trk_status finish_lane(trk_lane *lane)
{
    lane_state *s = lane->state;

    trk_requests_abandon(&s->requests);
    count_settled(lane);
    return trk_spill_check(&s->spill, lane->err);
}

static void end_lane(trk_lane *lane)
{
    lane_state *s = lane->state;

    trk_tally_free(&s->tally);
    trk_requests_free(&s->requests);
    trk_map_free(&s->comm_texts);
}

trk_status trk_message_table(trk_pipeline *pipeline, const trk_keys *keys, uint64_t top,
                             trk_rows *table, trk_error *err)
{
    static const trk_stage_ops consumer = { .order = TRK_BY_PROCESS,
                                            .lane_size = sizeof(lane_state),
                                            .begin = begin_lane,
                                            .batch = take_batch,
                                            .finish = finish_lane,
                                            .gather = trk_gather_tally,
                                            .end = end_lane,
                                            .combine = trk_combine_tally,
                                            .only_for_root = true };
    const trk_defs *defs = pipeline->input->defs;
    traffic t = { .rank_of = trk_plain_processes(defs), .shares_name = find_shared_names(defs) };
    trk_status st = t.rank_of && t.shares_name
                        ? trk_tally_start(&t.tally, pipeline, keys, SUMS, err)
                        : trk_fail_memory(err);

    if (st == TRK_OK)
        st = trk_pipeline_run(pipeline, &consumer, &t, err);
    if (st == TRK_OK)
        trk_tally_table(&t.tally, columns, BYTES, top, table);
    trk_tally_free(&t.tally);
    free(t.rank_of);
    free(t.shares_name);
    return st;
}
