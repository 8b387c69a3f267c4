/* One-sided communication of MPI.
 *
 * SCOUT takes the record before the end of a transfer for its start, so in a directory a transfer
 * ends with its thread's next event. EXPERT wants the end of a put on the target, inside its
 * exposure epoch, and that of a get after the call. So in a merged file an end waits for the call
 * that closes the epoch. */
#include "formats/epilog/encoder.h"

/* What `transfers` holds: these bits, the target's pid, and the leaves of the origin before
 * the start. */
enum { IS_GET = 1, IS_COMPLETE = 2, TARGET_SHIFT = 2, LEAVES_SHIFT = 32 };

typedef struct {
    uint32_t origin, id, wid;
    uint32_t window_calls; /* of the origin before the transfer */
} pending_end;

typedef TRK_VEC(pending_end) pending_ends;

/* The ends that will be records of one process. */
struct trk_elg_pending {
    pending_ends puts, gets;
};

/* An event's window, and the process that it names there. */
typedef struct {
    uint32_t wid, group, pid, peer;
} access;

static uint64_t transfer_key(uint32_t location, uint64_t id)
{
    return (uint64_t)location << 32 | (uint32_t)id;
}

/* False if the output lacks the window, or the thread is no member of it. */
static bool find_window(const trk_elg_writer *w, const trk_elg_thread_state *t, uint64_t window,
                        access *a)
{
    if (window >= trk_defs_count(w->defs, TRK_RMA_WINS) || w->wids[window] == TRK_NONE)
        return false;
    *a = (access){ w->wids[window], w->comms[trk_window_comm(w->defs, window)].group, TRK_NONE,
                   TRK_NONE };
    return trk_elg_rank(w, a->group, t->pid) != TRK_NONE;
}

/* For an event whose fields start with the window and the remote rank. */
static bool find_target(const trk_elg_writer *w, const trk_elg_thread_state *t, uint32_t location,
                        const uint64_t *f, access *a)
{
    if (!find_window(w, t, f[TRK_RMA_WIN], a))
        return false;
    a->pid = trk_elg_peer(w, trk_window_comm(w->defs, f[TRK_RMA_WIN]), location, f[TRK_RMA_REMOTE]);
    a->peer = trk_elg_peer_field(w, a->group, a->pid);
    return a->peer != TRK_NONE;
}

static void await_end(trk_elg_encoder *e, uint32_t pid, bool get, pending_end end)
{
    if (!e->pending)
        e->pending = trk_zeroed(e->w->masters.count, sizeof *e->pending);
    e->failed |=
        !e->pending || !trk_vec_push(get ? &e->pending[pid].gets : &e->pending[pid].puts, end);
}

static void start_in_directory(trk_elg_encoder *e, trk_elg_thread_state *t, bool get,
                               const uint64_t *fields)
{
    trk_elg_put(e, get ? ELG_MPI_GET_1TS_REMOTE : ELG_MPI_PUT_1TS, t->lid, fields);
    t->end_type = get ? ELG_MPI_GET_1TE : ELG_MPI_PUT_1TE_REMOTE;
    memcpy(t->end_fields, fields, sizeof t->end_fields);
}

static bool is_completion(trk_event_kind kind)
{
    return kind == TRK_EV_RMA_OP_COMPLETE_BLOCKING || kind == TRK_EV_RMA_OP_COMPLETE_NON_BLOCKING ||
           kind == TRK_EV_RMA_OP_COMPLETE_REMOTE;
}

bool trk_elg_end_in_directory(trk_elg_encoder *e, trk_elg_thread_state *t, const trk_batch *batch,
                              const trk_event *next)
{
    trk_elg_put(e, t->end_type, t->lid, t->end_fields);
    t->end_type = 0;
    return is_completion(trk_kind(next)) &&
           (uint32_t)trk_fields(batch, next)[TRK_RMA_OP_MATCH] == t->end_fields[2];
}

static bool start_transfer(trk_elg_encoder *e, trk_elg_thread_state *t, const trk_event *ev,
                           const uint64_t *f)
{
    trk_event_kind kind = trk_kind(ev);
    bool atomic = kind == TRK_EV_RMA_ATOMIC, get = kind == TRK_EV_RMA_GET;
    uint32_t location = trk_location(ev);
    access a;

    if (!find_target(e->w, t, location, f, &a))
        return false;
    if (atomic)
        trk_elg_lose(e, ELG_LOST_OPERATION, kind);

    uint32_t id = (uint32_t)(atomic ? f[TRK_ATOMIC_MATCH] : f[TRK_RMA_MATCH]);
    uint32_t bytes = trk_elg_size(e, kind, atomic ? f[TRK_ATOMIC_SENT] : f[TRK_RMA_BYTES]);
    if (!e->w->merged) {
        start_in_directory(e, t, get, (const uint64_t[]){ a.peer, a.wid, id, bytes });
        return true;
    }

    uint64_t state = t->leaves << LEAVES_SHIFT | (uint64_t)a.pid << TARGET_SHIFT | get;
    e->failed |= !trk_map_put(&e->transfers, transfer_key(location, id), state);
    if (get) {
        trk_elg_emit(e, ELG_MPI_GET_1TO, t->lid, id);
        trk_elg_emit(e, ELG_MPI_GET_1TS, a.peer, t->lid, a.wid, id, bytes);
    } else {
        trk_elg_emit(e, ELG_MPI_PUT_1TS, t->lid, a.peer, a.wid, id, bytes);
        if (e->w->found.has_epochs)
            await_end(e, a.pid, false, (pending_end){ location, id, a.wid, t->window_calls });
    }
    return true;
}

