/* From the model's events to records: calls with their metrics, messages, collectives, OpenMP. */
#include "formats/epilog/encoder.h"

#include "lib/base/number.h"
#include "lib/model/plain.h"

/* A buffer is written between two instants, so that a late sample finds its call there; but an
 * instant of so many bytes counts as several. */
#define LONGEST_INSTANT (4 * TRK_MIB)

static const struct {
    const char *before, *after;
} loss_texts[] = {
    [ELG_LOST_WHOLE] = { "", "" },
    [ELG_LOST_UNBALANCED] = { "", " without their other half" },
    [ELG_LOST_NO_SEND] = { "", " without an earlier send" },
    [ELG_LOST_NO_RECEIVE] = { "", " that come after their receive" },
    [ELG_LOST_CANCELLED] = { "", " that were cancelled" },
    [ELG_LOST_ATTRIBUTES] = { "attribute lists of ", "" },
    [ELG_LOST_REQUEST] = { "request ids of ", "" },
    [ELG_LOST_SIZE] = { "sizes above 4 GiB in ", "" },
    [ELG_LOST_TIME] = { "falling times of ", "" },
    [ELG_LOST_TEAM] = { "teams of ", ", since not all threads of their process take part" },
    [ELG_LOST_OPERATION] = { "operations of ", ", which became puts" },
};

static void continue_instant(trk_elg_encoder *e, trk_elg_event_file *file, const trk_event *ev)
{
    if (ev->time < file->time)
        e->lost[ELG_LOST_TIME][trk_kind(ev)]++;
    if (file->written + file->buf.len - file->instant_at >= LONGEST_INSTANT) {
        trk_elg_drain(e, file);
        file->instant_at = file->written;
    }
}

/* The records of a file have to be in time order, so a time that falls is raised. */
static inline void set_time(trk_elg_encoder *e, const trk_elg_thread_state *t, const trk_event *ev)
{
    const trk_clock *clock = &e->w->defs->clock;
    trk_elg_event_file *file = e->file = t->file;

    if (ev->time <= file->time) {
        continue_instant(e, file, ev);
        return;
    }
    if (TRK_UNLIKELY(file->buf.len >= e->buffer_size))
        trk_elg_drain(e, file);
    file->instant_at = file->written + file->buf.len;
    file->time = ev->time;

    uint64_t ticks = ev->time - TRK_MIN(clock->start, ev->time);
    file->time_bits = trk_double_to_bits((double)ticks / (double)clock->resolution);
}

static void put_call_fields(trk_elg_encoder *e, trk_elg_thread_state *t, unsigned type, char *at,
                            const uint64_t *fields)
{
    uint32_t fresh = t->sample_time == e->file->time ? t->fresh : 0;
    char *values = at;

    trk_elg_put_fields(at, trk_elg_layouts[type].fields, fields, t->metrics, e->w->column_count,
                       &values);
    e->unwritten_values -= (unsigned)__builtin_popcount(fresh);
    t->fresh = 0;
    t->stale = ~fresh;
    t->call_time = e->file->time;
    t->values_at = e->file->written + (size_t)(values - e->file->buf.data);
}

static inline void put_call(trk_elg_encoder *e, trk_elg_thread_state *t, unsigned type,
                            const uint64_t *fields)
{
    char *at = trk_elg_begin_record(e, type, t->lid);

    if (!at)
        return;
    if (e->w->column_count || type > ELG_EXIT)
        put_call_fields(e, t, type, at, fields);
    else
        trk_store(at, fields[0], 4);
}

static void add_sample(trk_elg_encoder *e, trk_elg_thread_state *t, uint32_t column, uint64_t value)
{
    uint32_t bit = 1u << column;

    t->metrics[column] = value;
    if (t->stale & bit && t->call_time == e->file->time && t->values_at >= e->file->written) {
        char *values = e->file->buf.data + (t->values_at - e->file->written);
        trk_store(values + 8 * (size_t)column, value, 8);
        t->stale &= ~bit;
        e->unwritten_values--;
        return;
    }
    t->fresh = (t->sample_time == e->file->time ? t->fresh : 0) | bit;
    t->sample_time = e->file->time;
}

