/* From event records to the model's events.
 *
 * An exit record says what its call was, where the model has an event at each end of the call. So
 * the region has to tell at the enter whether a collective operation or a thread team begins. */
#include "formats/epilog/stream.h"
#include "lib/model/placeholder.h"
#include "lib/model/ranks.h"

#define emit(s, rec, kind, ...) \
    trk_batch_emit((s)->batch, (rec)->time, (rec)->location, kind, __VA_ARGS__)

static void emit_bare(trk_elg_stream *s, const trk_elg_record *rec, trk_event_kind kind)
{
    trk_batch_add(s->batch, rec->time, rec->location, kind, (trk_payload){ 0 });
}

void trk_elg_drop(trk_elg_stream *s, trk_elg_drop_reason why, unsigned type)
{
    uint64_t *count = trk_map_slot_for(&s->losses, (uint64_t)why << 8 | type);

    if (count)
        ++*count;
    s->batch->failed |= !count;
}

/* The rank by which a location names another. Without a group, that in the world will do. */
static uint32_t rank_of(const trk_elg_stream *s, uint64_t comm, uint32_t from, uint32_t to)
{
    const trk_ranks *ranks = s->r->input.defs->ranks;

    if (to != TRK_NONE && trk_comm_peers(ranks, comm, from) == TRK_NONE)
        return ranks->process_of[to];
    return trk_location_rank(ranks, comm, from, to);
}

/* The peer is every record's first field: a location in a merged file, a rank of the world in an
 * old directory, and otherwise a rank of the communicator already. */
static uint32_t peer_rank(const trk_elg_stream *s, const trk_elg_record *rec, uint64_t comm)
{
    const trk_elg_reader *r = s->r;
    uint32_t peer = (uint32_t)rec->fields[0];

    if (peer == ELG_NO_ID || (r->directory && r->main.version >= ELG_VERSION_RANKS))
        return peer;
    if (!r->directory)
        return rank_of(s, comm, rec->location, trk_find_location(r->input.defs, peer));

    uint32_t process = trk_ids_find(&r->ids, TRK_LOCATION_GROUPS, peer);
    if (process == TRK_NONE)
        return TRK_NONE;
    return rank_of(s, comm, rec->location, r->input.defs->ranks->processes[process].master);
}

static uint32_t process_of(const trk_elg_stream *s, const trk_elg_record *rec)
{
    return s->r->input.defs->ranks->process_of[rec->location];
}

static void add_metrics(trk_elg_stream *s, const trk_elg_record *rec)
{
    uint64_t words[TRK_METRIC_VALUES + 2 * ELG_MAX_METRICS], *word = words;

    *word++ = 0;
    for (size_t i = 0; i < s->r->metric_count; i++) {
        *word++ = s->r->metric_types[i];
        *word++ = trk_load(rec->metrics + 8 * i, 8, s->file.big_endian);
    }
    if (s->r->metric_count)
        trk_batch_add(s->batch, rec->time, rec->location, TRK_EV_METRIC,
                      (trk_payload){ words, (size_t)(word - words), NULL, 0 });
}

static inline trk_elg_call call_of(const trk_elg_stream *s, uint32_t region)
{
    return region < s->r->input.defs->tables[TRK_REGIONS].count ? s->r->regions[region].call
                                                                : ELG_PLAIN;
}

static void add_team_event(trk_elg_stream *s, const trk_elg_record *rec, trk_event_kind kind)
{
    emit(s, rec, kind, trk_ids_find(&s->r->ids, TRK_COMMS, ELG_TEAM_COMM(process_of(s, rec))));
}

