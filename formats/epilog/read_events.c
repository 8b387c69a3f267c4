/* From event records to the model's events.
 *
 * An exit record says what its call was, where the model has an event at each end of the call. So
 * the region has to tell at the enter whether a collective operation or a thread team begins. */
#include <inttypes.h>
#include <math.h>

#include "formats/epilog/reader.h"
#include "lib/base/number.h"
#include "lib/model/placeholder.h"
#include "lib/model/ranks.h"
#include "lib/track/stack.h"

/* Why a record is not in the model. */
typedef enum { NO_COUNTERPART, NO_LOCATION, NO_ENTER, TOO_EARLY } loss;

static const char *const loss_texts[] = {
    [NO_COUNTERPART] = "records",
    [NO_LOCATION] = "records of undefined locations",
    [NO_ENTER] = "records without an enter",
    [TOO_EARLY] = "times before the first record of the trace",
};

static const trk_table id_tables[ELG_ID_KINDS] = { TRK_LOCATIONS, TRK_REGIONS, TRK_CALLSITES,
                                                   TRK_COMMS,     TRK_GROUPS,  TRK_RMA_WINS };

typedef struct {
    trk_stream stream;
    trk_elg_reader *r;
    trk_elg_part *part;
    trk_elg_file file;
    trk_lane lane;
    trk_stack *stacks; /* by slot */
    trk_batch *batch;

    uint64_t events;
    uint64_t latest;      /* of all times so far */
    uint32_t latest_on;   /* the location that has it */
    uint64_t request;     /* from an attribute, for the record at */
    uint64_t request_at;  /* this offset */
    uint64_t attributes;  /* ATTR_UI4 records that no event has used */
    uint64_t issued_gets; /* MPI_GET_1TO records that no MPI_GET_1TS has followed */
    trk_map acquisitions; /* by process << 32 | lock */
    trk_map lock_orders;  /* by location << 32 | lock: that of the acquisition it holds, or 0 */
    trk_map losses;       /* by loss << 8 | type */
} event_stream;

/* An event record whose ids have become indices. */
typedef struct {
    unsigned type;
    uint32_t location;
    uint64_t time;
    uint64_t fields[ELG_MAX_FIELDS];
    const uint8_t *metrics;
} record;

#define fail_here(s, err, code, ...)                                                         \
    trk_fail_at(err, code, (s)->file.source.file.name, trk_source_offset(&(s)->file.source), \
                __VA_ARGS__)

#define emit(s, rec, kind, ...) \
    trk_batch_emit((s)->batch, (rec)->time, (rec)->location, kind, __VA_ARGS__)

static void emit_bare(event_stream *s, const record *rec, trk_event_kind kind)
{
    trk_batch_add(s->batch, rec->time, rec->location, kind, (trk_payload){ 0 });
}

static void lose(event_stream *s, loss why, unsigned type)
{
    uint64_t *count = trk_map_slot_for(&s->losses, (uint64_t)why << 8 | type);

    if (count)
        ++*count;
    s->batch->failed |= !count;
}

/* Late placeholders are numbered as they come, which only a single file does in a fixed order. An
 * undefined location is TRK_NONE. */
static trk_status find_sparse(event_stream *s, trk_elg_id_kind kind, uint32_t local,
                              uint32_t *index, trk_error *err)
{
    const trk_elg_reader *r = s->r;
    trk_table table = id_tables[kind];
    bool as_comm = kind == ELG_GROUP_IDS && r->main.version < ELG_VERSION_RANKS;
    uint32_t id = trk_elg_map_id(&s->part->maps[as_comm ? ELG_COMM_IDS : kind], local);

    *index = TRK_NONE;
    if (local == ELG_NO_ID && kind != ELG_LOCATION_IDS)
        return TRK_OK;
    if (id == ELG_NO_ID && r->directory)
        return fail_here(s, err, TRK_E_CORRUPT, "an event has %s %u, which " EPIK_MAP " lacks",
                         trk_table_names[table], local);
    *index =
        trk_ids_find(&r->ids, table, (uint64_t)id + (table == TRK_GROUPS ? ELG_FIRST_GROUP : 0));
    if (*index != TRK_NONE)
        return TRK_OK;
    if (r->directory)
        return fail_here(s, err, TRK_E_CORRUPT,
                         "an event has %s %u, which " EPIK_DEFINITIONS " lacks",
                         trk_table_names[table], id);
    if (table == TRK_LOCATIONS)
        return TRK_OK;
    return trk_late_add(r->input.defs, table, id, trk_name_missing(table, id).text, index, err);
}