static void add_metric(trk_elg_encoder *e, trk_elg_thread_state *t, trk_payload payload)
{
    const trk_def *class = trk_defs_get(e->w->defs, TRK_METRICS, payload.fields[TRK_METRIC_REF]);
    size_t count = trk_plain_samples(payload);

    e->unwritten_values += count;
    if (!class || class->kind != TRK_DEF_METRIC_CLASS)
        return;
    for (size_t i = 0; i < TRK_MIN(count, class->count - TRK_METRIC_CLASS_MEMBERS); i++) {
        const uint64_t *sample = payload.fields + TRK_METRIC_VALUES + 2 * i;
        uint64_t member = class->words[TRK_METRIC_CLASS_MEMBERS + i];
        if (member != TRK_NONE && e->w->columns[member] != TRK_NONE && sample[0] != TRK_TYPE_DOUBLE)
            add_sample(e, t, e->w->columns[member], sample[1]);
    }
}

/* The call site that an enter carries, or TRK_NONE. */
static uint32_t call_site_of(const trk_elg_writer *w, const trk_batch *batch, const trk_event *ev,
                             uint32_t region)
{
    uint64_t scratch;
    trk_payload payload = trk_event_payload(batch, ev, &scratch);

    if (payload.attribute_count != 1 || w->call_site_attribute == TRK_NONE ||
        payload.attributes[TRK_ATTR_REF] != w->call_site_attribute)
        return TRK_NONE;

    uint64_t site = payload.attributes[TRK_ATTR_VALUE];
    const trk_def *def = trk_defs_listed(w->defs, TRK_CALLSITES, site);
    return def && def->words[TRK_CALLSITE_ENTERED] == region ? (uint32_t)site : TRK_NONE;
}

static void lose_attributes(trk_elg_encoder *e, const trk_batch *batch, const trk_event *ev)
{
    uint64_t scratch;

    if (trk_event_payload(batch, ev, &scratch).attribute_count)
        e->lost[ELG_LOST_ATTRIBUTES][trk_kind(ev)]++;
}

static inline void add_enter(trk_elg_encoder *e, trk_elg_thread_state *t, const trk_batch *batch,
                             const trk_event *ev, uint32_t region)
{
    const trk_elg_writer *w = e->w;
    bool unclosed = t->dropped < t->unclosed.count && t->unclosed.items[t->dropped] == t->enters;
    uint64_t id = region, site = TRK_NONE;

    t->enters++;
    t->dropped += unclosed;
    if (!trk_stack_enter(&t->stack, ev->time, region).opened_count) {
        e->failed = true;
        return;
    }
    if (TRK_UNLIKELY(unclosed || region == TRK_NONE)) {
        e->lost[unclosed ? ELG_LOST_UNBALANCED : ELG_LOST_WHOLE][trk_kind(ev)]++;
        return;
    }

    trk_frame *frame = trk_stack_top(&t->stack);
    frame->user[0] = ELG_EXIT;
    if (TRK_LIKELY(!trk_is_late(region))) {
        t->window_calls += w->regions[region].window;
        if (w->regions[region].team && trk_elg_enter_team_region(w, &t->stack, &t->teams))
            frame->user[0] = ELG_OMP_COLLEXIT;
    } else {
        id = trk_dense_ref(w->defs, TRK_REGIONS, region);
    }
    if (trk_is_wide(ev) && (site = call_site_of(w, batch, ev, region)) == TRK_NONE)
        lose_attributes(e, batch, ev);
    put_call(e, t, site == TRK_NONE ? ELG_ENTER : ELG_ENTER_CS, site == TRK_NONE ? &id : &site);
}

/* Returns the type of record. */
static unsigned prepare_exit(trk_elg_encoder *e, trk_elg_thread_state *t, const trk_frame *frame)
{
    const trk_elg_region *info = &e->w->regions[frame->region];
    unsigned type = (unsigned)frame->user[0];

    if (type == ELG_OMP_COLLEXIT)
        t->teams -= info->type == ELG_REGION_PARALLEL;
    else
        t->has_exit_fields = false;
    if (type == ELG_MPI_WINCOLLEXIT || (type == ELG_MPI_WINEXIT && t->exit_fields[2]))
        trk_elg_end_epoch(e, t, t->exit_fields[0], !info->completion);
    if (type != ELG_OMP_COLLEXIT || !e->w->uneven[t->pid])
        return type;
    e->lost[ELG_LOST_TEAM][TRK_EV_LEAVE]++;
    return ELG_EXIT;
}

