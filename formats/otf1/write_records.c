/* From events to records. */
#include "formats/otf1/event_writer.h"
#include "lib/calls/stack.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"

/* An event, and the record that is made of it. */
typedef struct {
    otf1_event_writer *file;
    const trk_defs *defs;
    trk_event_kind kind;
    uint64_t time;
    trk_payload payload;
    const uint64_t *fields;
    otf1_record record;
} draft;

static unsigned overlay(draft *d)
{
    return trk_otf1_overlay(d->file, d->payload, d->record.at);
}

/* Writes the record as this kind. The event's attributes go with its first record. */
static bool put(draft *d, otf1_kind kind)
{
    otf1_event_writer *o = d->file;

    d->record.kind = kind;
    overlay(d);
    trk_otf1_stamp(o, d->time);
    trk_otf1_put_pairs(o, d->payload);
    o->counts->lost[OTF1_LOST_CHARACTERS] += trk_otf1_format(&o->text, &d->record);
    d->payload.attribute_count = 0;
    d->time = o->time;
    return true;
}

static bool lose(draft *d, otf1_write_loss loss)
{
    d->file->counts->lost[loss]++;
    return true;
}

static bool put_call(draft *d)
{
    otf1_event_writer *o = d->file;
    bool enters = trk_is_enter(d->kind);
    uint64_t region =
        trk_is_call(d->kind) ? d->fields[0] : trk_context_region(d->defs, d->fields[0]);

    /* otfprofile aborts on such a leave, so only an OTF1 trace that had it keeps it. */
    if (!enters && !o->depth && !o->writer->from_otf1)
        return lose(d, OTF1_LOST_LEAVE);
    if (region == TRK_NONE)
        o->usage->uses_no_region = true;
    if (enters || !o->depth || !o->writer->bare_leaves)
        d->record.at[OTF1_ID] = otf1_id(d->defs, TRK_REGIONS, region);
    o->depth = enters ? o->depth + 1 : o->depth - (o->depth > 0);
    return put(d, enters ? OTF1_ENTER : OTF1_LEAVE);
}

/* Fills in the group, and the process behind a rank. False if there is none. */
static bool address(draft *d, uint64_t comm, otf1_slot slot, uint64_t rank)
{
    const otf1_event_writer *o = d->file;
    uint32_t location = trk_rank_location(d->defs->ranks, comm, o->location, rank);

    d->record.at[OTF1_GROUP] = trk_otf1_group_id(o, comm);
    d->record.at[slot] = trk_otf1_process_id(o, location);
    return location != TRK_NONE;
}

static bool put_message(draft *d)
{
    const uint64_t *fields = d->fields;

    if (!address(d, fields[TRK_MSG_COMM], OTF1_PEER, fields[TRK_MSG_PEER]))
        return lose(d, OTF1_LOST_UNKNOWN_PEER);
    if (fields[TRK_MSG_BYTES] > UINT32_MAX)
        lose(d, OTF1_LOST_LENGTH);
    d->record.at[OTF1_TAG] = fields[TRK_MSG_TAG];
    d->record.at[OTF1_BYTES] = fields[TRK_MSG_BYTES];
    return put(d, d->kind <= TRK_EV_MPI_ISEND ? OTF1_SEND : OTF1_RECEIVE);
}

static bool put_metric(draft *d)
{
    uint64_t metric = d->fields[TRK_METRIC_REF];
    const trk_def *class = trk_metric_class(d->defs, metric);
    size_t values = trk_plain_samples(d->payload);
    size_t members = class ? class->count - TRK_METRIC_CLASS_MEMBERS : 0;

    if (values == 0 || values > (trk_is_late(metric) ? 1 : members))
        return false;
    for (size_t i = 0; i < values; i++) {
        uint64_t member = members ? class->words[TRK_METRIC_CLASS_MEMBERS + i] : metric;
        d->record.at[OTF1_ID] = otf1_id(d->defs, TRK_METRIC_MEMBERS, member);
        d->record.at[OTF1_VALUE] = d->fields[TRK_METRIC_VALUES + 2 * i + 1];
        put(d, OTF1_COUNTER);
    }
    return true;
}

static bool begin_collective(draft *d)
{
    otf1_event_writer *o = d->file;

    trk_otf1_abandon_collective(o);
    trk_otf1_stamp(o, d->time);

    size_t before = o->text.len;
    trk_otf1_put_pairs(o, d->payload);
    o->collective = (otf1_open_collective){ .open = true,
                                            .has_pairs = o->text.len > before,
                                            .offset = o->text.len };
    o->collective.carried = trk_otf1_overlay(o, d->payload, o->collective.at);
    return true;
}

