#include "lib/filter/public_names.h"

#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define IDENTIFIER "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS

/* The names that are one of the prefixes and then one of the words, in any letter case. */
typedef struct {
    const char *prefixes, *words;
} family;

/* clang-format off */
static const family functions[] = {
    { "MPI_",
      "allgather allgatherv allreduce alltoall alltoallv alltoallw barrier bcast exscan gather "
      "gatherv neighbor_allgather neighbor_allgatherv neighbor_alltoall neighbor_alltoallv "
      "neighbor_alltoallw reduce reduce_scatter reduce_scatter_block scan scatter scatterv "
      "bsend recv rsend send ssend probe mprobe mrecv sendrecv sendrecv_replace" },
    { "MPI_I",
      "allgather allgatherv allreduce alltoall alltoallv alltoallw barrier bcast exscan gather "
      "gatherv neighbor_allgather neighbor_allgatherv neighbor_alltoall neighbor_alltoallv "
      "neighbor_alltoallw reduce reduce_scatter reduce_scatter_block scan scatter scatterv "
      "bsend recv rsend send ssend probe mprobe mrecv sendrecv sendrecv_replace" },
    { "MPI_",
      "allgather_init allgatherv_init allreduce_init alltoall_init alltoallv_init "
      "alltoallw_init barrier_init bcast_init exscan_init gather_init gatherv_init "
      "neighbor_allgather_init neighbor_allgatherv_init neighbor_alltoall_init "
      "neighbor_alltoallv_init neighbor_alltoallw_init reduce_init reduce_scatter_init "
      "reduce_scatter_block_init scan_init scatter_init scatterv_init bsend_init recv_init "
      "rsend_init send_init ssend_init precv_init psend_init" },
    { "MPI_",
      "abort accumulate add_error_class add_error_code add_error_string address aint_add "
      "aint_diff alloc_mem attr_delete attr_get attr_put buffer_attach buffer_detach "
      "buffer_flush cancel cart_coords cart_create cart_get cart_map cart_rank cart_shift "
      "cart_sub cartdim_get close_port compare_and_swap dims_create dist_graph_create "
      "dist_graph_create_adjacent dist_graph_neighbors dist_graph_neighbors_count "
      "errhandler_c2f errhandler_create errhandler_f2c errhandler_free errhandler_get "
      "errhandler_set error_class error_string fetch_and_op finalize finalized free_mem get "
      "get_accumulate get_address get_count get_elements get_elements_x get_library_version "
      "get_processor_name get_version graph_create graph_get graph_map graph_neighbors "
      "graph_neighbors_count graphdims_get grequest_complete grequest_start init init_thread "
      "initialized intercomm_create intercomm_create_from_groups intercomm_merge "
      "is_thread_main keyval_create keyval_free lookup_name message_c2f message_f2c op_c2f "
      "op_commutative op_create op_f2c op_free open_port pack pack_external pack_external_size "
      "pack_size parrived pcontrol pready pready_list pready_range publish_name put "
      "query_thread raccumulate reduce_local register_datarep request_c2f request_f2c "
      "request_free request_get_status rget rget_accumulate rput sizeof start startall "
      "status_c2f status_f2c status_set_cancelled status_set_elements status_set_elements_x "
      "test test_cancelled testall testany testsome topo_test unpack unpack_external "
      "unpublish_name wait waitall waitany waitsome wtick wtime" },
    { "MPI_Comm_",
      "accept c2f compare connect create create_from_group create_group disconnect dup "
      "dup_with_info f2c free get_info get_parent group idup idup_with_info join rank "
      "remote_group remote_size set_info size spawn spawn_multiple split split_type test_inter "
      "create_keyval delete_attr free_keyval get_attr set_attr get_name set_name "
      "call_errhandler create_errhandler get_errhandler set_errhandler" },
    { "MPI_File_",
      "c2f close delete f2c get_amode get_atomicity get_byte_offset get_group get_info "
      "get_position get_position_shared get_size get_type_extent get_view open preallocate "
      "seek seek_shared set_atomicity set_info set_size set_view sync call_errhandler "
      "create_errhandler get_errhandler set_errhandler read read_all read_all_begin "
      "read_all_end read_at read_at_all read_at_all_begin read_at_all_end read_ordered "
      "read_ordered_begin read_ordered_end read_shared iread iread_all iread_at iread_at_all "
      "iread_shared write write_all write_all_begin write_all_end write_at write_at_all "
      "write_at_all_begin write_at_all_end write_ordered write_ordered_begin write_ordered_end "
      "write_shared iwrite iwrite_all iwrite_at iwrite_at_all iwrite_shared" },
    { "MPI_Group_",
      "c2f compare difference excl f2c free from_session_pset incl intersection range_excl "
      "range_incl rank size translate_ranks union" },
    { "MPI_Info_",
      "c2f create create_env delete dup f2c free get get_nkeys get_nthkey get_string "
      "get_valuelen set" },
    { "MPI_Session_",
      "c2f f2c finalize get_info get_nth_pset get_num_psets get_pset_info init call_errhandler "
      "create_errhandler get_errhandler set_errhandler" },
    { "MPI_Type_",
      "c2f commit contiguous create_darray create_f90_complex create_f90_integer "
      "create_f90_real create_hindexed create_hindexed_block create_hvector "
      "create_indexed_block create_resized create_struct create_subarray dup extent f2c free "
      "get_contents get_envelope get_extent get_extent_x get_true_extent get_true_extent_x "
      "hindexed hvector indexed lb match_size size size_x struct ub vector create_keyval "
      "delete_attr free_keyval get_attr set_attr get_name set_name" },
    { "MPI_Win_",
      "allocate allocate_shared attach c2f complete create create_dynamic detach f2c fence "
      "flush flush_all flush_local flush_local_all free get_group get_info lock lock_all post "
      "set_info shared_query start sync test unlock unlock_all wait create_keyval delete_attr "
      "free_keyval get_attr set_attr get_name set_name call_errhandler create_errhandler "
      "get_errhandler set_errhandler" },
    { "omp_",
      "destroy_lock destroy_nest_lock get_active_level get_ancestor_thread_num "
      "get_default_device get_dynamic get_level get_max_active_levels get_max_threads "
      "get_nested get_num_devices get_num_procs get_num_teams get_num_threads get_schedule "
      "get_team_num get_team_size get_thread_limit get_thread_num get_wtick get_wtime in_final "
      "in_parallel init_lock init_lock_with_hint init_nest_lock init_nest_lock_with_hint "
      "is_initial_device set_default_device set_dynamic set_lock set_max_active_levels "
      "set_nest_lock set_nested set_num_threads set_schedule target_alloc target_free "
      "target_memcpy test_lock test_nest_lock unset_lock unset_nest_lock" },
    { "pthread_attr_get pthread_attr_set",
      "detachstate inheritsched schedparam schedpolicy scope stacksize" },
    { "pthread_attr_ pthread_condattr_ pthread_mutexattr_", "destroy getpshared init setpshared" },
    { "pthread_",
      "equal getschedparam getspecific key_create key_delete self setcancelstate setschedparam "
      "setspecific testcancel "
      "barrier_destroy barrier_init barrier_wait cancel cond_broadcast cond_destroy cond_init "
      "cond_signal cond_timedwait cond_wait create detach exit join mutex_destroy mutex_init "
      "mutex_lock mutex_timedlock mutex_trylock mutex_unlock once rwlock_destroy rwlock_init "
      "rwlock_rdlock rwlock_tryrdlock rwlock_trywrlock rwlock_unlock rwlock_wrlock "
      "spin_destroy spin_init spin_lock spin_trylock spin_unlock" },
    { "acc_",
      "async_test async_test_all compute copyin copyout create data data_enter data_exit "
      "delete device_init device_shutdown download enter_data exit_data free get_device_num "
      "get_device_type get_num_devices init launch_kernel malloc set_device_num "
      "set_device_type shutdown update update_device update_self upload wait wait_all" },
    { "shmem_",
      "align alltoall32 alltoall64 barrier barrier_all broadcast32 broadcast64 calloc "
      "clear_lock collect32 collect64 fcollect32 fcollect64 fence finalize free get32 get64 "
      "get128 getmem getmem_nbi global_exit init init_thread malloc my_pe n_pes ptr put32 "
      "put64 put128 putmem putmem_nbi quiet realloc set_lock sync sync_all test_lock wait "
      "wait_until" },
    { "shmem_char_ shmem_short_ shmem_int_ shmem_long_ shmem_longlong_ shmem_float_ shmem_double_",
      "add and_to_all atomic_add atomic_compare_swap atomic_fetch atomic_fetch_add "
      "atomic_fetch_inc atomic_inc atomic_set atomic_swap cswap fadd finc g get get_nbi iget "
      "inc iput max_to_all min_to_all or_to_all p prod_to_all put put_nbi sum_to_all swap wait "
      "wait_until xor_to_all" },
    { "cuda cu hip",
      "DeviceCanAccessPeer DeviceDisablePeerAccess DeviceEnablePeerAccess DeviceGetAttribute "
      "DeviceGetPCIBusId DeviceGetStreamPriorityRange DeviceReset DeviceSetCacheConfig "
      "DeviceSetLimit DeviceSynchronize DriverGetVersion EventCreate EventCreateWithFlags "
      "EventDestroy EventElapsedTime EventQuery EventRecord EventRecordWithFlags "
      "EventSynchronize Free FreeArray FreeAsync FreeHost FuncGetAttributes FuncSetAttribute "
      "FuncSetCacheConfig GetDevice GetDeviceCount GetDeviceProperties GetErrorString "
      "GetLastError GetSymbolAddress GraphCreate GraphDestroy GraphExecDestroy "
      "GraphInstantiate GraphLaunch HostAlloc HostGetDevicePointer HostRegister HostUnregister "
      "IpcCloseMemHandle IpcGetMemHandle IpcOpenMemHandle LaunchCooperativeKernel "
      "LaunchHostFunc LaunchKernel LaunchKernelExC Malloc Malloc3D MallocArray MallocAsync "
      "MallocHost MallocManaged MallocPitch MemAdvise MemGetInfo MemPrefetchAsync Memcpy "
      "Memcpy2D Memcpy2DAsync Memcpy3D Memcpy3DAsync MemcpyAsync MemcpyFromSymbol "
      "MemcpyFromSymbolAsync MemcpyPeer MemcpyPeerAsync MemcpyToSymbol MemcpyToSymbolAsync "
      "Memset Memset2D MemsetAsync OccupancyMaxActiveBlocksPerMultiprocessor "
      "OccupancyMaxActiveBlocksPerMultiprocessorWithFlags PeekAtLastError PointerGetAttributes "
      "ProfilerStart ProfilerStop RuntimeGetVersion SetDevice SetDeviceFlags StreamAddCallback "
      "StreamBeginCapture StreamCreate StreamCreateWithFlags StreamCreateWithPriority "
      "StreamDestroy StreamEndCapture StreamGetCaptureInfo StreamGetPriority StreamIsCapturing "
      "StreamQuery StreamSynchronize StreamWaitEvent ConfigureCall Launch SetupArgument "
      "Synchronize ThreadExit ThreadSynchronize" },
    { "cu hip",
      "CtxCreate CtxDestroy CtxDetach CtxEnablePeerAccess CtxGetCurrent CtxGetDevice "
      "CtxPopCurrent CtxPushCurrent CtxSetCurrent CtxSynchronize DeviceComputeCapability "
      "DeviceGet DeviceGetCount DeviceGetName DeviceGetUuid DevicePrimaryCtxGetState "
      "DevicePrimaryCtxRelease DevicePrimaryCtxRetain DeviceTotalMem FuncGetAttribute "
      "GetProcAddress Init MemAlloc MemAllocAsync MemAllocHost MemAllocManaged MemAllocPitch "
      "MemFree MemFreeAsync MemFreeHost MemGetAddressRange MemHostAlloc "
      "MemHostGetDevicePointer MemHostRegister MemHostUnregister MemcpyDtoD MemcpyDtoDAsync "
      "MemcpyDtoH MemcpyDtoHAsync MemcpyHtoD MemcpyHtoDAsync MemsetD8 MemsetD8Async MemsetD32 "
      "MemsetD32Async ModuleGetFunction ModuleGetGlobal ModuleGetLoadingMode ModuleLoad "
      "ModuleLoadData ModuleLoadDataEx ModuleLoadFatBinary ModuleUnload PointerGetAttribute "
      "PointerSetAttribute" },
    { "hip __hip",
      "ExtModuleLaunchKernel HostFree HostMalloc MemcpyWithStream ModuleLaunchKernel "
      "PopCallConfiguration PushCallConfiguration" },
    { "cl",
      "CreateImage2D CreateImage3D CreateProgramWithBuiltInKernels CreateSampler CreateSubDevices "
      "EnqueueCopyBufferToImage EnqueueCopyImage EnqueueCopyImageToBuffer EnqueueFillImage "
      "EnqueueMapImage EnqueueMigrateMemObjects EnqueueNativeKernel GetExtensionFunctionAddress "
      "GetExtensionFunctionAddressForPlatform GetImageInfo GetKernelArgInfo GetSamplerInfo "
      "GetSupportedImageFormats ReleaseSampler RetainDevice RetainSampler SetCommandQueueProperty "
      "SetMemObjectDestructorCallback SetUserEventStatus UnloadCompiler UnloadPlatformCompiler "
      "BuildProgram CompileProgram CreateBuffer CreateCommandQueue "
      "CreateCommandQueueWithProperties CreateContext CreateContextFromType CreateImage "
      "CreateKernel CreateKernelsInProgram CreateProgramWithBinary CreateProgramWithSource "
      "CreateSubBuffer CreateUserEvent EnqueueBarrier EnqueueBarrierWithWaitList "
      "EnqueueCopyBuffer EnqueueCopyBufferRect EnqueueFillBuffer EnqueueMapBuffer "
      "EnqueueMarker EnqueueMarkerWithWaitList EnqueueNDRangeKernel EnqueueReadBuffer "
      "EnqueueReadBufferRect EnqueueReadImage EnqueueTask EnqueueUnmapMemObject "
      "EnqueueWaitForEvents EnqueueWriteBuffer EnqueueWriteBufferRect EnqueueWriteImage Finish "
      "Flush GetCommandQueueInfo GetContextInfo GetDeviceIDs GetDeviceInfo GetEventInfo "
      "GetEventProfilingInfo GetKernelInfo GetKernelWorkGroupInfo GetMemObjectInfo "
      "GetPlatformIDs GetPlatformInfo GetProgramBuildInfo GetProgramInfo LinkProgram "
      "ReleaseCommandQueue ReleaseContext ReleaseDevice ReleaseEvent ReleaseKernel "
      "ReleaseMemObject ReleaseProgram RetainCommandQueue RetainContext RetainEvent "
      "RetainKernel RetainMemObject RetainProgram SetEventCallback SetKernelArg WaitForEvents" },
    { 0 },
};