static inline void add_leave(trk_elg_encoder *e, trk_elg_thread_state *t, const trk_batch *batch,
                             const trk_event *ev, uint32_t region)
{
    trk_step step = trk_stack_leave(&t->stack, region);
    unsigned type = step.closed_count ? (unsigned)step.closed->user[0] : 0;

    t->leaves++;
    if (TRK_UNLIKELY(type == 0)) {
        e->lost[step.closed_count ? ELG_LOST_WHOLE : ELG_LOST_UNBALANCED][trk_kind(ev)]++;
        return;
    }
    if (type != ELG_EXIT)
        type = prepare_exit(e, t, step.closed);
    if (trk_is_wide(ev))
        lose_attributes(e, batch, ev);
    put_call(e, t, type, t->exit_fields);
}

/* What stands for a communicator of the model on this thread: the world if it has no group. */
static trk_elg_comm comm_of(const trk_elg_writer *w, const trk_elg_thread_state *t, uint64_t index)
{
    bool known = index < trk_defs_count(w->defs, TRK_COMMS) && w->comms[index].id != TRK_NONE;
    trk_elg_comm comm = known ? w->comms[index] : w->comm_list.items[0];

    if (w->merged && w->groups.items[comm.group].self)
        comm.id += t->pid;
    return comm;
}

static uint32_t request_id(trk_elg_encoder *e, trk_event_kind kind, uint64_t request)
{
    if (request >= ELG_NO_ID)
        e->lost[ELG_LOST_REQUEST][kind]++;
    return (uint32_t)(request % ELG_NO_ID);
}

static void put_message(trk_elg_encoder *e, const trk_elg_thread_state *t, const trk_batch *batch,
                        const trk_event *ev, uint32_t peer)
{
    const uint64_t *f = trk_fields(batch, ev);
    trk_event_kind kind = trk_kind(ev);
    bool send = trk_is_send(kind), requested = kind == TRK_EV_MPI_ISEND || kind == TRK_EV_MPI_IRECV;

    e->has_loose_messages |= trk_stack_depth(&t->stack) == 0;
    if (requested && e->w->merged) {
        e->lost[ELG_LOST_REQUEST][kind]++;
    } else if (requested) {
        trk_elg_emit_def(&e->file->buf, ELG_ATTR_UI4, ELG_ATTR_REQUEST,
                         request_id(e, kind, f[TRK_MSG_REQUEST]));
        e->file->counts[ELG_ATTR_UI4 - ELG_FIRST_COUNTED]++;
    }
    trk_elg_emit(e, send ? ELG_MPI_SEND : ELG_MPI_RECV, t->lid, peer,
                 comm_of(e->w, t, f[TRK_MSG_COMM]).id, f[TRK_MSG_TAG],
                 send ? trk_elg_size(e, kind, f[TRK_MSG_BYTES]) : 0);
}

void trk_elg_encode_message(trk_elg_encoder *e, const trk_batch *batch, const trk_event *ev,
                            uint32_t peer_location)
{
    const trk_elg_thread_state *t = &e->threads[trk_slot(e->lane, ev)];

    set_time(e, t, ev);
    lose_attributes(e, batch, ev);
    put_message(e, t, batch, ev, e->w->lids[peer_location]);
}

static bool add_message(trk_elg_encoder *e, const trk_elg_thread_state *t, const trk_batch *batch,
                        const trk_event *ev)
{
    const uint64_t *f = trk_fields(batch, ev);
    uint32_t group = comm_of(e->w, t, f[TRK_MSG_COMM]).group;
    uint32_t pid = trk_elg_peer(e->w, f[TRK_MSG_COMM], trk_location(ev), f[TRK_MSG_PEER]);
    uint32_t peer = trk_elg_peer_field(e->w, group, pid);

    if (peer == TRK_NONE || trk_elg_rank(e->w, group, t->pid) == TRK_NONE)
        return false;
    put_message(e, t, batch, ev, peer);
    return true;
}

