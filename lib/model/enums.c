#include "lib/model/enums.h"

#include <string.h>
#include <strings.h>

/* clang-format off */
static const char *const type_names[] = {
    "none", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64", "float",
    "double", "string", "attribute", "location", "region", "group", "metric", "comm", "parameter",
    "rma_win", "source_code_location", "calling_context", "interrupt_generator", "io_file",
    "io_handle", "location_group",
};
static const char *const paradigm_names[] = {
    "unknown", "user", "compiler", "openmp", "mpi", "cuda", "measurement_system", "pthread", "hmpp",
    "ompss", "hardware", "gaspi", "upc", "shmem", "winthread", "qtthread", "acethread", "tbbthread",
    "openacc", "opencl", "mtapi", "sampling", "none", "hip", "kokkos", "openmp_target",
};
static const char *const paradigm_class_names[] = {
    "process", "thread_fork_join", "thread_create_wait", "accelerator",
};
static const char *const paradigm_property_names[] = {
    "comm_name_template", "rma_win_name_template", "rma_only",
};
static const char *const domain_names[] = {
    "machine", "shared_memory", "numa", "socket", "cache", "core", "pu", "accelerator_device",
    "networking_device",
};
static const char *const location_group_type_names[] = { "unknown", "process", "accelerator" };
static const char *const location_type_names[] = {
    "unknown", "cpu_thread", "accelerator_stream", "metric",
};
static const char *const role_names[] = {
    "unknown", "function", "wrapper", "loop", "code", "parallel", "sections", "section",
    "workshare", "single", "single_sblock", "master", "critical", "critical_sblock", "atomic",
    "barrier", "implicit_barrier", "flush", "ordered", "ordered_sblock", "task", "task_create",
    "task_wait", "coll_one2all", "coll_all2one", "coll_all2all", "coll_other", "file_io",
    "point2point", "rma", "data_transfer", "artificial", "thread_create", "thread_wait",
    "task_untied", "allocate", "deallocate", "reallocate", "file_io_metadata", "cancel", "kernel",
};
static const char *const region_flags_names[] = { "dynamic", "phase" };
static const char *const group_type_names[] = {
    "unknown", "locations", "regions", "metric", "comm_locations", "comm_group", "comm_self",
};
static const char *const group_flags_names[] = { "global_members" };
static const char *const base_names[] = { "binary", "decimal" };
static const char *const occurrence_names[] = {
    "synchronous_strict", "synchronous", "asynchronous",
};
static const char *const metric_type_names[] = { "other", "papi", "rusage", "user" };
static const char *const metric_mode_names[] = {
    "accumulated_start", [16] = "accumulated_point", "absolute_point", "relative_point",
    [32] = "accumulated_last", "absolute_last", "relative_last", [48] = "accumulated_next",
    "absolute_next", "relative_next",
};
static const char *const metric_scope_names[] = {
    "location", "location_group", "system_tree_node", "group",
};
static const char *const recorder_names[] = { "unknown", "abstract", "cpu", "gpu" };
static const char *const parameter_type_names[] = { "string", "int64", "uint64" };
static const char *const boolean_names[] = { "false", "true" };
static const char *const interrupt_mode_names[] = { "time", "count" };
static const char *const measurement_names[] = { [1] = "on", "off" };
static const char *const collective_op_names[] = {
    "barrier", "bcast", "gather", "gatherv", "scatter", "scatterv", "allgather", "allgatherv",
    "alltoall", "alltoallv", "alltoallw", "allreduce", "reduce", "reduce_scatter", "scan", "exscan",
    "reduce_scatter_block", "create_handle", "destroy_handle", "allocate", "deallocate",
    "create_handle_and_allocate", "destroy_handle_and_deallocate",
};
static const char *const rma_sync_type_names[] = { "memory", "notify_in", "notify_out" };
static const char *const rma_sync_level_names[] = { "process", "memory" };
static const char *const lock_type_names[] = { "exclusive", "shared" };
static const char *const rma_atomic_type_names[] = {
    "accumulate", "increment", "test_and_set", "compare_and_swap", "swap", "fetch_and_add",
    "fetch_and_increment", "fetch_and_accumulate",
};
static const char *const io_paradigm_class_names[] = { "serial", "parallel" };
static const char *const io_paradigm_flags_names[] = { "os" };
static const char *const io_paradigm_property_names[] = { "version" };
static const char *const io_handle_flags_names[] = { "pre_created", "all_proxy" };
static const char *const io_access_names[] = {
    "read_only", "write_only", "read_write", "execute_only", "search_only",
};
static const char *const io_creation_flags_names[] = {
    "create", "truncate", "directory", "exclusive", "no_controlling_terminal", "no_follow", "path",
    "temporary_file", "largefile", "no_seek", "unique",
};
static const char *const io_status_flags_names[] = {
    "close_on_exec", "append", "non_blocking", "async", "sync", "data_sync", "avoid_caching",
    "no_access_time", "delete_on_close",
};
static const char *const io_whence_names[] = {
    "from_start", "from_current", "from_end", "data", "hole",
};
static const char *const io_mode_names[] = { "read", "write", "flush" };
static const char *const io_operation_flags_names[] = { "non_blocking", "collective" };
static const char *const comm_flags_names[] = { "create_destroy_events" };
static const char *const severity_names[] = { "none", "low", "medium", "high" };
static const char *const marker_scope_names[] = {
    "global", "location", "location_group", "system_tree_node", "group", "comm",
};

