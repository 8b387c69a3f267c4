/* From records to events: all but those of file operations. */
#include "formats/otf1/stream.h"
#include "lib/base/number.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"

static uint32_t region_of(otf1_stream *s, uint64_t function)
{
    uint32_t region = otf1_position(&s->reader->catalog, OTF1_DEF_FUNCTION, function);

    return region == TRK_NONE ? trk_otf1_late(s, TRK_REGIONS, function, NULL) : region;
}

static void take_enter(otf1_stream *s, const otf1_record *record)
{
    uint32_t region = region_of(s, record->at[OTF1_ID]);

    trk_stack_enter(&s->process->stack, s->time, region);
    otf1_emit(s, record, TRK_EV_ENTER, region);
}

/* A leave closes the innermost call, whichever function it names. */
static void take_leave(otf1_stream *s, const otf1_record *record)
{
    trk_stack *stack = &s->process->stack;
    const trk_frame *top = trk_stack_top(stack);
    uint32_t region = top && !record->at[OTF1_ID] ? top->region : region_of(s, record->at[OTF1_ID]);

    /* An operation ends within its call, even if its duration reaches further. */
    for (unsigned which = 0; which < OTF1_ENDINGS; which++)
        if (otf1_ending_of(s, which)->depth >= trk_stack_depth(stack))
            trk_otf1_end_at(s, otf1_ending_of(s, which), s->time);
    if (top)
        trk_stack_leave(stack, top->region);
    otf1_emit(s, record, TRK_EV_LEAVE, region);
}

static void take_counter(otf1_stream *s, const otf1_record *record)
{
    uint64_t id = record->at[OTF1_ID], bits = record->at[OTF1_VALUE];
    uint32_t member = otf1_position(&s->reader->catalog, OTF1_DEF_COUNTER, id);
    const otf1_entry *counter = otf1_at(&s->reader->catalog, OTF1_DEF_COUNTER, member);
    trk_joined_metric *joined = &s->process->metric;

    if (!counter) {
        otf1_emit(s, record, TRK_EV_METRIC, trk_otf1_late(s, TRK_METRICS, id, NULL),
                  TRK_TYPE_UINT64, bits);
        return;
    }
    if ((counter->type & OTF1_WIDTH) == OTF1_FLOAT)
        bits = trk_double_to_bits(trk_plain_double((uint64_t[]){ TRK_TYPE_FLOAT, bits }));

    size_t words = trk_join_counter(joined, s->reader->counters[member], s->time,
                                    otf1_value_type(counter->type), bits);
    if (words)
        trk_otf1_add_event(s, record, TRK_EV_METRIC, joined->fields.items, words);
    s->batch->failed |= joined->failed;
}

static uint32_t rank_in(const otf1_stream *s, uint32_t comm, uint32_t location)
{
    return trk_location_rank(s->reader->input.defs->ranks, comm, s->process->location, location);
}

typedef struct {
    uint32_t comm, rank;
    unsigned carried; /* the slots that these two do not give back */
} address;

/* Finds the process in a slot, if there is one, in the record's group. If either side is not a
 * member, both count in the communicator of all processes. */
static address address_of(const otf1_stream *s, const otf1_record *record, otf1_slot slot)
{
    const otf1_reader *r = s->reader;
    uint32_t self = s->process->location;
    uint32_t peer = otf1_position(&r->catalog, OTF1_DEF_PROCESS, record->at[slot]);
    address found = { trk_otf1_comm(r, record->at[OTF1_GROUP]), TRK_NONE, 0 };

    found.rank = rank_in(s, found.comm, peer);
    if (rank_in(s, found.comm, self) == TRK_NONE || (peer != TRK_NONE && found.rank == TRK_NONE))
        found = (address){ r->all_comm, rank_in(s, r->all_comm, peer), OTF1_SLOT(GROUP) };
    if (peer == TRK_NONE
            ? record->at[slot] != 0
            : trk_rank_location(r->input.defs->ranks, found.comm, self, found.rank) != peer)
        found.carried |= 1u << slot;
    return found;
}

static void take_message(otf1_stream *s, const otf1_record *record)
{
    address peer = address_of(s, record, OTF1_PEER);

    trk_otf1_carry(s, record, peer.carried);
    otf1_emit(s, record, record->kind == OTF1_SEND ? TRK_EV_MPI_SEND : TRK_EV_MPI_RECV, peer.rank,
              peer.comm, record->at[OTF1_TAG], record->at[OTF1_BYTES]);
}

/* OTF1 has the arguments at the begin, and the model at the end. */
static void begin_collective(otf1_stream *s, const otf1_record *record)
{
    const otf1_reader *r = s->reader;
    otf1_ending *ending = otf1_ending_of(s, OTF1_COLLECTIVE_ENDING);
    bool timed = record->kind == OTF1_COLLECTIVE;

    trk_otf1_end_at(s, ending, s->time);
    if (ending->kind) {
        trk_otf1_add_generic(s, record);
        return;
    }

    address root = address_of(s, record, OTF1_ROOT);
    const otf1_entry *defined = otf1_find(&r->catalog, OTF1_DEF_COLLECTIVE, record->at[OTF1_OP]);
    uint64_t op = defined ? defined->value : TRK_OP_BARRIER;
    *ending = (otf1_ending){
        .kind = TRK_EV_MPI_COLLECTIVE_END,
        .fields = { op, root.comm, root.rank, record->at[OTF1_SENT], record->at[OTF1_RECEIVED] },
        .field_words = TRK_COLL_RECEIVED + 1,
        .match = record->at[OTF1_MATCH],
    };
    if (!r->op_ids[op] || r->op_ids[op] != record->at[OTF1_OP])
        root.carried |= OTF1_SLOT(OP);
    if (timed)
        root.carried |= OTF1_SLOT(DURATION);
    else if (++s->process->collectives != ending->match)
        root.carried |= OTF1_SLOT(MATCH);
    trk_otf1_carry(s, record, root.carried);
    trk_otf1_add_event(s, record, TRK_EV_MPI_COLLECTIVE_BEGIN, NULL, 0);
    if (timed)
        trk_otf1_schedule(s, ending, record);
}

