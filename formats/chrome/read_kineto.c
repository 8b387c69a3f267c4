/* What the files of Kineto, the profiler of PyTorch, mean in the terms of lib/model/gpu.h. One file
 * is one process, which gives a pid each to itself, to its GPUs and to some notes of its own. */
#include "formats/chrome/reader.h"
#include "lib/model/gpu.h"

static const struct {
    const char *name;
    chrome_category category;
    bool telling; /* no other producer has it */
} categories[] = {
    { "cpu_op", CHROME_HOST_CODE, true },
    { "user_annotation", CHROME_HOST_CODE, true },
    { "python_function", CHROME_HOST_CODE, true },
    { "cuda_runtime", CHROME_GPU_CALL, true },
    { "cuda_driver", CHROME_GPU_CALL, true },
    { "kernel", CHROME_GPU_KERNEL, false },
    { "gpu_memcpy", CHROME_GPU_COPY, true },
    { "gpu_memset", CHROME_GPU_COPY, true },
    { "gpu_user_annotation", CHROME_GPU_NOTE, true },
    { "cuda_sync", CHROME_GPU_NOTE, true },
    /* Until PyTorch 1.12. */
    { "Operator", CHROME_HOST_CODE, false },
    { "Runtime", CHROME_GPU_CALL, false },
    { "Kernel", CHROME_GPU_KERNEL, false },
    { "Memcpy", CHROME_GPU_COPY, false },
    { "Memset", CHROME_GPU_COPY, false },
};

static chrome_category find_category(chrome_reader *r, const char *category, const char *name)
{
    for (size_t i = 0; i < TRK_COUNT(categories); i++) {
        if (strcmp(category, categories[i].name) != 0)
            continue;
        r->kineto.seen |= categories[i].telling;
        r->kineto.hip |= categories[i].category == CHROME_GPU_CALL && strncmp(name, "hip", 3) == 0;
        return categories[i].category;
    }
    return CHROME_ANY_CODE;
}

chrome_category trk_chrome_classify(chrome_reader *r, uint32_t region, const chrome_object *object)
{
    while (!r->input.defs->failed && r->regions.count <= region)
        r->input.defs->failed = !trk_vec_push(&r->regions, CHROME_UNCLASSIFIED);
    if (r->input.defs->failed)
        return CHROME_ANY_CODE;
    if (r->regions.items[region] == CHROME_UNCLASSIFIED)
        r->regions.items[region] =
            (uint8_t)find_category(r, trk_chrome_member(object, CHROME_CAT, ""),
                                   trk_chrome_member(object, CHROME_NAME, ""));
    return r->regions.items[region];
}

bool trk_chrome_read_kineto_key(chrome_reader *r, const chrome_object *object)
{
    const chrome_value *value = &object->values[object->value_count - 1];
    const char *rank = trk_chrome_text(object, CHROME_ITEM, "rank");
    uint64_t type, bits;

    if (strcmp(value->key, "distributedInfo") == 0) {
        r->kineto.seen = true;
        if (rank && trk_chrome_number(rank, &type, &bits) && type == TRK_TYPE_INT64 &&
            bits < INT32_MAX)
            r->kineto.rank = (uint32_t)bits;
    } else if (strcmp(value->key, "deviceProperties") == 0) {
        r->kineto.seen = true;
    } else if (strcmp(value->key, "host_name") == 0 && value->type == CHROME_STRING) {
        r->kineto.host = trk_chrome_keep_name(r, value->text);
    } else if (strcmp(value->key, CHROME_BASE_TIME) == 0 &&
               trk_chrome_number(value->text, &type, &bits) && type == TRK_TYPE_INT64 && bits) {
        r->kineto.base_time = (int64_t)bits;
        return true;
    }
    return false;
}

static void classify_regions(chrome_reader *r)
{
    for (uint32_t id = 0; id < r->regions.count; id++) {
        chrome_category category = r->regions.items[id];
        trk_def *region = trk_built(&r->build, TRK_REGIONS, id);
        if (!region || category < CHROME_GPU_CALL || category == CHROME_GPU_NOTE)
            continue;
        region->words[TRK_REGION_PARADIGM] = r->kineto.hip ? TRK_PARADIGM_HIP : TRK_PARADIGM_CUDA;
        region->words[TRK_REGION_ROLE] =
            trk_gpu_role(trk_defs_string(r->input.defs, region->words[TRK_REGION_NAME]),
                         category == CHROME_GPU_CALL     ? TRK_GPU_CALL
                         : category == CHROME_GPU_KERNEL ? TRK_GPU_KERNEL
                                                         : TRK_GPU_COPY);
    }
}

/* What the tracks and the labels of a process tell by themselves. */
static void find_roles(chrome_reader *r)
{
    for (const chrome_track *t = r->tracks.items; t < r->tracks.items + r->tracks.count; t++) {
        chrome_process *process = &r->processes.items[t->process];
        const char *pid = process->identity.id;
        if (!t->levels || process->role == CHROME_DEVICE)
            continue;
        if (t->on_gpu || (process->labels && strncmp(process->labels, "GPU", 3) == 0))
            process->role = CHROME_DEVICE;
        else if (t->on_host || (*pid > '0' && *pid <= '9' && strcmp(pid, t->identity.id) == 0))
            process->role = CHROME_HOST;
        else if (process->role == CHROME_PLAIN)
            process->role = CHROME_NOTES;
    }
}

void trk_chrome_apply_kineto(chrome_reader *r)
{
    chrome_process *first = r->processes.items, *end = first + r->processes.count, *host = NULL;
    size_t hosts = 0;

    if (!r->kineto.seen || r->own || !first)
        return;
    classify_regions(r);
    find_roles(r);
    for (chrome_process *process = first; process < end; process++)
        if (process->role == CHROME_HOST && !hosts++)
            host = process;
    for (chrome_process *process = first; process < end && !host; process++)
        if (process->role == CHROME_NOTES && r->kineto.rank != TRK_NONE)
            (host = process)->role = CHROME_HOST;

    /* Several hosts without a rank are several files that another tool has joined. */
    bool is_one = host && (hosts <= 1 || r->kineto.rank != TRK_NONE);
    r->kineto.process = is_one ? host : NULL;
    for (chrome_process *process = first; process < end; process++) {
        bool numbered = *process->identity.id >= '0' && *process->identity.id <= '9';
        if (process->role == CHROME_NOTES && (numbered || !is_one))
            process->role = is_one && r->kineto.rank != TRK_NONE ? CHROME_DEVICE : CHROME_PLAIN;
    }
}
