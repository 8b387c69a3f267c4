/* From sorted records to events. A call goes to a level of its track where it nests, and work on a
 * stream to one that is idle. */
#include "formats/nsys/reader.h"

#if TRK_WITH_SQLITE

#include "lib/calls/levels.h"

/* The event that will complete a request. */
typedef struct {
    uint64_t kind, count, fields[TRK_COLL_REQUEST + 1];
} open_request;

typedef struct {
    trk_stream stream;
    nsys_reader *r;
    trk_batch records;
    trk_batch *out; /* NULL while the levels are counted */
    nsys_track *track;
    trk_levels levels;
    uint64_t work_count; /* each piece of work is a family of its own, so none nests */

    trk_spill spill;
    trk_spill_map request_of; /* by track and handle */
    trk_pool requests;
    uint64_t request_count;
} nsys_layout;

/* At one time: what ends a call of MPI, the calls from the longest on, and what starts one. */
trk_u128 trk_nsys_record_tie(const trk_batch *batch, const trk_event *ev)
{
    const uint64_t *fields = trk_fields(batch, ev);

    if (trk_kind(ev) == NSYS_MPI)
        return fields[NSYS_MPI_AT_END] ? 0 : (trk_u128)2 << 64;
    return (trk_u128)1 << 64 | ~fields[NSYS_CALL_END];
}

static void leave(void *self, uint32_t level, const trk_open_slice *call)
{
    const nsys_layout *l = self;

    if (l->out)
        trk_batch_add_call(l->out, call->end - l->r->base, l->track->location + level, TRK_EV_LEAVE,
                           call->region);
}

static void finish_track(nsys_layout *l)
{
    uint32_t used = trk_levels_finish(&l->levels);

    if (l->track && !l->out)
        l->track->levels = used;
}

/* A stream is a track in the records, and a location in the events. */
static void enter(nsys_layout *l, uint64_t time, uint32_t level, trk_payload call)
{
    uint64_t *attribute = (uint64_t *)call.attributes;

    for (size_t i = 0; i < call.attribute_count; i++, attribute += TRK_ATTR_WORDS)
        if (attribute[TRK_ATTR_TYPE] == TRK_TYPE_LOCATION)
            attribute[TRK_ATTR_VALUE] = l->r->tracks.items[attribute[TRK_ATTR_VALUE]].location;
    call.fields += NSYS_CALL_REGION;
    call.field_words = 1;
    trk_batch_add(l->out, time - l->r->base, l->track->location + level, TRK_EV_ENTER, call);
}

static void take_call(nsys_layout *l, uint64_t time, trk_payload payload)
{
    trk_open_slice call = { time, TRK_MIN(payload.fields[NSYS_CALL_END], l->r->last),
                            l->track->key.kind == NSYS_STREAM ? ++l->work_count : 0,
                            (uint32_t)payload.fields[NSYS_CALL_REGION] };
    uint32_t level = trk_levels_enter(&l->levels, call);

    if (l->out)
        enter(l, time, level, payload);
}

static void emit(nsys_layout *l, uint64_t time, uint64_t kind, const uint64_t *fields, size_t count)
{
    trk_batch_add(l->out, time - l->r->base, l->track->location, (trk_event_kind)kind,
                  (trk_payload){ fields, count, NULL, 0 });
}

/* Gives a handle to another request, or to none, and completes the one that had it. MPI hands out
 * one handle for all requests that are complete from the start. */
static void pass_handle(nsys_layout *l, uint64_t time, uint64_t handle, uint32_t number)
{
    trk_spill_key key = { l->track->location, handle };
    uint32_t before = trk_spill_map_set(&l->request_of, key, number);

    if (!before || l->spill.failed)
        return;

    const open_request *request = trk_pool_at(&l->requests, before);
    emit(l, time, request->kind, request->fields, request->count);
    trk_pool_give(&l->requests, before);
}