static void describe_collective(draft *d)
{
    otf1_writer *w = d->file->writer;
    bool on_window = d->kind == TRK_EV_RMA_COLLECTIVE_END;
    /* After the operation, that one has a level and then the fields of the others. */
    const uint64_t *fields = d->fields + on_window;
    uint64_t op = d->fields[TRK_COLL_OP] < OTF1_OP_COUNT ? d->fields[TRK_COLL_OP] : TRK_OP_BARRIER;
    uint64_t *at = d->record.at, comm = fields[TRK_COLL_COMM];

    address(d, on_window ? trk_window_comm(d->defs, comm) : comm, OTF1_ROOT, fields[TRK_COLL_ROOT]);
    if (fields[TRK_COLL_ROOT] == TRK_ROOT_SELF)
        at[OTF1_ROOT] = trk_otf1_process_id(d->file, d->file->location);
    if (!w->op_ids[op])
        d->file->usage->used_ops |= 1u << op;
    at[OTF1_OP] = w->op_ids[op] ? w->op_ids[op] : w->first_new_op + op;
    at[OTF1_SENT] = fields[TRK_COLL_SENT];
    at[OTF1_RECEIVED] = fields[TRK_COLL_RECEIVED];
}

static bool end_collective(draft *d)
{
    otf1_event_writer *o = d->file;
    bool blocking = d->kind != TRK_EV_NON_BLOCKING_COLLECTIVE_COMPLETE;

    unsigned carried = blocking && o->collective.open ? o->collective.carried : 0;
    bool timed = carried & OTF1_SLOT(DURATION);
    describe_collective(d);
    d->record.at[OTF1_MATCH] = timed ? 0 : ++o->collectives;
    for (otf1_slot slot = 0; carried >> slot; slot++)
        if (carried >> slot & 1)
            d->record.at[slot] = o->collective.at[slot];
    d->record.kind = timed ? OTF1_COLLECTIVE : OTF1_COLLECTIVE_BEGIN;
    if (blocking && o->collective.open)
        trk_otf1_insert_collective(o, &d->record);
    else
        put(d, OTF1_COLLECTIVE_BEGIN);
    return timed || put(d, OTF1_COLLECTIVE_END);
}

/* As in VampirTrace, the tag stands for the window. */
static bool address_window(draft *d, uint64_t rank)
{
    uint64_t window = d->fields[TRK_RMA_WIN];
    bool found = address(d, trk_window_comm(d->defs, window), OTF1_PEER, rank);

    if (!d->file->writer->from_otf1)
        d->record.at[OTF1_TAG] = otf1_id(d->defs, TRK_RMA_WINS, window);
    overlay(d);
    return found;
}

static bool put_transfer(draft *d)
{
    otf1_event_writer *o = d->file;

    if (!address_window(d, d->fields[TRK_RMA_REMOTE]))
        return lose(d, OTF1_LOST_UNKNOWN_PEER);
    o->text.failed |= !trk_map_put(&o->transfers, otf1_transfer_key(&d->record), 0);
    d->record.at[OTF1_BYTES] =
        d->kind == TRK_EV_RMA_ATOMIC ? d->fields[TRK_ATOMIC_SENT] : d->fields[TRK_RMA_BYTES];
    if (d->kind == TRK_EV_RMA_GET)
        return put(d, OTF1_GET);
    return put(d, d->record.at[OTF1_REMOTE_END] ? OTF1_PUT_REMOTE_END : OTF1_PUT);
}

/* One record ends all open transfers of its window. */
static bool end_transfer(draft *d)
{
    otf1_event_writer *o = d->file;

    address_window(d, TRK_NONE);
    if (!trk_map_find(&o->transfers, otf1_transfer_key(&d->record))) {
        bool says_more = d->payload.attribute_count && !o->writer->from_otf1;
        return (d->time == o->transfers_ended_at && !says_more) || lose(d, OTF1_LOST_COMPLETION);
    }
    trk_map_remove(&o->transfers, otf1_transfer_key(&d->record));
    o->transfers_ended_at = d->time;
    return put(d, OTF1_RMA_END);
}

static void describe_handle(draft *d, uint64_t handle)
{
    const trk_def *def = trk_defs_get(d->defs, TRK_IO_HANDLES, handle);
    uint32_t id = otf1_id(d->defs, TRK_IO_HANDLES, handle);

    if (def && def->words[TRK_HANDLE_FILE] != TRK_NONE)
        d->record.at[OTF1_FILE] = otf1_id(d->defs, TRK_IO_FILES, def->words[TRK_HANDLE_FILE]);
    else
        d->record.at[OTF1_FILE] = OTF1_FIRST_HANDLE + id;
    d->record.at[OTF1_HANDLE] = d->file->writer->from_otf1 ? 0 : id;
}