static void end_collective(otf1_stream *s, const otf1_record *record)
{
    otf1_ending *ending = otf1_ending_of(s, OTF1_COLLECTIVE_ENDING);

    if (!ending->kind || ending->timed || ending->match != record->at[OTF1_MATCH]) {
        trk_otf1_add_generic(s, record);
        return;
    }
    trk_otf1_add_event(s, record, ending->kind, ending->fields, ending->field_words);
    *ending = (otf1_ending){ 0 };
}

/* A transfer's id in the model is its tag and its number among those with that tag. */
static uint64_t transfer_id(const otf1_record *record, uint64_t number)
{
    return record->at[OTF1_TAG] << 32 | (uint32_t)number;
}

static void take_transfer(otf1_stream *s, const otf1_record *record)
{
    address target = address_of(s, record, OTF1_PEER);
    uint64_t origin = record->at[OTF1_ORIGIN];

    /* The model knows only transfers that start on their own location. */
    if ((origin && origin != s->process_id) || target.rank == TRK_NONE ||
        target.carried & OTF1_SLOT(GROUP)) {
        trk_otf1_add_generic(s, record);
        return;
    }

    uint64_t *counts = trk_map_slot_for(&s->process->transfers, otf1_transfer_key(record));
    if (!counts) {
        s->batch->failed = true;
        return;
    }
    *counts += (uint64_t)1 << 32;
    trk_otf1_carry_set(s, record, target.carried | OTF1_SLOT(ORIGIN) | OTF1_SLOT(TAG));
    if (record->kind == OTF1_PUT_REMOTE_END)
        trk_otf1_carry(s, &(otf1_record){ .at[OTF1_REMOTE_END] = 1 }, OTF1_SLOT(REMOTE_END));
    otf1_emit(s, record, record->kind == OTF1_GET ? TRK_EV_RMA_GET : TRK_EV_RMA_PUT, target.comm,
              target.rank, record->at[OTF1_BYTES], transfer_id(record, *counts >> 32));
}

/* One record ends any number of transfers. Each call completes one, so that batches stay small. */
static bool end_transfer(otf1_stream *s, const otf1_record *record)
{
    uint64_t *counts = trk_map_find(&s->process->transfers, otf1_transfer_key(record));

    if (!counts || record->at[OTF1_ORIGIN]) {
        trk_otf1_add_generic(s, record);
        return false;
    }
    ++*counts;
    trk_otf1_carry_set(s, record, OTF1_SLOT(TAG));
    otf1_emit(s, record, TRK_EV_RMA_OP_COMPLETE_NON_BLOCKING,
              trk_otf1_comm(s->reader, record->at[OTF1_GROUP]), transfer_id(record, *counts));
    if (*counts >> 32 != (uint32_t)*counts)
        return true;
    trk_map_remove(&s->process->transfers, otf1_transfer_key(record));
    return false;
}

static void take_comment(otf1_stream *s, const otf1_record *record)
{
    char *text = strndup(record->strings[OTF1_TEXT].at, record->strings[OTF1_TEXT].len);

    if (text)
        otf1_emit(s, record, TRK_EV_PARAMETER_STRING, OTF1_COMMENT_REF,
                  trk_otf1_late(s, TRK_STRINGS, 0, text));
    s->batch->failed |= !text;
    free(text);
}

/* A program begins and ends once, so the records of its threads are generic events. */
static void take_lifetime(otf1_stream *s, const otf1_record *record)
{
    s->process->running = record->kind == OTF1_PROCESS_BEGIN;
    if (s->reader->input.defs->ranks->thread_of[s->process->location] != 0)
        trk_otf1_add_generic(s, record);
    else if (s->process->running)
        otf1_emit(s, record, TRK_EV_PROGRAM_BEGIN, s->reader->empty_string);
    else
        otf1_emit(s, record, TRK_EV_PROGRAM_END, OTF1_NO_STATUS);
}

bool trk_otf1_take_record(otf1_stream *s, const otf1_record *record)
{
    static void (*const takers[OTF1_EVENT_KINDS])(otf1_stream *, const otf1_record *) = {
        [OTF1_ENTER] = take_enter,
        [OTF1_LEAVE] = take_leave,
        [OTF1_COUNTER] = take_counter,
        [OTF1_SEND] = take_message,
        [OTF1_RECEIVE] = take_message,
        [OTF1_COLLECTIVE] = begin_collective,
        [OTF1_COLLECTIVE_BEGIN] = begin_collective,
        [OTF1_COLLECTIVE_END] = end_collective,
        [OTF1_FILE_OP] = trk_otf1_take_file_record,
        [OTF1_FILE_BEGIN] = trk_otf1_take_file_record,
        [OTF1_FILE_END] = trk_otf1_take_file_record,
        [OTF1_PUT] = take_transfer,
        [OTF1_PUT_REMOTE_END] = take_transfer,
        [OTF1_GET] = take_transfer,
        [OTF1_COMMENT] = take_comment,
        [OTF1_PROCESS_BEGIN] = take_lifetime,
        [OTF1_PROCESS_END] = take_lifetime,
        [OTF1_NO_OP] = trk_otf1_add_generic,
    };

    if (record->kind == OTF1_RMA_END)
        return end_transfer(s, record);
    takers[record->kind](s, record);
    return false;
}