#define NAMES(names) { names, TRK_COUNT(names) }
/* clang-format on */

static const struct {
    const char *const *names;
    uint32_t count;
} sets[TRK_ENUM_COUNT] = {
    [TRK_ENUM_TYPE] = NAMES(type_names),
    [TRK_ENUM_PARADIGM] = NAMES(paradigm_names),
    [TRK_ENUM_PARADIGM_CLASS] = NAMES(paradigm_class_names),
    [TRK_ENUM_PARADIGM_PROPERTY] = NAMES(paradigm_property_names),
    [TRK_ENUM_DOMAIN] = NAMES(domain_names),
    [TRK_ENUM_LOCATION_GROUP_TYPE] = NAMES(location_group_type_names),
    [TRK_ENUM_LOCATION_TYPE] = NAMES(location_type_names),
    [TRK_ENUM_ROLE] = NAMES(role_names),
    [TRK_ENUM_REGION_FLAGS] = NAMES(region_flags_names),
    [TRK_ENUM_GROUP_TYPE] = NAMES(group_type_names),
    [TRK_ENUM_GROUP_FLAGS] = NAMES(group_flags_names),
    [TRK_ENUM_BASE] = NAMES(base_names),
    [TRK_ENUM_OCCURRENCE] = NAMES(occurrence_names),
    [TRK_ENUM_METRIC_TYPE] = NAMES(metric_type_names),
    [TRK_ENUM_METRIC_MODE] = NAMES(metric_mode_names),
    [TRK_ENUM_METRIC_SCOPE] = NAMES(metric_scope_names),
    [TRK_ENUM_RECORDER] = NAMES(recorder_names),
    [TRK_ENUM_PARAMETER_TYPE] = NAMES(parameter_type_names),
    [TRK_ENUM_BOOLEAN] = NAMES(boolean_names),
    [TRK_ENUM_INTERRUPT_MODE] = NAMES(interrupt_mode_names),
    [TRK_ENUM_MEASUREMENT] = NAMES(measurement_names),
    [TRK_ENUM_COLLECTIVE_OP] = NAMES(collective_op_names),
    [TRK_ENUM_RMA_SYNC_TYPE] = NAMES(rma_sync_type_names),
    [TRK_ENUM_RMA_SYNC_LEVEL] = NAMES(rma_sync_level_names),
    [TRK_ENUM_LOCK_TYPE] = NAMES(lock_type_names),
    [TRK_ENUM_RMA_ATOMIC_TYPE] = NAMES(rma_atomic_type_names),
    [TRK_ENUM_IO_PARADIGM_CLASS] = NAMES(io_paradigm_class_names),
    [TRK_ENUM_IO_PARADIGM_FLAGS] = NAMES(io_paradigm_flags_names),
    [TRK_ENUM_IO_PARADIGM_PROPERTY] = NAMES(io_paradigm_property_names),
    [TRK_ENUM_IO_HANDLE_FLAGS] = NAMES(io_handle_flags_names),
    [TRK_ENUM_IO_ACCESS] = NAMES(io_access_names),
    [TRK_ENUM_IO_CREATION_FLAGS] = NAMES(io_creation_flags_names),
    [TRK_ENUM_IO_STATUS_FLAGS] = NAMES(io_status_flags_names),
    [TRK_ENUM_IO_WHENCE] = NAMES(io_whence_names),
    [TRK_ENUM_IO_MODE] = NAMES(io_mode_names),
    [TRK_ENUM_IO_OPERATION_FLAGS] = NAMES(io_operation_flags_names),
    [TRK_ENUM_COMM_FLAGS] = NAMES(comm_flags_names),
    [TRK_ENUM_SEVERITY] = NAMES(severity_names),
    [TRK_ENUM_MARKER_SCOPE] = NAMES(marker_scope_names),
};

const char *trk_enum_name(trk_enum set, uint64_t value)
{
    return value < sets[set].count ? sets[set].names[value] : NULL;
}

uint32_t trk_enum_find(trk_enum set, const char *name, size_t len)
{
    for (uint32_t value = 0; value < sets[set].count; value++) {
        const char *known = sets[set].names[value];
        if (known && strlen(known) == len && strncasecmp(known, name, len) == 0)
            return value;
    }
    return TRK_NONE;
}