static void add_enter(trk_elg_stream *s, const trk_elg_record *rec, uint32_t region,
                      uint64_t call_site)
{
    trk_elg_call call = call_of(s, region);
    const uint64_t field = region, attribute[TRK_ATTR_WORDS] = { 0, TRK_TYPE_UINT32, call_site };

    if (s->r->skimming)
        return;
    s->batch->failed |=
        !trk_stack_enter(trk_elg_stack_of(s, rec->location), rec->time, region).opened_count;
    if (call == ELG_TEAM_CALL)
        add_team_event(s, rec, TRK_EV_THREAD_TEAM_BEGIN);
    add_metrics(s, rec);
    trk_batch_add(s->batch, rec->time, rec->location, TRK_EV_ENTER,
                  (trk_payload){ &field, 1, attribute, call_site != TRK_NONE });
    if (call == ELG_MPI_CALL)
        emit_bare(s, rec, TRK_EV_MPI_COLLECTIVE_BEGIN);
    if (call == ELG_WINDOW_CALL)
        emit_bare(s, rec, TRK_EV_RMA_COLLECTIVE_BEGIN);
}

static void add_call_site_enter(trk_elg_stream *s, const trk_elg_record *rec)
{
    const trk_def *site = trk_defs_get(s->r->input.defs, TRK_CALLSITES, rec->fields[0]);

    add_enter(s, rec, site ? (uint32_t)site->words[TRK_CALLSITE_ENTERED] : TRK_NONE,
              site && !site->placeholder ? rec->fields[0] : TRK_NONE);
}

/* The files of a directory are read in no fixed order. So that the two placeholders get the same
 * numbers in any run, TRACING always comes first there. */
static trk_status add_measurement_enter(trk_elg_stream *s, const trk_elg_record *rec,
                                        uint32_t region, const char *name, trk_error *err)
{
    const trk_defs *defs = s->r->input.defs;
    uint32_t first;

    if (region == TRK_NONE && s->r->directory && s->r->tracing == TRK_NONE)
        TRK_TRY(trk_late_add(defs, TRK_REGIONS, ELG_NO_ID, "TRACING", &first, err));
    if (region == TRK_NONE)
        TRK_TRY(trk_late_add(defs, TRK_REGIONS, ELG_NO_ID, name, &region, err));
    add_enter(s, rec, region, TRK_NONE);
    return TRK_OK;
}

static void end_window_call(trk_elg_stream *s, const trk_elg_record *rec, uint64_t op,
                            uint64_t window)
{
    if (window != TRK_NONE &&
        (op == TRK_OP_CREATE_HANDLE || op == TRK_OP_CREATE_HANDLE_AND_ALLOCATE))
        emit(s, rec, TRK_EV_RMA_WIN_CREATE, window);
    if (window != TRK_NONE && op == TRK_OP_DESTROY_HANDLE)
        emit(s, rec, TRK_EV_RMA_WIN_DESTROY, window);
    emit(s, rec, TRK_EV_RMA_COLLECTIVE_END, op,
         TRK_SYNC_LEVEL_PROCESS | (op == TRK_OP_BARRIER ? TRK_SYNC_LEVEL_MEMORY : 0u), window,
         TRK_ROOT_NONE, 0, 0);
}

/* Where the exit is not the one that the region promised, the operation begins only now, or ends
 * without a communicator or window. */
static void end_operation(trk_elg_stream *s, const trk_elg_record *rec, uint32_t region)
{
    const uint64_t *f = rec->fields;
    trk_elg_call call = call_of(s, region);
    bool defined = region < trk_defs_count(s->r->input.defs, TRK_REGIONS);
    uint64_t op = defined ? s->r->regions[region].op : TRK_OP_BARRIER;

    if (rec->type == ELG_MPI_COLLEXIT) {
        if (call != ELG_MPI_CALL)
            emit_bare(s, rec, TRK_EV_MPI_COLLECTIVE_BEGIN);
        emit(s, rec, TRK_EV_MPI_COLLECTIVE_END, op, f[1], peer_rank(s, rec, f[1]), f[2], f[3]);
    } else if (call == ELG_MPI_CALL) {
        emit(s, rec, TRK_EV_MPI_COLLECTIVE_END, op, TRK_NONE, TRK_ROOT_NONE, 0, 0);
    }
    if (rec->type == ELG_MPI_WINCOLLEXIT) {
        if (call != ELG_WINDOW_CALL)
            emit_bare(s, rec, TRK_EV_RMA_COLLECTIVE_BEGIN);
        end_window_call(s, rec, op, f[0]);
    } else if (call == ELG_WINDOW_CALL) {
        end_window_call(s, rec, op, TRK_NONE);
    }
    if (rec->type == ELG_MPI_WINEXIT)
        emit(s, rec, TRK_EV_RMA_GROUP_SYNC,
             TRK_SYNC_LEVEL_PROCESS | (f[2] ? TRK_SYNC_LEVEL_MEMORY : 0u), f[0], f[1]);
    if (rec->type == ELG_COLLEXIT)
        trk_elg_drop(s, ELG_NO_COUNTERPART, rec->type);
}