/* In a merged file, the first completion of a transfer is its end. */
static bool end_transfer(trk_elg_encoder *e, const trk_elg_thread_state *t, const trk_event *ev,
                         const uint64_t *f)
{
    uint32_t id = (uint32_t)f[TRK_RMA_OP_MATCH];
    uint64_t key = transfer_key(trk_location(ev), id), *state = trk_map_find(&e->transfers, key);
    access a;

    if (!e->w->merged || !find_window(e->w, t, f[TRK_RMA_OP_WIN], &a))
        return false;
    /* The target has had the end already. */
    if (!state)
        return e->w->found.has_epochs;

    uint32_t peer = trk_elg_peer_field(e->w, a.group, (uint32_t)*state >> TARGET_SHIFT);
    bool in_same_call = *state >> LEAVES_SHIFT == (uint32_t)t->leaves;
    if (*state & IS_GET && in_same_call) {
        *state |= IS_COMPLETE;
        await_end(e, t->pid, true, (pending_end){ trk_location(ev), id, a.wid, t->window_calls });
        return true;
    }
    if (*state & IS_GET) {
        trk_elg_emit(e, ELG_MPI_GET_1TE, t->lid, peer, a.wid, id);
    } else if (!e->w->found.has_epochs ||
               (trk_kind(ev) == TRK_EV_RMA_OP_COMPLETE_REMOTE && !in_same_call)) {
        trk_elg_emit(e, ELG_MPI_PUT_1TE, peer, t->lid, a.wid, id);
    } else {
        *state |= IS_COMPLETE;
        return true;
    }
    trk_map_remove(&e->transfers, key);
    return true;
}

/* Ends the puts to a window of a process: the complete ones of an origin that unlocks it, or else
 * all whose origin has gone on to a synchronisation. The others belong to the next epoch. */
static void end_puts(trk_elg_encoder *e, uint32_t pid, uint64_t wid, uint32_t unlocker)
{
    const trk_elg_writer *w = e->w;
    uint32_t target = w->lids[w->masters.items[pid]];
    size_t kept = 0;

    for (size_t i = 0; i < e->pending[pid].puts.count; i++) {
        pending_end put = e->pending[pid].puts.items[i];
        uint64_t key = transfer_key(put.origin, put.id);
        const uint64_t *state = trk_map_find(&e->transfers, key);
        const trk_elg_thread_state *origin = &e->threads[e->lane->slot_of[put.origin]];
        if (!state || *state & IS_GET)
            continue;
        if (put.wid == wid &&
            (unlocker == TRK_NONE ? origin->window_calls != put.window_calls
                                  : put.origin == unlocker && *state & IS_COMPLETE)) {
            trk_elg_emit(e, ELG_MPI_PUT_1TE, target, origin->lid, wid, put.id);
            trk_map_remove(&e->transfers, key);
        } else {
            e->pending[pid].puts.items[kept++] = put;
        }
    }
    e->pending[pid].puts.count = kept;
}

static void end_gets(trk_elg_encoder *e, const trk_elg_thread_state *t, uint64_t wid)
{
    pending_ends *gets = &e->pending[t->pid].gets;
    size_t kept = 0;

    for (size_t i = 0; i < gets->count; i++) {
        pending_end get = gets->items[i];
        uint64_t key = transfer_key(get.origin, get.id);
        const uint64_t *state = trk_map_find(&e->transfers, key);
        if (get.wid != wid) {
            gets->items[kept++] = get;
        } else if (state && *state & IS_GET) {
            uint32_t target = e->w->masters.items[(uint32_t)*state >> TARGET_SHIFT];
            trk_elg_emit(e, ELG_MPI_GET_1TE, e->w->lids[get.origin], e->w->lids[target], wid,
                         get.id);
            trk_map_remove(&e->transfers, key);
        }
    }
    gets->count = kept;
}

void trk_elg_end_epoch(trk_elg_encoder *e, const trk_elg_thread_state *t, uint64_t wid,
                       bool exposure)
{
    if (e->pending)
        end_gets(e, t, wid);
    if (e->pending && exposure)
        end_puts(e, t->pid, wid, TRK_NONE);
}

