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

static void await_end(trk_elg_encoder *e, uint32_t pid, bool get, trk_elg_pending_end end)
{
    if (!e->pending)
        e->pending = trk_zeroed(e->w->masters.count, sizeof *e->pending);
    e->failed |= !e->pending || !trk_vec_push(&e->pending[pid][get], end);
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
        e->lost[ELG_LOST_OPERATION][kind]++;

    uint32_t id = (uint32_t)(atomic ? f[TRK_ATOMIC_MATCH] : f[TRK_RMA_MATCH]);
    uint32_t bytes = trk_elg_size(e, kind, atomic ? f[TRK_ATOMIC_SENT] : f[TRK_RMA_BYTES]);
    if (!e->w->merged) {
        const uint64_t fields[] = { a.peer, a.wid, id, bytes };
        trk_elg_put(e, get ? ELG_MPI_GET_1TS_REMOTE : ELG_MPI_PUT_1TS, t->lid, fields);
        t->end_type = get ? ELG_MPI_GET_1TE : ELG_MPI_PUT_1TE_REMOTE;
        memcpy(t->end_fields, fields, sizeof t->end_fields);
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
            await_end(e, a.pid, false,
                      (trk_elg_pending_end){ location, id, a.wid, t->window_calls });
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
        await_end(e, t->pid, true,
                  (trk_elg_pending_end){ trk_location(ev), id, a.wid, t->window_calls });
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

/* Ends the gets of a process from a window, or the puts to its window. Those puts are the complete
 * ones of an origin that unlocks it, or else all whose origin has gone on to a synchronisation. The
 * others belong to the next epoch. */
static void end_pending(trk_elg_encoder *e, uint32_t pid, bool get, uint64_t wid, uint32_t unlocker)
{
    trk_elg_pending_ends *ends = e->pending ? &e->pending[pid][get] : &(trk_elg_pending_ends){ 0 };
    size_t kept = 0;

    for (size_t i = 0; i < ends->count; i++) {
        trk_elg_pending_end end = ends->items[i];
        uint64_t key = transfer_key(end.origin, end.id), *state = trk_map_find(&e->transfers, key);
        const trk_elg_thread_state *origin = &e->threads[e->lane->slot_of[end.origin]];
        bool open = state && (*state & IS_GET) == get;
        bool due = end.wid == wid;
        if (open && !get)
            due &= unlocker == TRK_NONE ? origin->window_calls != end.window_calls
                                        : end.origin == unlocker && *state & IS_COMPLETE;
        if (!due && (open || get))
            ends->items[kept++] = end;
        if (!due || !open)
            continue;
        uint32_t target_pid = get ? (uint32_t)*state >> TARGET_SHIFT : pid;
        uint32_t target = e->w->lids[e->w->masters.items[target_pid]];
        if (get)
            trk_elg_emit(e, ELG_MPI_GET_1TE, origin->lid, target, wid, end.id);
        else
            trk_elg_emit(e, ELG_MPI_PUT_1TE, target, origin->lid, wid, end.id);
        trk_map_remove(&e->transfers, key);
    }
    ends->count = kept;
}

void trk_elg_end_epoch(trk_elg_encoder *e, const trk_elg_thread_state *t, uint64_t wid,
                       bool exposure)
{
    end_pending(e, t->pid, true, wid, TRK_NONE);
    if (exposure)
        end_pending(e, t->pid, false, wid, TRK_NONE);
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
    end_pending(e, a.pid, false, a.wid, trk_location(ev));
    end_pending(e, t->pid, true, a.wid, TRK_NONE);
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
