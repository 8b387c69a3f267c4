/* A GPU run in the model. Readers build it in the form that Score-P writes.
 *
 * Devices. A process creates a device (trk_build_device) for each GPU that it uses, and each stream
 * or queue of that GPU is a location of the device, of the type accelerator_stream.
 *
 * Work. A kernel, a copy or a memset is an enter and a leave on its stream. Score-P writes a copy
 * as a put or a get and its completion instead. Any other region on a stream, such as an annotation
 * or a profiler's record of a synchronisation, is no work, and it may enclose work.
 *
 * Calls. A call of CUDA, HIP, HSA or OpenCL is an enter and a leave on its thread. Its role says
 * whether it launches kernels (task_create), starts a copy (data_transfer) or waits (task_wait).
 *
 * Launches. The enter of a call, and the enter of each piece of work that it started, have the same
 * TRK_GPU_CORRELATION. Other calls may have one too. lib/match/launches.h pairs them, so a reader
 * adds no message or flow for a launch. */
#ifndef TRK_MODEL_GPU_H
#define TRK_MODEL_GPU_H

#include "lib/model/builder.h"

typedef enum {
    TRK_GPU_CALL,   /* on a thread; its name decides its role */
    TRK_GPU_KERNEL, /* the kernels of NCCL and RCCL too, which are known by their names */
    TRK_GPU_COPY,   /* or a memset */
} trk_gpu_region;

/* The role of such a region. Its paradigm is that of CUDA, HIP or OpenCL. */
uint64_t trk_gpu_role(const char *name, trk_gpu_region kind);

/* Whether a kernel with this name belongs to NCCL or RCCL. */
bool trk_is_gpu_communication(const char *name);

/* The attributes are known by their names, and only the correlation is needed. Their values may
 * have any integer type, so an argument "correlation" of a JSON file is one as it stands. */
typedef enum {
    /* "correlation": a number other than 0 that no other call of the process has. */
    TRK_GPU_CORRELATION,
    /* "CUDA_STREAM_REF", a location: the stream that a call launches on, waits for or records an
     * event on. It is on the call's enter or on its leave. A call that waits and names neither a
     * stream nor an event is taken to wait for the work that ends last while it runs. */
    TRK_GPU_STREAM,
    /* "CUDA_EVENT_REF": the event that a call records or waits for, on its enter or its leave. */
    TRK_GPU_EVENT,
    TRK_GPU_ATTRIBUTE_COUNT
} trk_gpu_attribute;

/* Its type is TRK_TYPE_LOCATION for the stream, and TRK_TYPE_UINT64 for the others. */
uint64_t trk_build_gpu_attribute(trk_builder *b, uint64_t id, trk_gpu_attribute attribute);

/* The attribute with this name, or TRK_GPU_ATTRIBUTE_COUNT. */
trk_gpu_attribute trk_gpu_attribute_named(const char *name);

#endif