static void add_exit(trk_elg_stream *s, const trk_elg_record *rec)
{
    trk_stack *stack = trk_elg_stack_of(s, rec->location);
    const trk_frame *top = trk_stack_top(stack);

    if (!top) {
        trk_elg_drop(s, ELG_NO_ENTER, rec->type);
        return;
    }

    uint32_t region = top->region;
    trk_stack_leave(stack, region);
    end_operation(s, rec, region);
    add_metrics(s, rec);
    trk_batch_add_call(s->batch, rec->time, rec->location, TRK_EV_LEAVE, region);
    if (call_of(s, region) == ELG_TEAM_CALL)
        add_team_event(s, rec, TRK_EV_THREAD_TEAM_END);
}

static void add_message(trk_elg_stream *s, const trk_elg_record *rec)
{
    const uint64_t *f = rec->fields;
    bool send = rec->type == ELG_MPI_SEND;
    bool requested = s->request_at == trk_source_offset(&s->file.source);
    uint64_t words[] = { peer_rank(s, rec, f[1]), f[1], f[2], send ? f[3] : 0, s->request };
    trk_event_kind blocking = send ? TRK_EV_MPI_SEND : TRK_EV_MPI_RECV;
    trk_event_kind pending = send ? TRK_EV_MPI_ISEND : TRK_EV_MPI_IRECV;

    s->attributes -= requested;
    trk_batch_add(s->batch, rec->time, rec->location, requested ? pending : blocking,
                  (trk_payload){ words, TRK_COUNT(words) - !requested, NULL, 0 });
}

/* A release may be recorded after the next thread's acquisition, so each thread keeps its order. */
static void add_lock(trk_elg_stream *s, const trk_elg_record *rec)
{
    bool acquire = rec->type == ELG_OMP_ALOCK;
    uint64_t lock = rec->fields[0];
    uint64_t *count = trk_map_slot_for(&s->acquisitions, (uint64_t)process_of(s, rec) << 32 | lock);
    uint64_t *order = trk_map_slot_for(&s->lock_orders, (uint64_t)rec->location << 32 | lock);

    if (!count || !order) {
        s->batch->failed = true;
        return;
    }
    *count += acquire;
    if (acquire || *order == 0)
        *order = *count;
    emit(s, rec, acquire ? TRK_EV_THREAD_ACQUIRE_LOCK : TRK_EV_THREAD_RELEASE_LOCK,
         TRK_PARADIGM_OPENMP, lock, (uint32_t)*order);
    if (!acquire)
        *order = 0;
}

/* A merged file has two records of a transfer on its target, where the model has all events on the
 * origin. */
static void add_target_record(trk_elg_stream *s, trk_elg_record *rec)
{
    const uint64_t *f = rec->fields;
    uint32_t target = rec->location;

    rec->location = s->r->directory ? TRK_NONE : trk_find_location(s->r->input.defs, f[0]);
    if (rec->location == TRK_NONE) {
        trk_elg_drop(s, s->r->directory ? ELG_NO_COUNTERPART : ELG_NO_LOCATION, rec->type);
    } else if (rec->type == ELG_MPI_PUT_1TE) {
        emit(s, rec, TRK_EV_RMA_OP_COMPLETE_REMOTE, f[1], f[2]);
    } else {
        s->issued_gets -= s->issued_gets > 0;
        emit(s, rec, TRK_EV_RMA_GET, f[1],
             rank_of(s, trk_window_comm(s->r->input.defs, f[1]), rec->location, target), f[3],
             f[2]);
    }
}