/* What bindings and versions add to the name of a function. */
static const char function_suffixes[] = "_ __ _c _f _f08 _f08_ _v2 _v3 _ptsz _ptds _v2_ptsz _v2_ptds";

static const family counters[] = {
    { "PAPI_L1_ PAPI_L2_ PAPI_L3_",
      "DCA DCH DCM DCR DCW ICA ICH ICM ICR ICW LDM STM TCA TCH TCM TCR TCW" },
    { "PAPI_",
      "BR_CN BR_INS BR_MSP BR_NTK BR_PRC BR_TKN BR_UCN BRU_IDL BTAC_M CA_CLN CA_INV CA_ITV "
      "CA_SHR CA_SNP CSR_FAL CSR_SUC CSR_TOT DP_OPS FAD_INS FDV_INS FMA_INS FML_INS FNV_INS "
      "FP_INS FP_OPS FP_STAL FPU_IDL FSQ_INS FUL_CCY FUL_ICY FXU_IDL HW_INT INT_INS LD_INS "
      "LST_INS LSU_IDL MEM_RCY MEM_SCY MEM_WCY PRF_DM REF_CYC RES_STL SP_OPS SR_INS STL_CCY "
      "STL_ICY SYC_INS TLB_DM TLB_IM TLB_SD TLB_TL TOT_CYC TOT_IIS TOT_INS VEC_DP VEC_INS "
      "VEC_SP" },
    { "ru_",
      "idrss inblock isrss ixrss majflt maxrss minflt msgrcv msgsnd nivcsw nsignals nswap "
      "nvcsw oublock stime utime" },
    { 0 },
};

