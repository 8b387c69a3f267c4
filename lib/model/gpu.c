#include "lib/model/gpu.h"

#include <string.h>

#include "lib/model/enums.h"

/* The first word that a call's name contains decides. cudaStreamWaitEvent makes a stream wait and
 * returns at once, and cudaLaunchHostFunc starts nothing on the GPU. */
static const struct {
    const char *word;
    uint32_t role;
} call_roles[] = {
    { "Synchronize", TRK_ROLE_TASK_WAIT },
    { "clFinish", TRK_ROLE_TASK_WAIT },
    { "clWaitForEvents", TRK_ROLE_TASK_WAIT },
    { "hsa_signal_wait", TRK_ROLE_TASK_WAIT },
    { "WAIT FOR COMMAND QUEUE", TRK_ROLE_TASK_WAIT },
    { "LaunchHostFunc", TRK_ROLE_WRAPPER },
    { "Node", TRK_ROLE_WRAPPER },
    { "Launch", TRK_ROLE_TASK_CREATE },
    { "clEnqueueNDRangeKernel", TRK_ROLE_TASK_CREATE },
    { "clEnqueueTask", TRK_ROLE_TASK_CREATE },
    { "hsa_signal_store", TRK_ROLE_TASK_CREATE }, /* rings the doorbell of a queue */
    { "Memcpy", TRK_ROLE_DATA_TRANSFER },
    { "Memset", TRK_ROLE_DATA_TRANSFER },
    { "MemPrefetch", TRK_ROLE_DATA_TRANSFER },
    { "memory_async_copy", TRK_ROLE_DATA_TRANSFER },
    { "clEnqueueRead", TRK_ROLE_DATA_TRANSFER },
    { "clEnqueueWrite", TRK_ROLE_DATA_TRANSFER },
    { "clEnqueueCopy", TRK_ROLE_DATA_TRANSFER },
    { "clEnqueueFill", TRK_ROLE_DATA_TRANSFER },
};

uint64_t trk_gpu_role(const char *name, trk_gpu_region kind)
{
    if (kind != TRK_GPU_CALL)
        return kind == TRK_GPU_KERNEL ? TRK_ROLE_KERNEL : TRK_ROLE_DATA_TRANSFER;
    for (size_t i = 0; i < TRK_COUNT(call_roles); i++)
        if (strstr(name, call_roles[i].word))
            return call_roles[i].role;
    return TRK_ROLE_WRAPPER;
}

/* The name may be mangled, or begin with the type that the kernel returns. */
bool trk_is_gpu_communication(const char *name)
{
    static const char *const words[] = { "nccl", "rccl", "msccl" };
    size_t before_arguments = strcspn(name, "(<");

    for (size_t i = 0; i < TRK_COUNT(words); i++) {
        const char *found = strstr(name, words[i]);

        if (found && (size_t)(found - name) < before_arguments)
            return true;
    }
    return false;
}

static const struct {
    const char *name, *description;
    uint32_t type;
} attributes[] = {
    [TRK_GPU_CORRELATION] = { "correlation", "Pairs a call with its work on the GPU",
                              TRK_TYPE_UINT64 },
    [TRK_GPU_STREAM] = { "CUDA_STREAM_REF", "The stream of a call", TRK_TYPE_LOCATION },
    [TRK_GPU_EVENT] = { "CUDA_EVENT_REF", "The event of a call", TRK_TYPE_UINT64 },
};

uint64_t trk_build_gpu_attribute(trk_builder *b, uint64_t id, trk_gpu_attribute attribute)
{
    return trk_build_attribute(b, id, attributes[attribute].name, attributes[attribute].type,
                               attributes[attribute].description);
}

trk_gpu_attribute trk_gpu_attribute_named(const char *name)
{
    trk_gpu_attribute attribute = 0;

    if (strcmp(name, "OPENCL_QUEUE_REF") == 0)
        return TRK_GPU_STREAM;
    if (strcmp(name, "OPENCL_EVENT_REF") == 0)
        return TRK_GPU_EVENT;
    while (attribute < TRK_GPU_ATTRIBUTE_COUNT && strcmp(name, attributes[attribute].name) != 0)
        attribute++;
    return attribute;
}