static void post_request(nsys_layout *l, uint64_t time, trk_payload record)
{
    open_request request = { record.fields[NSYS_MPI_KIND],
                             record.field_words - NSYS_MPI_FIELDS,
                             { 0 } };
    uint64_t id = ++l->request_count;

    memcpy(request.fields, record.fields + NSYS_MPI_FIELDS, request.count * sizeof id);
    request.fields[request.count++] = id;
    if (request.kind == TRK_EV_MPI_ISEND) {
        emit(l, time, request.kind, request.fields, request.count);
        request = (open_request){ TRK_EV_MPI_ISEND_COMPLETE, 1, { id } };
    } else {
        emit(l, time,
             request.kind == TRK_EV_MPI_IRECV ? TRK_EV_MPI_IRECV_REQUEST
                                              : TRK_EV_NON_BLOCKING_COLLECTIVE_REQUEST,
             &id, 1);
    }

    uint32_t number = trk_pool_take(&l->requests);
    *(open_request *)trk_pool_at(&l->requests, number) = request;
    pass_handle(l, time, record.fields[NSYS_MPI_HANDLE], number);
}

static void take_mpi(nsys_layout *l, uint64_t time, trk_payload record)
{
    uint64_t kind = record.fields[NSYS_MPI_KIND];

    trk_levels_leave_before(&l->levels, 0, time);
    if (kind == NSYS_COMPLETION)
        pass_handle(l, time, record.fields[NSYS_MPI_HANDLE], 0);
    else if (kind == TRK_EV_MPI_ISEND || kind == TRK_EV_MPI_IRECV ||
             kind == TRK_EV_NON_BLOCKING_COLLECTIVE_COMPLETE)
        post_request(l, time, record);
    else
        emit(l, time, kind, record.fields + NSYS_MPI_FIELDS, record.field_words - NSYS_MPI_FIELDS);
}

static void take_record(nsys_layout *l, const trk_event *ev)
{
    nsys_track *track = &l->r->tracks.items[trk_location(ev)];
    uint64_t scratch;
    trk_payload payload = trk_event_payload(&l->records, ev, &scratch);

    if (track != l->track)
        finish_track(l);
    l->track = track;
    if (trk_kind(ev) == NSYS_CALL)
        take_call(l, ev->time, payload);
    else if (l->out && !l->r->mpi_unclear)
        take_mpi(l, ev->time, payload);
}

/* batch is NULL to count. */
static trk_status layout_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    nsys_layout *l = (nsys_layout *)stream;

    l->out = batch;
    l->records.limit = batch ? batch->limit / 2 + 1 : 1024;

    trk_status st = trk_stream_next(stream->source, &l->records, err);
    for (size_t i = 0; st == TRK_OK && i < l->records.count; i++)
        take_record(l, &l->records.events[i]);
    if (st == TRK_END)
        finish_track(l);
    TRK_TRY(trk_spill_check(&l->spill, err));
    return l->levels.failed ? trk_fail_memory(err) : st;
}

static void layout_release(trk_stream *stream)
{
    nsys_layout *l = (nsys_layout *)stream;

    trk_levels_free(&l->levels);
    trk_spill_map_free(&l->request_of);
    trk_pool_free(&l->requests);
    trk_batch_free(&l->records);
}

trk_status trk_nsys_open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                                trk_error *err)
{
    nsys_layout *l = trk_stream_new(sizeof *l, layout_fill, layout_release);

    (void)index;
    if (!l)
        return trk_fail_memory(err);
    l->r = (nsys_reader *)input;
    l->levels = (trk_levels){ leave, .self = l };
    l->spill.room = memory / 2;
    l->request_of = TRK_SPILL_MAP(&l->spill);
    l->requests = TRK_POOL(&l->spill, open_request);
    return trk_stream_opened(&l->stream, trk_sorter_open(&l->r->records, &l->stream.source, err),
                             out);
}

trk_status trk_nsys_count_levels(nsys_reader *r, trk_error *err)
{
    trk_stream *stream = NULL;
    trk_status st = trk_nsys_open_events(&r->input, 0, 0, &stream, err);

    while (st == TRK_OK)
        st = layout_fill(stream, NULL, err);
    trk_stream_close(stream);
    return st == TRK_END ? TRK_OK : st;
}

#endif