static const char constructs[] =
    "atomic barrier create critical data distribute do flush for ibarrier implicit loop master "
    "masked offloading ordered overhead parallel sblock section sections simd single target "
    "targetdatamap targetmap targetupdate task taskgroup taskloop taskwait teams update "
    "workshare";

/* Of the C library. These are also usual names for a program's own functions. */
static const char system_functions[] =
    "calloc close creat fclose fdatasync fflush fgetc fgets fopen fopen64 fprintf fputc fputs "
    "fread free fscanf fseek fseeko fsync ftell fwrite lseek lseek64 malloc open open64 openat "
    "posix_memalign pread pread64 pwrite pwrite64 read readv realloc remove rewind unlink "
    "write writev";

/* In the lists below, "%" stands for a number, and "*" for one that can only be a position. */

static const char *const tool_regions[] = {
    "BUFFER FLUSH", "DEVICE SYNCHRONIZE", "MEASUREMENT OFF", "PARALLEL", "THREADS",
    "TRACE BUFFER FLUSH", "TRACING", "UNKNOWN", "WAIT FOR COMMAND QUEUE", "COMPUTE IDLE",
    "parallel region", NULL,
};

/* Of attributes, parameters and properties whose numbers are no ids of the system and no dates. */
static const char *const number_names[] = {
    "ALLOCATION_SIZE", "DEALLOCATION_SIZE", "Offset", "CUDA_DRV_API_RESULT",
    "CUDA_DRV_API_RESULT_KEY", "CUDA_EVENT_REF", "CUDA_EVENT_REF_KEY", "CUDA_STREAM_REF_KEY",
    "OPENCL_EVENT_REF", "OMP_TARGET_REGION_ID", "OMP_TARGET_PARENT_REGION_ID", "acc_implicit",
    "callsite id", "instance", "file mode", "file offset", "seek whence", "read/write numelements",
    "read/write elementsize", "In msg nelems", "Out msg nelems", "Group size", "External id",
    "Sequence number", "correlation", "device", "stream", "registers per thread", "shared memory",
    "blocks per SM", "warps per SM", "bytes", "count", "iteration", "length", "level", "size",
    "step", "otf1::bytes", "otf1::duration", "otf1::handle", "otf1::match", "otf1::op",
    "otf1::operation", "otf1::received", "otf1::remote_end", "otf1::sent", "otf1::tag",
    "tracekit::world_rank", "tracekit::rank", "tracekit::epilog::nodec", "tracekit::epilog::cpuc",
    "tracekit::epilog::cr", "tracekit::epilog::csid", "tracekit::unpaired", NULL,
};