static inline trk_status find(event_stream *s, trk_elg_id_kind kind, uint32_t local,
                              uint32_t *index, trk_error *err)
{
    *index = trk_elg_map_id(&s->part->maps[kind], local);
    return TRK_LIKELY(*index < s->r->dense_ids[kind]) ? TRK_OK
                                                      : find_sparse(s, kind, local, index, err);
}

static trk_status read_fields(event_stream *s, record *rec, const uint8_t *at, trk_error *err)
{
    static const char letters[ELG_ID_KINDS + 1] = "-RSCGW";
    uint64_t *field = rec->fields;

    for (const char *letter = trk_elg_layouts[rec->type].fields; *letter; letter++) {
        if (*letter == 'M') {
            rec->metrics = at;
            at += (size_t)8 * s->r->metric_count;
            continue;
        }

        unsigned size = trk_elg_field_size(*letter);
        uint32_t value = (uint32_t)trk_load(at, size, s->file.big_endian);
        if (*letter <= 'Z' && *letter != 'P')
            TRK_TRY(
                find(s, (trk_elg_id_kind)(strchr(letters, *letter) - letters), value, &value, err));
        *field++ = value;
        at += size;
    }
    return TRK_OK;
}

/* The rank by which a location names another. Without a group, that in the world will do. */
static uint32_t rank_of(const event_stream *s, uint64_t comm, uint32_t from, uint32_t to)
{
    const trk_ranks *ranks = s->r->input.defs->ranks;

    if (to != TRK_NONE && trk_comm_peers(ranks, comm, from) == TRK_NONE)
        return ranks->process_of[to];
    return trk_location_rank(ranks, comm, from, to);
}

/* The peer is every record's first field: a location in a merged file, a rank of the world in an
 * old directory, and otherwise a rank of the communicator already. */
static uint32_t peer_rank(const event_stream *s, const record *rec, uint64_t comm)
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

static uint64_t window_comm(const event_stream *s, uint64_t window)
{
    const trk_def *def = trk_defs_get(s->r->input.defs, TRK_RMA_WINS, window);

    return def ? def->words[TRK_WIN_COMM] : TRK_NONE;
}

static uint32_t process_of(const event_stream *s, const record *rec)
{
    return s->r->input.defs->ranks->process_of[rec->location];
}

static void add_metrics(event_stream *s, const record *rec)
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

static inline trk_elg_call call_of(const event_stream *s, uint32_t region)
{
    return region < s->r->input.defs->tables[TRK_REGIONS].count ? s->r->calls[region] : ELG_PLAIN;
}

static inline trk_stack *stack_of(const event_stream *s, uint32_t location)
{
    return &s->stacks[s->lane.slot_of[location]];
}

static void add_team_event(event_stream *s, const record *rec, trk_event_kind kind)
{
    emit(s, rec, kind, trk_ids_find(&s->r->ids, TRK_COMMS, ELG_TEAM_COMM(process_of(s, rec))));
}

