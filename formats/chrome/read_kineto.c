/* What the files of Kineto, the profiler of PyTorch, mean in the terms of lib/model/gpu.h. One file
 * is one process, which gives a pid each to itself, to its GPUs and to some notes of its own.
 * AMD's first rocprof does the same, but has the names of its pids in place of categories. */
#include "formats/chrome/reader.h"
#include "lib/model/gpu.h"

static chrome_category find_category(chrome_reader *r, const char *category, const char *name)
{
    static const chrome_category of_kind[] = { [TRK_GPU_CALL] = CHROME_GPU_CALL,
                                               [TRK_GPU_KERNEL] = CHROME_GPU_KERNEL,
                                               [TRK_GPU_COPY] = CHROME_GPU_COPY };
    static const struct {
        const char *name;
        chrome_category category;
    } others[] = { { "cpu_op", CHROME_HOST_CODE },
                   { "Operator", CHROME_HOST_CODE },
                   { "user_annotation", CHROME_HOST_CODE },
                   { "python_function", CHROME_HOST_CODE },
                   { "gpu_user_annotation", CHROME_GPU_NOTE },
                   { "cuda_sync", CHROME_GPU_NOTE } };
    trk_gpu_region kind;
    chrome_category found = trk_is_gpu_category(category, &kind) ? of_kind[kind] : CHROME_ANY_CODE;

    for (size_t i = 0; i < TRK_COUNT(others); i++)
        if (strcmp(category, others[i].name) == 0)
            found = others[i].category;
    /* Other producers may use the categories that are single words. */
    r->kineto.seen |= found != CHROME_ANY_CODE && strchr(category, '_');
    r->kineto.hip |= found == CHROME_GPU_CALL && strncmp(name, "hip", 3) == 0;
    return found;
}

/* The calls of HSA and the markers have pids of their own. They repeat the time of the threads that
 * call HIP, and so are notes. */
static chrome_category find_rocprof_category(chrome_reader *r, const char *process)
{
    if (strcmp(process, "CPU HIP API") == 0) {
        r->kineto.seen = r->kineto.hip = r->kineto.is_rocprof = true;
        return CHROME_GPU_CALL;
    }
    if (strncmp(process, "GPU", 3) == 0 && !process[3 + strspn(process + 3, "0123456789")])
        return CHROME_GPU_KERNEL;
    return strcmp(process, "COPY") == 0 ? CHROME_GPU_COPY : CHROME_ANY_CODE;
}

chrome_category trk_chrome_classify(chrome_reader *r, uint32_t region, uint32_t track,
                                    const chrome_object *object)
{
    while (!r->input.defs->failed && r->regions.count <= region)
        r->input.defs->failed = !trk_vec_push(&r->regions, CHROME_UNCLASSIFIED);
    if (r->input.defs->failed)
        return CHROME_ANY_CODE;
    if (r->regions.items[region] != CHROME_UNCLASSIFIED)
        return r->regions.items[region];

    const char *category = trk_chrome_member(object, CHROME_CAT, "");
    const char *process = r->processes.items[r->tracks.items[track].process].identity.name;
    chrome_category found =
        *category || !process
            ? find_category(r, category, trk_chrome_member(object, CHROME_NAME, ""))
            : find_rocprof_category(r, process);
    r->regions.items[region] = (uint8_t)found;
    return found;
}

/* A file that has been through jq or a data frame may spell it as 1.7e+18 or as 3.0. */
static bool parse_whole(const char *text, uint64_t limit, uint64_t *number)
{
    trk_decimal value;

    return text && trk_parse_decimal(&text, &value) && !*text &&
           trk_decimal_scale(value, 1, number) && *number < limit;
}

static bool parse_base_time(const char *text, int64_t *time)
{
    bool negative = *text == '-';
    uint64_t number;

    if (!parse_whole(text + negative, INT64_MAX, &number) || !number)
        return false;
    *time = negative ? -(int64_t)number : (int64_t)number;
    return true;
}

bool trk_chrome_read_kineto_key(chrome_reader *r, const chrome_object *object)
{
    const chrome_value *value = &object->values[object->value_count - 1];
    const char *rank = trk_chrome_text(object, CHROME_ITEM, "rank");
    uint64_t number;

    if (strcmp(value->key, "distributedInfo") == 0) {
        r->kineto.seen = true;
        if (parse_whole(rank, INT32_MAX, &number))
            r->kineto.rank = (uint32_t)number;
    } else if (strcmp(value->key, "deviceProperties") == 0) {
        r->kineto.seen = true;
    } else if (strcmp(value->key, "host_name") == 0 && value->type == CHROME_STRING) {
        r->kineto.host = trk_chrome_keep_name(r, value->text);
    } else if (strcmp(value->key, CHROME_BASE_TIME) == 0 &&
               parse_base_time(value->text, &r->kineto.base_time)) {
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
        bool numbered =
            !r->kineto.is_rocprof && *process->identity.id >= '0' && *process->identity.id <= '9';
        if (process->role == CHROME_NOTES && (numbered || !is_one))
            process->role = is_one && r->kineto.rank != TRK_NONE ? CHROME_DEVICE : CHROME_PLAIN;
    }
}