static void add_window_event(trk_elg_stream *s, const trk_elg_record *rec)
{
    const uint64_t *f = rec->fields;
    uint64_t remote = peer_rank(s, rec, trk_window_comm(s->r->input.defs, f[1]));

    if (rec->type == ELG_MPI_WIN_LOCK)
        emit(s, rec, TRK_EV_RMA_REQUEST_LOCK, f[1], remote, 0,
             f[2] == ELG_LOCK_SHARED ? TRK_LOCK_IS_SHARED : TRK_LOCK_IS_EXCLUSIVE);
    else if (rec->type == ELG_MPI_WIN_UNLOCK)
        emit(s, rec, TRK_EV_RMA_RELEASE_LOCK, f[1], remote, 0);
    else
        emit(s, rec, rec->type == ELG_MPI_PUT_1TS ? TRK_EV_RMA_PUT : TRK_EV_RMA_GET, f[1], remote,
             f[3], f[2]);
}

trk_status trk_elg_translate(trk_elg_stream *s, trk_elg_record *rec, trk_error *err)
{
    static const trk_event_kind request_kinds[] = { TRK_EV_MPI_ISEND_COMPLETE,
                                                    TRK_EV_MPI_IRECV_REQUEST,
                                                    TRK_EV_MPI_REQUEST_TEST,
                                                    TRK_EV_MPI_REQUEST_CANCELLED };
    const uint64_t *f = rec->fields;

    switch (rec->type) {
    case ELG_ENTER:
        add_enter(s, rec, (uint32_t)f[0], TRK_NONE);
        break;
    case ELG_ENTER_CS:
        add_call_site_enter(s, rec);
        break;
    case ELG_LOG_OFF:
        return add_measurement_enter(s, rec, s->r->pausing, "PAUSING", err);
    case ELG_ENTER_TRACING:
        return add_measurement_enter(s, rec, s->r->tracing, "TRACING", err);
    case ELG_MPI_SEND:
    case ELG_MPI_RECV:
        add_message(s, rec);
        break;
    case ELG_MPI_SEND_COMPLETE:
    case ELG_MPI_RECV_REQUEST:
    case ELG_MPI_REQUEST_TESTED:
    case ELG_MPI_CANCELLED:
        emit(s, rec, request_kinds[rec->type - ELG_MPI_SEND_COMPLETE], f[0]);
        break;
    case ELG_OMP_FORK:
        emit(s, rec, TRK_EV_THREAD_FORK, TRK_PARADIGM_OPENMP,
             s->r->input.defs->ranks->processes[process_of(s, rec)].count);
        break;
    case ELG_OMP_JOIN:
        emit(s, rec, TRK_EV_THREAD_JOIN, TRK_PARADIGM_OPENMP);
        break;
    case ELG_OMP_ALOCK:
    case ELG_OMP_RLOCK:
        add_lock(s, rec);
        break;
    case ELG_MPI_PUT_1TS:
    case ELG_MPI_GET_1TS_REMOTE:
    case ELG_MPI_WIN_LOCK:
    case ELG_MPI_WIN_UNLOCK:
        add_window_event(s, rec);
        break;
    case ELG_MPI_PUT_1TE:
    case ELG_MPI_GET_1TS:
        add_target_record(s, rec);
        break;
    case ELG_MPI_PUT_1TE_REMOTE:
        emit(s, rec, TRK_EV_RMA_OP_COMPLETE_REMOTE, f[1], f[2]);
        break;
    case ELG_MPI_GET_1TE:
        emit(s, rec, TRK_EV_RMA_OP_COMPLETE_NON_BLOCKING, f[1], f[2]);
        break;
    case ELG_MPI_GET_1TO:
        s->issued_gets++;
        break;
    default:
        /* What else has metrics is an exit. */
        if (rec->metrics)
            add_exit(s, rec);
        else
            trk_elg_drop(s, ELG_NO_COUNTERPART, rec->type);
    }
    return TRK_OK;
}
