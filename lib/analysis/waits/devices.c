/* The time of each GPU, from the cells of its streams. */
#include "lib/analysis/waits/findings.h"
#include "lib/model/plain.h"

/* A device without a location group of its own has streams such as "CUDA[0:13]", and is "CUDA[0]".
 */
static const char *name_device(trk_waits_summary *s, uint32_t stream)
{
    const trk_defs *defs = s->w->defs;
    uint64_t group = trk_defs_word(defs, TRK_LOCATIONS, stream, TRK_LOCATION_GROUP);
    bool has_group = group != defs->ranks->processes[defs->ranks->process_of[stream]].group;
    trk_name_room room;
    const char *name = has_group ? trk_plain_name(defs, TRK_LOCATION_GROUPS, group, &room)
                                 : trk_plain_name(defs, TRK_LOCATIONS, stream, &room);
    size_t len = strlen(name), before_colon = strcspn(name, ":");
    char *copy = trk_arena_alloc(&s->arena, len + 1);

    if (copy)
        memcpy(copy, name, len + 1);
    if (copy && !has_group && strchr(name + before_colon, ']'))
        memcpy(copy + before_colon, "]", 2);
    return copy;
}

static int by_rank(const void *left, const void *right)
{
    const trk_device_time *a = left, *b = right;

    TRK_ORDER_BY(a->rank, b->rank);
    return (a->location > b->location) - (a->location < b->location);
}

static void add_time(trk_device_time *device, trk_gpu_property property, double seconds)
{
    device->seconds[property] += seconds;
    if (property >= TRK_GPU_IDLE_HOST)
        device->idle += seconds;
    else if (property != TRK_GPU_OVERLAP)
        device->busy += seconds;
}

/* `position_of` has the position + 1 of each device in the list, by its first stream. */
static bool add_cells(trk_waits_summary *s, trk_gpu_property property, uint32_t *position_of)
{
    const trk_sparse *cells = &s->row.cells;

    trk_row_load(&s->row, s->w->gpu_properties[property], TRK_NONE);
    for (uint32_t i = 0; i < cells->count; i++) {
        uint32_t device = s->w->gpus.device_of[cells->locations[i]];
        if (!position_of[device]) {
            trk_device_time fresh = { name_device(s, device), s->w->rank[device],
                                      .location = device };
            if (!fresh.name || !trk_vec_push(&s->devices, fresh))
                return false;
            position_of[device] = (uint32_t)s->devices.count;
        }
        add_time(&s->devices.items[position_of[device] - 1], property,
                 cells->values[cells->locations[i]]);
        add_time(&s->all_devices, property, cells->values[cells->locations[i]]);
    }
    return true;
}

bool trk_add_up_devices(trk_waits_summary *s)
{
    const trk_sparse *cells = &s->row.cells;

    if (!s->w->gpus.has_streams)
        return true;

    uint32_t *position_of = trk_zeroed(s->w->locations, sizeof *position_of);
    bool ok = position_of;

    for (trk_gpu_property p = TRK_GPU_COMPUTE; ok && p < TRK_GPU_PROPERTY_COUNT; p++)
        ok = add_cells(s, p, position_of);
    free(position_of);
    trk_vec_sort(&s->devices, by_rank);
    trk_row_load(&s->row, s->w->critical, TRK_NONE);
    for (uint32_t i = 0; i < cells->count; i++)
        if (trk_is_stream(&s->w->gpus, cells->locations[i]))
            s->critical_on_gpus += cells->values[cells->locations[i]];
    return ok;
}