static bool add_collective(trk_elg_encoder *e, trk_elg_thread_state *t, const trk_event *ev,
                           const uint64_t *f)
{
    const trk_elg_writer *w = e->w;
    const trk_frame *top = trk_stack_top(&t->stack);
    trk_elg_comm comm = comm_of(w, t, f[TRK_COLL_COMM]);

    if (!top || !trk_elg_holds_collective(w, trk_location(ev), top->region, f) ||
        trk_elg_rank(w, comm.group, t->pid) == TRK_NONE)
        return false;

    uint32_t root = trk_elg_peer(w, f[TRK_COLL_COMM], trk_location(ev), f[TRK_COLL_ROOT]);
    uint64_t fields[] = { trk_elg_peer_field(w, comm.group, root), comm.id,
                          trk_elg_size(e, trk_kind(ev), f[TRK_COLL_SENT]),
                          trk_elg_size(e, trk_kind(ev), f[TRK_COLL_RECEIVED]) };
    return trk_elg_set_exit(t, ELG_MPI_COLLEXIT, fields, TRK_COUNT(fields));
}

static bool add_openmp(trk_elg_encoder *e, trk_elg_thread_state *t, unsigned type,
                       trk_payload payload)
{
    if (type == ELG_OMP_JOIN && t->forks == 0)
        return false;
    t->forks += type == ELG_OMP_FORK;
    t->forks -= type == ELG_OMP_JOIN;
    /* A lock's id is the last field but one, in the old kinds and the new. */
    trk_elg_emit(e, type, t->lid,
                 type >= ELG_OMP_ALOCK ? payload.fields[payload.field_words - 2] : 0);
    return true;
}

static bool add_other(trk_elg_encoder *e, trk_elg_thread_state *t, const trk_batch *batch,
                      const trk_event *ev)
{
    static const uint8_t types[TRK_EV_COUNT] = {
        [TRK_EV_MPI_ISEND_COMPLETE] = ELG_MPI_SEND_COMPLETE,
        [TRK_EV_MPI_IRECV_REQUEST] = ELG_MPI_RECV_REQUEST,
        [TRK_EV_MPI_REQUEST_TEST] = ELG_MPI_REQUEST_TESTED,
        [TRK_EV_MPI_REQUEST_CANCELLED] = ELG_MPI_CANCELLED,
        [TRK_EV_THREAD_FORK] = ELG_OMP_FORK,
        [TRK_EV_THREAD_JOIN] = ELG_OMP_JOIN,
        [TRK_EV_THREAD_ACQUIRE_LOCK] = ELG_OMP_ALOCK,
        [TRK_EV_THREAD_RELEASE_LOCK] = ELG_OMP_RLOCK,
        [TRK_EV_OMP_FORK] = ELG_OMP_FORK,
        [TRK_EV_OMP_JOIN] = ELG_OMP_JOIN,
        [TRK_EV_OMP_ACQUIRE_LOCK] = ELG_OMP_ALOCK,
        [TRK_EV_OMP_RELEASE_LOCK] = ELG_OMP_RLOCK,
    };
    uint64_t scratch;
    trk_payload payload = trk_event_payload(batch, ev, &scratch);
    trk_event_kind kind = trk_kind(ev);
    unsigned type = types[kind];

    if (trk_has_envelope(kind))
        return add_message(e, t, batch, ev);
    if (trk_event_schema[kind].classes & TRK_CLASS_RMA)
        return trk_elg_encode_rma(e, t, batch, ev);
    if (type >= ELG_MPI_SEND_COMPLETE && !e->w->merged) {
        trk_elg_emit(e, type, t->lid, request_id(e, kind, payload.fields[0]));
        return true;
    }
    if (type && type < ELG_MPI_SEND_COMPLETE)
        return trk_elg_is_openmp(batch, ev) && add_openmp(e, t, type, payload);
    switch (kind) {
    case TRK_EV_METRIC:
        add_metric(e, t, payload);
        return true;
    case TRK_EV_MPI_COLLECTIVE_END:
        return add_collective(e, t, ev, payload.fields);
    case TRK_EV_MPI_COLLECTIVE_BEGIN: /* the enter stands for it, or its end is counted */
        return true;
    case TRK_EV_THREAD_TEAM_BEGIN: /* the parallel region stands for these */
    case TRK_EV_THREAD_TEAM_END:
        return e->w->found.has_forks;
    default:
        return false;
    }
}