static const char *const labels[] = {
    "", "Master thread", "Process", "Thread", "Process *", "Thread *", "process *", "thread *",
    "Thread *:*",
    "THREAD %.%.%", "MPI Rank %", "Rank %", "rank %", "OMP thread %", "Pthread thread %",
    "Orphan thread", "Per process metrics", "P#%", "P#%T#%", "CUDA[%:%]", "CUDA[%:%] *:*",
    "CUDA Context %", "HIP[%:%]", "HIP Context %", "GPU %", "stream %", "machine", "node", "switch",
    "package", "core", "socket", "cpu", "MPI_COMM_WORLD", "MPI_COMM_SELF", "MPI_COMM_SELF %",
    "MPI_COMM_WORLD_GROUP", "MPI_COMM_WORLD_LOCATIONS", "MPI Communicator %", "MPI Group %",
    "Comm %", "Win %", "Thread team %", "Comm ${id}", "Win ${id}", "Thread team ${id}", "world",
    "self", "<no group>", "All locations", "GPU_COMM_GLOBAL", "CUDA_WINDOW", "Process x Thread",
    "Process x Threads CPU Locations", "Process/Thread", "MPI", "OMP", "OpenMP", "PTHREAD",
    "Pthread", "THREADS", "SHMEM", "CUDA", "CUDRV", "CUDART", "CUDA_KERNEL", "CUDA_SYNC",
    "CUDA_FLUSH", "HIP", "HIP_KERNEL", "OpenCL", "OPENCL", "OPENCL_KERNEL", "OPENCL_SYNC",
    "OPENCL_FLUSH", "OpenACC", "EPIK", "USR", "POSIX", "ISOC", "MPI-IO", "MPI I/O", "POSIX I/O",
    "ISO C I/O", "fileio", "stdio", "OTF1", "#", "B", "byte", "bytes", "Bytes", "kBytes", "J", "W",
    "V", "Hz", "s", "sec", "seconds", "ms", "us", "ns", "ProcessId", "ThreadId",
    "SOURCE_CODE_LOCATION", "CUDA_STREAM_REF", "OPENCL_QUEUE_REF", "synchronization type",
    "synchronization level", "atomic type", "duration in ticks",
    "otf1::source", "otf1::peer", "otf1::origin",
    "otf1::root", "otf1::group", "otf1::file", "otf1::record", "otf1::comment", "PROCESSBEGIN",
    "PROCESSEND", "FILEOP", "FILEOPBEGIN", "FILEOPEND", "FILEOPBEGINNEW", "FILEOPENDNEW", "NOOP",
    "Score-P %.%", "Score-P %.%.%", NULL,
};

