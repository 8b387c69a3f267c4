#include "lib/match/gpu_tables.h"

#include <strings.h>

#include "lib/model/enums.h"
#include "lib/model/fields.h"
#include "lib/model/region_class.h"

static trk_gpu_call call_of(const char *name, trk_region_class class)
{
    if (class.code != TRK_CODE_GPU_CALL)
        return TRK_CALL_OTHER;
    if (class.role == TRK_ROLE_TASK_CREATE)
        return strstr(name, "Graph") ? TRK_CALL_LAUNCHES_GRAPH : TRK_CALL_LAUNCHES;
    if (class.role == TRK_ROLE_DATA_TRANSFER)
        return strstr(name, "Memset") ? TRK_CALL_SETS_MEMORY : TRK_CALL_COPIES;
    if (class.waits)
        return strstr(name, "DeviceSync") || strstr(name, "CtxSync") ? TRK_CALL_WAITS_FOR_DEVICE
                                                                     : TRK_CALL_WAITS;
    if (strstr(name, "EventRecord"))
        return TRK_CALL_RECORDS_EVENT;
    return strstr(name, "Free") && !strstr(name, "Async") ? TRK_CALL_FREES : TRK_CALL_OTHER;
}

/* In a trace that calls nothing a kernel, such as one of VampirTrace, each function on a stream is
 * one, except for the mark of the time between them. */
static trk_gpu_work work_of(const char *name, trk_region_class class, bool names_kernels)
{
    bool is_function = class.role == TRK_ROLE_FUNCTION || class.role == TRK_ROLE_UNKNOWN;
    size_t len = strlen(name);
    bool idles = len >= 4 && strcasecmp(name + len - 4, "idle") == 0;

    if (class.code == TRK_CODE_GPU_KERNEL || (!names_kernels && is_function && !idles))
        return trk_is_gpu_communication(name) ? TRK_WORK_COMMUNICATES : TRK_WORK_COMPUTES;
    return class.role == TRK_ROLE_DATA_TRANSFER ? TRK_WORK_COPIES : TRK_WORK_NONE;
}

static void describe_regions(trk_gpu_tables *t)
{
    uint32_t count = trk_defs_count(t->defs, TRK_REGIONS);
    bool names_kernels = false;

    for (uint32_t region = 0; region < count && !names_kernels; region++)
        names_kernels = trk_classify_region(t->defs, region).code == TRK_CODE_GPU_KERNEL;
    for (uint32_t region = 0; region < count; region++) {
        const char *name = trk_name_or_empty(t->defs, TRK_REGIONS, region);
        trk_region_class class = trk_classify_region(t->defs, region);
        trk_gpu_call call = call_of(name, class);
        bool queues = strstr(name, "Async") || strstr(name, "async") || strstr(name, "Enqueue");

        t->regions[region] =
            (trk_gpu_meaning){ (uint8_t)call, (uint8_t)work_of(name, class, names_kernels),
                               call >= TRK_CALL_WAITS || (call == TRK_CALL_COPIES && !queues) };
    }
}

static void describe_attributes(trk_gpu_tables *t)
{
    for (uint32_t i = 0; i < trk_defs_count(t->defs, TRK_ATTRIBUTES); i++) {
        const char *name = trk_name_or_empty(t->defs, TRK_ATTRIBUTES, i);

        t->attributes[i] = (uint8_t)trk_gpu_attribute_named(name);
        t->by_order &= t->attributes[i] != TRK_GPU_CORRELATION;
        if (strcmp(name, TRK_UNPAIRED_ATTRIBUTE) == 0)
            t->unpaired = i;
    }
}

static bool is_stream(const trk_defs *defs, uint32_t location)
{
    return trk_defs_word(defs, TRK_LOCATIONS, location, TRK_LOCATION_TYPE) ==
           TRK_LOCATION_IS_ACCELERATOR_STREAM;
}

/* Before OTF2 had groups for devices, only a stream's name had its device, as in "CUDA[0:13]". */
static bool share_device(const trk_defs *defs, uint32_t a, uint32_t b)
{
    uint64_t group = trk_defs_word(defs, TRK_LOCATIONS, a, TRK_LOCATION_GROUP);
    const char *name = trk_name_or_empty(defs, TRK_LOCATIONS, a);

    if (group != trk_defs_word(defs, TRK_LOCATIONS, b, TRK_LOCATION_GROUP))
        return false;
    return group != defs->ranks->processes[defs->ranks->process_of[a]].group ||
           strncmp(name, trk_name_or_empty(defs, TRK_LOCATIONS, b), strcspn(name, ":") + 1) == 0;
}

/* `devices` has room for all locations. */
static void link_streams(trk_gpu_tables *t, uint32_t process, uint32_t *devices)
{
    const trk_process *p = &t->defs->ranks->processes[process];
    uint32_t *link = &t->first_stream[process], count = 0;

    for (const uint32_t *l = p->locations; l < p->locations + p->count; l++) {
        uint32_t known = count;

        t->device_of[*l] = TRK_NONE;
        if (!is_stream(t->defs, *l))
            continue;
        while (known && !share_device(t->defs, devices[known - 1], *l))
            known--;
        t->device_of[*l] = known ? devices[known - 1] : (devices[count++] = *l);
        *link = *l;
        link = &t->next_stream[*l];
    }
    *link = TRK_NONE;
}

bool trk_gpu_tables_init(trk_gpu_tables *t, const trk_defs *defs, trk_arena *arena)
{
    size_t locations = trk_defs_count(defs, TRK_LOCATIONS), size = locations * sizeof(uint32_t);

    *t = (trk_gpu_tables){ .defs = defs, .by_order = true, .unpaired = TRK_NONE };
    for (uint32_t l = 0; l < locations; l++)
        t->has_streams |= is_stream(defs, l);
    if (!t->has_streams)
        return true;

    uint32_t *devices = trk_arena_alloc(arena, size);
    t->regions =
        trk_arena_alloc(arena, (trk_defs_count(defs, TRK_REGIONS) + 1) * sizeof *t->regions);
    t->attributes = trk_arena_alloc(arena, trk_defs_count(defs, TRK_ATTRIBUTES) + 1);
    t->device_of = trk_arena_alloc(arena, size);
    t->first_stream = trk_arena_alloc(arena, size);
    t->next_stream = trk_arena_alloc(arena, size);
    if (!devices || !t->regions || !t->attributes || !t->device_of || !t->first_stream ||
        !t->next_stream)
        return t->has_streams = false;
    describe_regions(t);
    describe_attributes(t);
    for (uint32_t process = 0; process < defs->ranks->process_count; process++)
        link_streams(t, process, devices);
    return true;
}