static void add_enter(event_stream *s, const record *rec, uint32_t region, uint64_t call_site)
{
    trk_elg_call call = call_of(s, region);
    const uint64_t field = region, attribute[TRK_ATTR_WORDS] = { 0, TRK_TYPE_UINT32, call_site };

    if (s->r->skimming)
        return;
    s->batch->failed |=
        !trk_stack_enter(stack_of(s, rec->location), rec->time, region).opened_count;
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

static void add_call_site_enter(event_stream *s, const record *rec)
{
    const trk_def *site = trk_defs_get(s->r->input.defs, TRK_CALLSITES, rec->fields[0]);

    add_enter(s, rec, site ? (uint32_t)site->words[TRK_CALLSITE_ENTERED] : TRK_NONE,
              site && !site->placeholder ? rec->fields[0] : TRK_NONE);
}

static trk_status add_measurement_enter(event_stream *s, const record *rec, uint32_t region,
                                        const char *name, trk_error *err)
{
    if (region == TRK_NONE)
        TRK_TRY(trk_late_add(s->r->input.defs, TRK_REGIONS, ELG_NO_ID, name, &region, err));
    add_enter(s, rec, region, TRK_NONE);
    return TRK_OK;
}

static void end_window_call(event_stream *s, const record *rec, uint64_t op, uint64_t window)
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
static void end_operation(event_stream *s, const record *rec, uint32_t region)
{
    const uint64_t *f = rec->fields;
    trk_elg_call call = call_of(s, region);
    bool defined = region < trk_defs_count(s->r->input.defs, TRK_REGIONS);
    uint64_t op = defined ? s->r->operations[region] : TRK_OP_BARRIER;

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
        lose(s, NO_COUNTERPART, rec->type);
}

static void add_exit(event_stream *s, const record *rec)
{
    trk_stack *stack = stack_of(s, rec->location);
    const trk_frame *top = trk_stack_top(stack);

    if (!top) {
        lose(s, NO_ENTER, rec->type);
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

static void add_message(event_stream *s, const record *rec)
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
static void add_lock(event_stream *s, const record *rec)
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
static void add_target_record(event_stream *s, record *rec)
{
    const uint64_t *f = rec->fields;
    uint32_t target = rec->location;

    rec->location = s->r->directory ? TRK_NONE : trk_find_location(s->r->input.defs, f[0]);
    if (rec->location == TRK_NONE) {
        lose(s, s->r->directory ? NO_COUNTERPART : NO_LOCATION, rec->type);
    } else if (rec->type == ELG_MPI_PUT_1TE) {
        emit(s, rec, TRK_EV_RMA_OP_COMPLETE_REMOTE, f[1], f[2]);
    } else {
        s->issued_gets -= s->issued_gets > 0;
        emit(s, rec, TRK_EV_RMA_GET, f[1], rank_of(s, window_comm(s, f[1]), rec->location, target),
             f[3], f[2]);
    }
}

static void add_window_event(event_stream *s, const record *rec)
{
    const uint64_t *f = rec->fields;
    uint64_t remote = peer_rank(s, rec, window_comm(s, f[1]));

    if (rec->type == ELG_MPI_WIN_LOCK)
        emit(s, rec, TRK_EV_RMA_REQUEST_LOCK, f[1], remote, 0,
             f[2] == ELG_LOCK_SHARED ? TRK_LOCK_IS_SHARED : TRK_LOCK_IS_EXCLUSIVE);
    else if (rec->type == ELG_MPI_WIN_UNLOCK)
        emit(s, rec, TRK_EV_RMA_RELEASE_LOCK, f[1], remote, 0);
    else
        emit(s, rec, rec->type == ELG_MPI_PUT_1TS ? TRK_EV_RMA_PUT : TRK_EV_RMA_GET, f[1], remote,
             f[3], f[2]);
}

static trk_status add_record(event_stream *s, record *rec, trk_error *err)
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
            lose(s, NO_COUNTERPART, rec->type);
    }
    return TRK_OK;
}

static inline double ticks_of(const trk_elg_part *part, double origin, double local)
{
    return (trk_elg_common_time(part, local) - origin) * TRK_NANOSECONDS;
}

static trk_status odd_time(event_stream *s, unsigned type, double ticks, double local,
                           trk_error *err)
{
    if (!(ticks < 0) || isinf(ticks))
        return fail_here(s, err, TRK_E_CORRUPT,
                         "%s record has the time %g s, which is out of range",
                         trk_elg_type_name(type).text, local);
    if (ticks < -0.5)
        lose(s, TOO_EARLY, type);
    return TRK_OK;
}

/* The time of one location may fall, as in any format. */
static trk_status check_order(event_stream *s, uint32_t location, trk_error *err)
{
    if (location == s->latest_on || !s->r->input.order_matters)
        return TRK_OK;
    if (!s->r->directory)
        return fail_here(s, err, TRK_E_UNSUPPORTED,
                         "this event is earlier than one before it; to have the events sorted, "
                         "pass the file through a pipe");
    trk_note(s->r->input.ctx, "%s: the threads' events are not in time order",
             s->file.source.file.name);
    s->latest = 0;
    return TRK_OK;
}

static trk_status add_other(event_stream *s, const uint8_t *bytes, trk_error *err)
{
    unsigned type = bytes[1];
    uint64_t offset = trk_source_offset(&s->file.source), next = offset + 2 + bytes[0];

    if (type == 0)
        return fail_here(s, err, TRK_E_CORRUPT, "a record has the type 0; expected an event");
    s->events += type >= ELG_FIRST_EVENT;
    if (type == ELG_ATTR_UI4 && bytes[0] == 5 && bytes[2] == ELG_ATTR_REQUEST) {
        s->request = trk_load(bytes + 3, 4, s->file.big_endian);
        s->request_at = next;
        s->attributes++;
        return TRK_OK;
    }
    if (trk_elg_is_attribute(type) && s->request_at == offset)
        s->request_at = next;
    lose(s, NO_COUNTERPART, type);
    return TRK_OK;
}

static trk_status decode(event_stream *s, const uint8_t *bytes, trk_error *err)
{
    const trk_elg_reader *r = s->r;
    const uint8_t *at = bytes + 2;
    unsigned len = bytes[0], type = bytes[1], size = r->event_sizes[type];
    uint32_t location;

    if (TRK_UNLIKELY(size == 0))
        return add_other(s, bytes, err);
    s->events++;

    /* The rank files of a run without threads leave the location out. */
    if (len == size) {
        TRK_TRY(find(s, ELG_LOCATION_IDS, (uint32_t)trk_load(at, 4, s->file.big_endian), &location,
                     err));
        at += ELG_LID_SIZE;
    } else if (len + ELG_LID_SIZE == size && r->directory) {
        location = r->input.defs->ranks->processes[s->lane.index].master;
    } else {
        return fail_here(s, err, TRK_E_CORRUPT,
                         "%s record has %u bytes; with %u metrics, expected %u",
                         trk_elg_type_name(type).text, len, r->metric_count, size);
    }
    if (TRK_UNLIKELY(location == TRK_NONE)) {
        lose(s, NO_LOCATION, type);
        return TRK_OK;
    }
    if (TRK_UNLIKELY(r->input.stream_of[location] != s->lane.index))
        return fail_here(s, err, TRK_E_CORRUPT,
                         "an event has location %" PRIu64 ", which belongs to another rank",
                         trk_location_id(r->input.defs, location));

    double local = trk_bits_to_double(trk_load(at, 8, s->file.big_endian));
    double ticks = ticks_of(s->part, r->origin, local);
    uint64_t time = 0;
    if (TRK_LIKELY(ticks >= 0 && ticks < (double)INT64_MAX))
        time = (uint64_t)llrint(ticks);
    else
        TRK_TRY(odd_time(s, type, ticks, local, err));
    if (TRK_LIKELY(time >= s->latest)) {
        s->latest = time;
        s->latest_on = location;
    } else {
        TRK_TRY(check_order(s, location, err));
    }

    record rec = { .type = type, .location = location, .time = time };
    TRK_TRY(read_fields(s, &rec, at + 8, err));
    return add_record(s, &rec, err);
}

/* Takes a run of plain enters and exits without metrics, which are most of most traces. It stops at
 * anything out of the ordinary, and leaves that to decode. */
static TRK_ALWAYS_INLINE void decode_calls(event_stream *s, unsigned lid_size, bool big_endian)
{
    const trk_elg_reader *r = s->r;
    const trk_elg_part part = *s->part;
    const double origin = r->origin;
    const uint32_t regions = r->dense_ids[ELG_REGION_IDS],
                   locations = r->dense_ids[ELG_LOCATION_IDS];
    trk_source *source = &s->file.source;
    const uint8_t *at = source->data + source->pos, *end = source->data + source->len;
    trk_event *first = s->batch->events + s->batch->count, *out = first;
    const trk_event *full = s->batch->events + s->batch->limit;
    uint32_t location = lid_size ? 0 : r->input.defs->ranks->processes[s->lane.index].master;
    uint64_t latest = s->latest;

    for (; out < full && end - at >= ELG_MAX_RECORD; at += 2 + at[0]) {
        bool enter = at[1] == ELG_ENTER;
        if ((!enter && at[1] != ELG_EXIT) || at[0] != lid_size + (enter ? 12 : 8))
            break;
        if (lid_size) {
            location = trk_elg_map_id(&part.maps[ELG_LOCATION_IDS],
                                      (uint32_t)trk_load(at + 2, 4, big_endian));
            if (location >= locations || r->input.stream_of[location] != s->lane.index)
                break;
        }

        double ticks =
            ticks_of(&part, origin, trk_bits_to_double(trk_load(at + 2 + lid_size, 8, big_endian)));
        if (!(ticks >= 0 && ticks < (double)INT64_MAX) || (uint64_t)llrint(ticks) < latest)
            break;

        trk_stack *stack = stack_of(s, location);
        uint32_t region = trk_stack_depth(stack) ? trk_stack_top(stack)->region : TRK_NONE;
        if (enter)
            region = trk_elg_map_id(&part.maps[ELG_REGION_IDS],
                                    (uint32_t)trk_load(at + 10 + lid_size, 4, big_endian));
        if (region >= regions || r->calls[region] != ELG_PLAIN)
            break;
        latest = (uint64_t)llrint(ticks);
        if (!enter)
            trk_stack_leave(stack, region);
        else if (!trk_stack_enter(stack, latest, region).opened_count)
            s->batch->failed = true;
        *out++ = (trk_event){ latest, trk_event_head(location, enter ? TRK_EV_ENTER : TRK_EV_LEAVE),
                              region };
    }
    if (out > first)
        s->latest_on = trk_location(out - 1);
    s->latest = latest;
    s->events += (size_t)(out - first);
    s->batch->count += (size_t)(out - first);
    source->pos = (size_t)(at - source->data);
}

static void skip_calls(event_stream *s)
{
    trk_source *source = &s->file.source;
    const uint8_t *at = source->data + source->pos, *end = source->data + source->len;
    uint64_t events = 0;

    for (; end - at >= ELG_MAX_RECORD && (at[1] == ELG_ENTER || at[1] == ELG_EXIT); at += 2 + at[0])
        events++;
    s->events += events;
    source->pos = (size_t)(at - source->data);
}

static void take_calls(event_stream *s)
{
    const uint8_t *next = s->file.source.data + s->file.source.pos;
    bool has_lid = !s->r->directory || next[0] == s->r->event_sizes[next[1]];

    if (s->r->skimming)
        skip_calls(s);
    else if (s->r->metric_count ||
             !trk_batch_reserve(s->batch, s->batch->limit - s->batch->count, 0))
        return;
    else if (has_lid && !s->file.big_endian)
        decode_calls(s, ELG_LID_SIZE, false);
    else
        decode_calls(s, has_lid ? ELG_LID_SIZE : 0, s->file.big_endian);
}

static void report_losses(const event_stream *s)
{
    trk_context *ctx = s->r->input.ctx;

    trk_lose(ctx, s->attributes, "ATTR_UI4 records");
    trk_lose(ctx, s->issued_gets, "MPI_GET_1TO records");
    for (size_t i = 0; i < s->losses.capacity; i++) {
        const trk_map_slot *slot = &s->losses.slots[i];
        if (slot->used)
            trk_lose(ctx, slot->value, "%s %s", trk_elg_type_name(slot->key & 0xff).text,
                     loss_texts[slot->key >> 8]);
    }
}

static trk_status finish(event_stream *s, trk_error *err)
{
    trk_elg_part *part = s->part;

    if (part->counted && s->events < part->events)
        return fail_here(s, err, TRK_E_TRUNCATED,
                         "the file ends after %" PRIu64 " events; %s announces %u", s->events,
                         s->r->directory ? EPIK_MAP : "its NUM_EVENTS record", part->events);
    /* Two streams of a pass may read one file. */
    if (!part->reported && !s->r->input.ctx->surveying) {
        part->reported = true;
        report_losses(s);
    }
    return TRK_END;
}

static trk_status fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    event_stream *s = (event_stream *)stream;
    trk_source *source = &s->file.source;

    s->batch = batch;
    while (!trk_batch_full(batch)) {
        take_calls(s);
        if (trk_source_left(source) < ELG_MAX_RECORD) {
            trk_status st = trk_elg_peek(&s->file, 0, err);
            if (st != TRK_OK)
                return st == TRK_END ? finish(s, err) : st;
        }

        const uint8_t *bytes = source->data + source->pos;
        TRK_TRY(decode(s, bytes, err));
        source->pos += 2u + bytes[0];
    }
    return TRK_OK;
}

static void close_stream(trk_stream *stream)
{
    event_stream *s = (event_stream *)stream;

    for (uint32_t slot = 0; s->stacks && slot < s->lane.count; slot++)
        trk_stack_free(&s->stacks[slot]);
    free(s->stacks);
    trk_source_close(&s->file.source);
    trk_map_free(&s->acquisitions);
    trk_map_free(&s->lock_orders);
    trk_map_free(&s->losses);
    free(s);
}

trk_status trk_elg_open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                               trk_error *err)
{
    event_stream *s = calloc(1, sizeof *s);

    if (!s)
        return trk_fail_memory(err);
    s->stream = (trk_stream){ fill, close_stream, false };
    s->r = (trk_elg_reader *)input;
    s->part = &s->r->parts[index];
    s->lane = trk_input_lane(input, index, 0);
    s->stacks = trk_zeroed(s->lane.count, sizeof *s->stacks);

    trk_status st = s->stacks
                        ? trk_elg_open_part(s->r, index, trk_buffer_size(memory), &s->file, err)
                        : trk_fail_memory(err);
    if (st == TRK_OK)
        *out = &s->stream;
    else
        close_stream(&s->stream);
    return st;
}