/* Writes an operation that is one event, or the end of one whose begin is missing. */
static bool put_file_op(draft *d)
{
    uint64_t *at = d->record.at;

    if (d->kind == TRK_EV_IO_DELETE_FILE)
        at[OTF1_FILE] = otf1_id(d->defs, TRK_IO_FILES, d->fields[1]);
    else
        describe_handle(d, d->fields[0]);
    if (d->kind == TRK_EV_IO_SEEK && d->fields[3] != UINT64_MAX)
        at[OTF1_BYTES] = d->fields[3];
    at[OTF1_OPERATION] = trk_otf1_io_operation(d->kind, d->fields);

    unsigned carried = overlay(d);
    if (carried & OTF1_SLOT(DURATION))
        return put(d, OTF1_FILE_OP);
    if (!(carried & OTF1_SLOT(MATCH))) {
        at[OTF1_MATCH] = ++d->file->file_op_count;
        trk_otf1_stamp(d->file, d->time);
        d->time = d->file->time;
        d->record.kind = OTF1_FILE_BEGIN;
        trk_otf1_format(&d->file->text, &d->record);
    }
    return put(d, OTF1_FILE_END);
}

/* In `file_ops`, for an operation that its one record has told in full. */
#define WRITTEN_IN_FULL UINT64_MAX

static uint64_t file_op_key(uint64_t handle, uint64_t match)
{
    return trk_hash_u64(handle) ^ match;
}

static bool begin_file_op(draft *d)
{
    otf1_event_writer *o = d->file;
    uint64_t match = d->fields[TRK_IO_BEGIN_MATCH], *at = d->record.at;
    unsigned carried = overlay(d);
    uint64_t open = WRITTEN_IN_FULL;

    if (carried & OTF1_SLOT(DURATION)) {
        at[OTF1_BYTES] = d->fields[TRK_IO_BEGIN_BYTES];
        put_file_op(d);
    } else {
        at[OTF1_MATCH] = o->writer->from_otf1 ? match : ++o->file_op_count;
        open = o->file_op_count << 16 | trk_otf1_io_operation(d->kind, d->fields);
        if (!(carried & OTF1_SLOT(MATCH)))
            put(d, OTF1_FILE_BEGIN);
    }
    o->text.failed |= !trk_map_put(&o->file_ops, file_op_key(d->fields[0], match), open);
    return true;
}

static bool end_file_op(draft *d)
{
    otf1_event_writer *o = d->file;
    bool cancelled = d->kind == TRK_EV_IO_OPERATION_CANCELLED;
    uint64_t match = cancelled ? d->fields[TRK_IO_OP_MATCH] : d->fields[TRK_IO_END_MATCH];
    uint64_t bytes = cancelled ? UINT64_MAX : d->fields[TRK_IO_END_BYTES], *at = d->record.at;
    const uint64_t *found = trk_map_find(&o->file_ops, file_op_key(d->fields[0], match));
    /* Score-P has the result -1 for a call that failed. */
    bool failed = bytes == UINT64_MAX && !o->writer->from_otf1;

    at[OTF1_BYTES] = failed ? 0 : bytes;
    if (!found)
        return put_file_op(d);

    uint64_t open = *found;
    trk_map_remove(&o->file_ops, file_op_key(d->fields[0], match));
    if (open == WRITTEN_IN_FULL)
        return true;
    describe_handle(d, d->fields[0]);
    at[OTF1_MATCH] = o->writer->from_otf1 ? match : open >> 16;
    at[OTF1_OPERATION] = (open & 0xffff) | (failed ? OTF1_IO_FAILED : 0);
    return put(d, OTF1_FILE_END);
}

static bool put_lifetime(draft *d)
{
    bool begins = d->kind == TRK_EV_PROGRAM_BEGIN || d->kind == TRK_EV_THREAD_BEGIN;

    return put(d, begins ? OTF1_PROCESS_BEGIN : OTF1_PROCESS_END);
}

static bool put_parameter(draft *d)
{
    const otf1_writer *w = d->file->writer;
    uint64_t parameter = d->fields[TRK_PARAM_REF];
    const char *text = otf1_name(d->defs, d->fields[TRK_PARAM_VALUE]);

    if (parameter == TRK_NONE)
        return false;
    d->record.strings[OTF1_TEXT] = trk_substr_of(text);
    if (parameter == w->comment_parameter)
        return put(d, OTF1_COMMENT);
    for (otf1_kind kind = OTF1_FIRST_GENERIC;
         parameter == w->record_parameter && kind < OTF1_EVENT_KINDS; kind++)
        if (strcmp(text, trk_otf1_rows[kind].long_keyword) == 0)
            return put(d, kind);
    return false;
}