void trk_elg_encode(trk_elg_encoder *e, const trk_batch *batch, const trk_event *first,
                    const trk_event *end)
{
    for (const trk_event *ev = first; ev < end; ev++) {
        trk_elg_thread_state *t = &e->threads[trk_slot(e->lane, ev)];
        uint32_t region;
        trk_event_kind kind = trk_elg_flatten(e->w->defs, batch, ev, &region);

        if (TRK_UNLIKELY(t->lid == TRK_NONE)) {
            e->lost[ELG_LOST_WHOLE][trk_kind(ev)]++;
            continue;
        }
        set_time(e, t, ev);

        bool taken = TRK_UNLIKELY(t->end_type) && trk_elg_end_in_directory(e, t, batch, ev);
        if (kind == TRK_EV_ENTER)
            add_enter(e, t, batch, ev, region);
        else if (kind == TRK_EV_LEAVE)
            add_leave(e, t, batch, ev, region);
        else if (taken || add_other(e, t, batch, ev))
            lose_attributes(e, batch, ev);
        else
            e->lost[ELG_LOST_WHOLE][kind]++;
    }
}

trk_status trk_elg_encoder_init(trk_elg_encoder *e, const trk_elg_writer *w, const trk_lane *lane,
                                size_t files)
{
    size_t columns = w->column_count;

    *e = (trk_elg_encoder){ .w = w,
                            .lane = lane,
                            .buffer_size = trk_buffer_size(lane->memory / files) };
    e->threads = trk_zeroed(lane->count, sizeof *e->threads);
    e->metrics = trk_zeroed(lane->count * columns, sizeof *e->metrics);
    if (!e->threads || !e->metrics)
        return trk_fail_memory(lane->err);
    for (unsigned type = ELG_FIRST_EVENT; type < ELG_TYPES; type++)
        e->sizes[type] = (uint8_t)trk_elg_event_size(type, (unsigned)columns);
    for (uint32_t slot = 0; slot < lane->count; slot++) {
        uint32_t location = lane->locations[slot];
        e->threads[slot] = (trk_elg_thread_state){
            .lid = w->lids[location],
            .pid = w->pids[location],
            .unclosed = w->unclosed[location],
            .metrics = e->metrics + slot * columns,
        };
    }
    return TRK_OK;
}

trk_status trk_elg_encoder_finish(trk_elg_encoder *e)
{
    trk_context *ctx = e->w->pipeline->ctx;

    trk_elg_finish_transfers(e);
    if (e->has_loose_messages)
        trk_note(ctx,
                 "some messages are outside any region, which the analysers of Scalasca refuse");
    trk_lose(ctx, e->unwritten_values, "metric values");
    for (size_t loss = 0; loss < ELG_LOSSES; loss++)
        for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
            if (e->lost[loss][kind])
                trk_lose(ctx, e->lost[loss][kind], "%s%s events%s", loss_texts[loss].before,
                         trk_event_schema[kind].name, loss_texts[loss].after);
    return trk_elg_encoder_check(e);
}

void trk_elg_encoder_free(trk_elg_encoder *e)
{
    for (uint32_t slot = 0; e->threads && slot < e->lane->count; slot++)
        trk_stack_free(&e->threads[slot].stack);
    for (size_t pid = 0; e->pending && pid < e->w->masters.count; pid++) {
        trk_vec_free(&e->pending[pid][0]);
        trk_vec_free(&e->pending[pid][1]);
    }
    free(e->pending);
    free(e->threads);
    free(e->metrics);
    trk_map_free(&e->transfers);
}