static const char *const flags[] = {
    "OTF2::MPI_COMMUNICATION_COMPLETE", "OTF2::THREAD_FORK_JOIN_EVENT_COMPLETE",
    "OTF2::THREAD_CREATE_WAIT_EVENT_COMPLETE", "OTF2::THREAD_LOCK_EVENT_COMPLETE",
    "OTF2::PTHREAD_LOCATION_REUSED", NULL,
};
/* clang-format on */

static const char *next_word(const char *at)
{
    at += strcspn(at, " ");
    return at + (*at == ' ');
}

static bool has_word(const char *list, const char *word, size_t len)
{
    for (const char *at = list; *at; at = next_word(at))
        if (strcspn(at, " ") == len && strncasecmp(at, word, len) == 0)
            return true;
    return false;
}

static bool in_family(const family *list, const char *name, size_t len)
{
    for (; list->prefixes; list++) {
        for (const char *prefix = list->prefixes; *prefix; prefix = next_word(prefix)) {
            size_t size = strcspn(prefix, " ");
            if (size < len && strncasecmp(name, prefix, size) == 0 &&
                has_word(list->words, name + size, len - size))
                return true;
        }
    }
    return false;
}

static bool is_function(const char *name, size_t len)
{
    for (const char *suffix = function_suffixes; *suffix; suffix = next_word(suffix)) {
        size_t size = strcspn(suffix, " ");
        if (size < len && strncasecmp(name + len - size, suffix, size) == 0 &&
            in_family(functions, name, len - size))
            return true;
    }
    return in_family(functions, name, len);
}