/* A kind without a row has no record. */
static const struct {
    bool (*write)(draft *); /* false if it drops the event */
    const char *lacks;      /* what its record cannot hold */
} rows[TRK_EV_COUNT] = {
    [TRK_EV_ENTER] = { put_call, NULL },
    [TRK_EV_LEAVE] = { put_call, NULL },
    [TRK_EV_CALLING_CONTEXT_ENTER] = { put_call, "call paths" },
    [TRK_EV_CALLING_CONTEXT_LEAVE] = { put_call, "call paths" },
    [TRK_EV_MPI_SEND] = { put_message, NULL },
    [TRK_EV_MPI_RECV] = { put_message, NULL },
    [TRK_EV_MPI_ISEND] = { put_message, "request ids" },
    [TRK_EV_MPI_IRECV] = { put_message, "request ids" },
    [TRK_EV_METRIC] = { put_metric, NULL },
    [TRK_EV_MPI_COLLECTIVE_BEGIN] = { begin_collective, NULL },
    [TRK_EV_MPI_COLLECTIVE_END] = { end_collective, NULL },
    [TRK_EV_NON_BLOCKING_COLLECTIVE_COMPLETE] = { end_collective, "request ids" },
    [TRK_EV_RMA_COLLECTIVE_BEGIN] = { begin_collective, NULL },
    [TRK_EV_RMA_COLLECTIVE_END] = { end_collective, "windows and levels" },
    [TRK_EV_RMA_PUT] = { put_transfer, NULL },
    [TRK_EV_RMA_GET] = { put_transfer, NULL },
    [TRK_EV_RMA_ATOMIC] = { put_transfer, "types and received bytes" },
    [TRK_EV_RMA_OP_COMPLETE_BLOCKING] = { end_transfer, NULL },
    [TRK_EV_RMA_OP_COMPLETE_NON_BLOCKING] = { end_transfer, NULL },
    [TRK_EV_IO_CREATE_HANDLE] = { put_file_op, "modes and flags" },
    [TRK_EV_IO_DESTROY_HANDLE] = { put_file_op, NULL },
    [TRK_EV_IO_DUPLICATE_HANDLE] = { put_file_op, "new handles" },
    [TRK_EV_IO_SEEK] = { put_file_op, "requested offsets" },
    [TRK_EV_IO_DELETE_FILE] = { put_file_op, NULL },
    [TRK_EV_IO_ACQUIRE_LOCK] = { put_file_op, NULL },
    [TRK_EV_IO_RELEASE_LOCK] = { put_file_op, NULL },
    [TRK_EV_IO_OPERATION_BEGIN] = { begin_file_op, "requested sizes" },
    [TRK_EV_IO_OPERATION_COMPLETE] = { end_file_op, NULL },
    [TRK_EV_IO_OPERATION_CANCELLED] = { end_file_op, NULL },
    [TRK_EV_PROGRAM_BEGIN] = { put_lifetime, "names and arguments" },
    [TRK_EV_PROGRAM_END] = { put_lifetime, "statuses" },
    [TRK_EV_THREAD_BEGIN] = { put_lifetime, "sequence numbers" },
    [TRK_EV_THREAD_END] = { put_lifetime, "sequence numbers" },
    [TRK_EV_PARAMETER_STRING] = { put_parameter, NULL },
};

void trk_otf1_put_event(otf1_event_writer *o, const trk_batch *batch, const trk_event *ev)
{
    uint64_t region;
    draft d = { .file = o,
                .defs = o->writer->defs,
                .kind = trk_kind(ev),
                .time = ev->time,
                .payload = trk_event_payload(batch, ev, &region) };

    d.fields = d.payload.fields;
    if (rows[d.kind].write && rows[d.kind].write(&d))
        o->counts->written[d.kind]++;
    else
        o->counts->dropped[d.kind]++;
}

void trk_otf1_report_events(const otf1_writer *w, const otf1_counts *counts)
{
    static const char *const losses[OTF1_WRITE_LOSSES] = {
        [OTF1_LOST_TIME] = "times that ran backwards",
        [OTF1_LOST_LEAVE] = "leave events with no call open",
        [OTF1_LOST_UNKNOWN_PEER] = "messages and transfers whose peer is no location",
        [OTF1_LOST_LENGTH] = "message lengths above 32 bits",
        [OTF1_LOST_CHARACTERS] = OTF1_CHANGED_STRINGS,
        [OTF1_LOST_ATTRIBUTE] = "attribute values that are references or empty",
        [OTF1_LOST_BEGIN] = "begins of collectives that have no end, or hold another",
        [OTF1_LOST_COMPLETION] = "RMA completions after the first of their window",
    };

    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++) {
        const char *name = trk_event_schema[kind].name;
        trk_lose(w->ctx, counts->dropped[kind], "%s events", name);
        if (rows[kind].lacks && !w->from_otf1)
            trk_lose(w->ctx, counts->written[kind], "%s of %s events", rows[kind].lacks, name);
    }
    for (size_t i = 0; i < OTF1_WRITE_LOSSES; i++)
        trk_lose(w->ctx, counts->lost[i], "%s", losses[i]);
}