static bool add_lock(trk_elg_encoder *e, const trk_elg_thread_state *t, const trk_event *ev,
                     const uint64_t *f)
{
    access a;

    if (!find_target(e->w, t, trk_location(ev), f, &a))
        return false;
    if (trk_kind(ev) == TRK_EV_RMA_REQUEST_LOCK) {
        bool shared = f[TRK_RMA_LOCK_TYPE] == TRK_LOCK_IS_SHARED;
        trk_elg_emit(e, ELG_MPI_WIN_LOCK, t->lid, a.peer, a.wid,
                     shared ? ELG_LOCK_SHARED : ELG_LOCK_EXCLUSIVE);
        return true;
    }
    if (e->pending) {
        end_puts(e, a.pid, a.wid, trk_location(ev));
        end_gets(e, t, a.wid);
    }
    trk_elg_emit(e, ELG_MPI_WIN_UNLOCK, t->lid, a.peer, a.wid);
    return true;
}

/* The innermost region if it is a function of windows, or NULL. */
static const trk_elg_region *window_call(const trk_elg_writer *w, const trk_elg_thread_state *t)
{
    const trk_frame *top = trk_stack_top(&t->stack);

    if (!top || top->region >= trk_defs_count(w->defs, TRK_REGIONS))
        return NULL;
    return w->regions[top->region].window ? &w->regions[top->region] : NULL;
}

static bool add_group_sync(const trk_elg_writer *w, trk_elg_thread_state *t, const uint64_t *f)
{
    uint64_t index = f[TRK_RMA_SYNC_GROUP];
    access a;

    if (!window_call(w, t) || !find_window(w, t, f[TRK_RMA_SYNC_WIN], &a) ||
        index >= trk_defs_count(w->defs, TRK_GROUPS) || w->gids[index] == TRK_NONE)
        return false;

    const trk_elg_group *group = &w->groups.items[w->gids[index]];
    uint64_t fields[] = { a.wid,
                          w->merged ? group->comm + (group->self ? t->pid : 0) : w->gids[index],
                          (f[TRK_RMA_SYNC_LEVEL] & TRK_SYNC_LEVEL_MEMORY) != 0 };
    return trk_elg_set_exit(t, ELG_MPI_WINEXIT, fields, TRK_COUNT(fields));
}

bool trk_elg_encode_rma(trk_elg_encoder *e, trk_elg_thread_state *t, const trk_batch *batch,
                        const trk_event *ev)
{
    const uint64_t *f = trk_fields(batch, ev);
    const trk_elg_region *call = window_call(e->w, t);
    bool collective = call && call->op != TRK_NONE;
    access a;

    switch (trk_kind(ev)) {
    case TRK_EV_RMA_PUT:
    case TRK_EV_RMA_GET:
    case TRK_EV_RMA_ATOMIC:
        return start_transfer(e, t, ev, f);
    case TRK_EV_RMA_OP_COMPLETE_BLOCKING:
    case TRK_EV_RMA_OP_COMPLETE_NON_BLOCKING:
    case TRK_EV_RMA_OP_COMPLETE_REMOTE:
        return end_transfer(e, t, ev, f);
    case TRK_EV_RMA_REQUEST_LOCK:
    case TRK_EV_RMA_RELEASE_LOCK:
        return add_lock(e, t, ev, f);
    case TRK_EV_RMA_GROUP_SYNC:
        return add_group_sync(e->w, t, f);
    case TRK_EV_RMA_COLLECTIVE_END:
        return collective && find_window(e->w, t, f[TRK_RMA_COLL_WIN], &a) &&
               trk_elg_set_exit(t, ELG_MPI_WINCOLLEXIT, &(uint64_t){ a.wid }, 1);
    /* The call stands for these. */
    case TRK_EV_RMA_COLLECTIVE_BEGIN:
        return collective;
    case TRK_EV_RMA_WIN_CREATE:
    case TRK_EV_RMA_WIN_DESTROY:
        return collective && find_window(e->w, t, f[0], &a);
    default:
        return false;
    }
}

void trk_elg_finish_transfers(trk_elg_encoder *e)
{
    uint64_t count = 0;

    for (size_t i = 0; i < e->transfers.capacity; i++)
        count += e->transfers.slots[i].used && e->transfers.slots[i].value & IS_COMPLETE;
    trk_lose(e->w->pipeline->ctx, count, "completions of transfers whose epoch never closes");
}

void trk_elg_free_transfers(trk_elg_encoder *e)
{
    for (size_t pid = 0; e->pending && pid < e->w->masters.count; pid++) {
        trk_vec_free(&e->pending[pid].puts);
        trk_vec_free(&e->pending[pid].gets);
    }
    free(e->pending);
    trk_map_free(&e->transfers);
}
