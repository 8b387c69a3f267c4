#include "lib/repair/lifetimes.h"

/* An origin says how a handle was created. Its low half has the status flags, and above them is the
 * mode or the duplicated handle. If a handle has several origins, the greatest counts, so that the
 * order of lanes does not matter. */
#define CREATED ((uint64_t)2 << 62)
#define DUPLICATED ((uint64_t)1 << 62)
enum { SOURCE_MASK = (1 << 30) - 1 };

void trk_lifetimes_take(trk_lifetimes *found, const trk_defs *defs, const trk_batch *batch,
                        const trk_event *ev)
{
    const uint64_t *fields = trk_fields(batch, ev);
    trk_action action = trk_event_schema[trk_kind(ev)].lifetime;
    uint64_t handle = trk_key_field(action, fields);

    if (action.effect != TRK_OPENS || handle >= trk_defs_count(defs, TRK_IO_HANDLES))
        return;
    trk_set_maximum(&found->origins[handle],
                    trk_kind(ev) == TRK_EV_IO_CREATE_HANDLE
                        ? CREATED | (fields[1] & SOURCE_MASK) << 32 | (uint32_t)fields[3]
                        : DUPLICATED | (fields[0] & SOURCE_MASK) << 32 | (uint32_t)fields[2]);
}

void trk_lifetimes_cut(trk_lifetimes *found, const trk_defs *defs, trk_match_key key)
{
    unsigned family = key.series - TRK_SERIES_OF_LIFETIME;

    if (family == TRK_FAMILY_COMM && key.comm < trk_defs_count(defs, TRK_COMMS))
        trk_set_flag(&found->cut_comms[key.comm]);
    if (family == TRK_FAMILY_WINDOW && key.comm < trk_defs_count(defs, TRK_RMA_WINS))
        trk_set_flag(&found->cut_windows[key.comm]);
    if (family == TRK_FAMILY_IO_HANDLE && key.comm < trk_defs_count(defs, TRK_IO_HANDLES))
        trk_set_flag(&found->cut_handles[key.comm]);
}

/* A duplicate has the access mode of its original. */
static uint64_t access_mode(const trk_lifetimes *found, const trk_defs *defs, uint32_t handle)
{
    const trk_def_vec *details = &defs->tables[TRK_DETAILS];
    uint32_t handles = trk_defs_count(defs, TRK_IO_HANDLES);
    uint64_t origin = found->origins[handle], mode = TRK_IO_ACCESS_READ_WRITE;

    for (uint32_t steps = 0; origin & DUPLICATED && steps < handles; steps++) {
        handle = origin >> 32 & SOURCE_MASK;
        origin = handle < handles ? found->origins[handle] : 0;
    }
    for (size_t i = 0; !origin && i < details->count; i++)
        if (details->items[i].kind == TRK_DEF_IO_HANDLE_STATE &&
            details->items[i].words[0] == handle)
            mode = details->items[i].words[1];
    return origin & CREATED ? origin >> 32 & SOURCE_MASK : mode;
}

void trk_precreate_handle(trk_defs *defs, uint32_t handle, uint64_t mode, uint64_t status)
{
    uint64_t *flags = &defs->tables[TRK_IO_HANDLES].items[handle].words[TRK_HANDLE_FLAGS];

    if (!(*flags & TRK_IO_HANDLE_FLAG_PRE_CREATED)) {
        *flags |= TRK_IO_HANDLE_FLAG_PRE_CREATED;
        trk_defs_emit(defs, TRK_DEF_IO_HANDLE_STATE, 0, handle, mode, status);
    }
}

void trk_extend_lifetimes(trk_defs *defs, trk_table table, const bool *cut)
{
    for (uint32_t ref = 0; ref < trk_defs_count(defs, table); ref++) {
        const trk_def *def = &defs->tables[table].items[ref];
        if (!cut || cut[ref])
            def->words[trk_schema_field(&trk_def_schema[def->kind], "flags").at] &=
                ~(uint64_t)TRK_COMM_FLAG_CREATE_DESTROY_EVENTS;
    }
}

void trk_lifetimes_extend(const trk_lifetimes *found, trk_defs *defs)
{
    trk_extend_lifetimes(defs, TRK_COMMS, found->cut_comms);
    trk_extend_lifetimes(defs, TRK_RMA_WINS, found->cut_windows);
    for (uint32_t handle = 0; handle < trk_defs_count(defs, TRK_IO_HANDLES); handle++)
        if (found->cut_handles[handle] && found->origins[handle])
            trk_precreate_handle(defs, handle, access_mode(found, defs, handle),
                                 (uint32_t)found->origins[handle]);
}

void trk_lifetimes_free(trk_lifetimes *found)
{
    free(found->cut_comms);
    free(found->cut_windows);
    free(found->cut_handles);
    free(found->origins);
}