static bool fits(const char *label, const char *text, uint64_t positions)
{
    for (; *label; label++) {
        size_t digits = *label == '%' || *label == '*' ? strspn(text, DIGITS) : 0;
        if (digits ? digits > 7 || (*label == '*' && strtoull(text, NULL, 10) > positions)
                   : *label != *text)
            return false;
        text += digits ? digits : 1;
    }
    return !*text;
}

static bool is_listed(const char *const *list, const char *text, uint64_t positions)
{
    while (*list && !fits(*list, text, positions))
        list++;
    return *list != NULL;
}

bool trk_is_public_label(const char *text, uint64_t positions)
{
    return is_listed(labels, text, positions) || trk_names_harmless_number(text);
}

bool trk_is_public_counter(const char *name)
{
    return in_family(counters, name, strlen(name));
}

bool trk_names_harmless_number(const char *name)
{
    return is_listed(number_names, name, 0);
}

bool trk_names_id_or_date(const char *name)
{
    static const char words[] = "date epoch getpid getppid gettid id jobid pid ppid processid "
                                "threadid tid timestamp uid uptime";

    for (const char *at = name; *at; at++) {
        size_t len = 0;
        while ((at[len] | ' ') >= 'a' && (at[len] | ' ') <= 'z')
            len++;
        if (has_word(words, at, len))
            return true;
        at += len ? len - 1 : 0;
    }
    return false;
}

bool trk_is_public_property(const char *name, const char *value)
{
    return is_listed(flags, name, 0) &&
           (strcasecmp(value, "true") == 0 || strcasecmp(value, "false") == 0);
}

static size_t construct_length(const char *name, size_t len)
{
    while (name[len] == ' ') {
        size_t word = strcspn(name + len + 1, " (@");
        if (!has_word(constructs, name + len + 1, word))
            break;
        len += 1 + word;
    }
    return len;
}

size_t trk_api_length(const trk_def *region, const char *name)
{
    uint64_t paradigm = region->words[TRK_REGION_PARADIGM];
    bool own = paradigm == TRK_PARADIGM_COMPILER || paradigm == TRK_PARADIGM_USER;
    size_t len = strspn(name, IDENTIFIER);

    if (strncasecmp(name, "!$omp", 5) == 0)
        return construct_length(name, 5);
    if (is_listed(tool_regions, name, 0) ||
        (!own && has_word(system_functions, name, strlen(name))))
        return strlen(name);
    return is_function(name, len) ? len : 0;
}
