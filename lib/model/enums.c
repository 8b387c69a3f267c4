#include "lib/model/enums.h"

#include <string.h>
#include <strings.h>

#define NAMES(set, ...)                                        \
    [TRK_ENUM_##set] = { (const char *const[]){ __VA_ARGS__ }, \
                         TRK_COUNT(((const char *const[]){ __VA_ARGS__ })) }

/* clang-format off */
static const struct {
    const char *const *names;
    uint32_t count;
} sets[TRK_ENUM_COUNT] = {
    NAMES(TYPE, "none", "uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64",
          "float", "double", "string", "attribute", "location", "region", "group", "metric", "comm",
          "parameter", "rma_win", "source_code_location", "calling_context", "interrupt_generator",
          "io_file", "io_handle", "location_group"),
    NAMES(PARADIGM, "unknown", "user", "compiler", "openmp", "mpi", "cuda", "measurement_system",
          "pthread", "hmpp", "ompss", "hardware", "gaspi", "upc", "shmem", "winthread", "qtthread",
          "acethread", "tbbthread", "openacc", "opencl", "mtapi", "sampling", "none", "hip",
          "kokkos", "openmp_target"),
    NAMES(PARADIGM_CLASS, "process", "thread_fork_join", "thread_create_wait", "accelerator"),
    NAMES(PARADIGM_PROPERTY, "comm_name_template", "rma_win_name_template", "rma_only"),
    NAMES(DOMAIN, "machine", "shared_memory", "numa", "socket", "cache", "core", "pu",
          "accelerator_device", "networking_device"),
    NAMES(LOCATION_GROUP_TYPE, "unknown", "process", "accelerator"),
    NAMES(LOCATION_TYPE, "unknown", "cpu_thread", "accelerator_stream", "metric"),
    NAMES(ROLE, "unknown", "function", "wrapper", "loop", "code", "parallel", "sections", "section",
          "workshare", "single", "single_sblock", "master", "critical", "critical_sblock", "atomic",
          "barrier", "implicit_barrier", "flush", "ordered", "ordered_sblock", "task",
          "task_create", "task_wait", "coll_one2all", "coll_all2one", "coll_all2all", "coll_other",
          "file_io", "point2point", "rma", "data_transfer", "artificial", "thread_create",
          "thread_wait", "task_untied", "allocate", "deallocate", "reallocate", "file_io_metadata",
          "cancel", "kernel"),
    NAMES(REGION_FLAGS, "dynamic", "phase"),
    NAMES(GROUP_TYPE, "unknown", "locations", "regions", "metric", "comm_locations", "comm_group",
          "comm_self"),
    NAMES(GROUP_FLAGS, "global_members"),
    NAMES(BASE, "binary", "decimal"),
    NAMES(OCCURRENCE, "synchronous_strict", "synchronous", "asynchronous"),
    NAMES(METRIC_TYPE, "other", "papi", "rusage", "user"),
    NAMES(METRIC_MODE, "accumulated_start", [16] = "accumulated_point", "absolute_point",
          "relative_point", [32] = "accumulated_last", "absolute_last", "relative_last",
          [48] = "accumulated_next", "absolute_next", "relative_next"),
    NAMES(METRIC_SCOPE, "location", "location_group", "system_tree_node", "group"),
    NAMES(RECORDER, "unknown", "abstract", "cpu", "gpu"),
    NAMES(PARAMETER_TYPE, "string", "int64", "uint64"),
    NAMES(BOOLEAN, "false", "true"),
    NAMES(INTERRUPT_MODE, "time", "count"),
    NAMES(MEASUREMENT, [1] = "on", "off"),
    NAMES(COLLECTIVE_OP, "barrier", "bcast", "gather", "gatherv", "scatter", "scatterv",
          "allgather", "allgatherv", "alltoall", "alltoallv", "alltoallw", "allreduce", "reduce",
          "reduce_scatter", "scan", "exscan", "reduce_scatter_block", "create_handle",
          "destroy_handle", "allocate", "deallocate", "create_handle_and_allocate",
          "destroy_handle_and_deallocate"),
    NAMES(RMA_SYNC_TYPE, "memory", "notify_in", "notify_out"),
    NAMES(RMA_SYNC_LEVEL, "process", "memory"),
    NAMES(LOCK_TYPE, "exclusive", "shared"),
    NAMES(RMA_ATOMIC_TYPE, "accumulate", "increment", "test_and_set", "compare_and_swap", "swap",
          "fetch_and_add", "fetch_and_increment", "fetch_and_accumulate"),
    NAMES(IO_PARADIGM_CLASS, "serial", "parallel"),
    NAMES(IO_PARADIGM_FLAGS, "os"),
    NAMES(IO_PARADIGM_PROPERTY, "version"),
    NAMES(IO_HANDLE_FLAGS, "pre_created", "all_proxy"),
    NAMES(IO_ACCESS, "read_only", "write_only", "read_write", "execute_only", "search_only"),
    NAMES(IO_CREATION_FLAGS, "create", "truncate", "directory", "exclusive",
          "no_controlling_terminal", "no_follow", "path", "temporary_file", "largefile", "no_seek",
          "unique"),
    NAMES(IO_STATUS_FLAGS, "close_on_exec", "append", "non_blocking", "async", "sync", "data_sync",
          "avoid_caching", "no_access_time", "delete_on_close"),
    NAMES(IO_WHENCE, "from_start", "from_current", "from_end", "data", "hole"),
    NAMES(IO_MODE, "read", "write", "flush"),
    NAMES(IO_OPERATION_FLAGS, "non_blocking", "collective"),
    NAMES(COMM_FLAGS, "create_destroy_events"),
    NAMES(SEVERITY, "none", "low", "medium", "high"),
    NAMES(MARKER_SCOPE, "global", "location", "location_group", "system_tree_node", "group",
          "comm"),
};
/* clang-format on */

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
