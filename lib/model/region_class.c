#include "lib/model/region_class.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#include "lib/model/collective_ops.h"
#include "lib/model/enums.h"
#include "lib/model/fields.h"
#include "lib/model/gpu.h"

/* The paradigms that are missing here say how a region was recorded, and not what it is. */
static const struct {
    trk_code code;
    const char *title;
} paradigms[] = {
    [TRK_PARADIGM_MPI] = { TRK_CODE_MPI, "MPI" },
    [TRK_PARADIGM_SHMEM] = { TRK_CODE_PGAS, "SHMEM" },
    [TRK_PARADIGM_GASPI] = { TRK_CODE_PGAS, "GASPI" },
    [TRK_PARADIGM_UPC] = { TRK_CODE_PGAS, "UPC" },
    [TRK_PARADIGM_OPENMP] = { TRK_CODE_OPENMP, "OpenMP" },
    [TRK_PARADIGM_OPENMP_TARGET] = { TRK_CODE_OPENMP, "OpenMP" },
    [TRK_PARADIGM_OPENACC] = { TRK_CODE_THREADS, "OpenACC" },
    [TRK_PARADIGM_OMPSS] = { TRK_CODE_THREADS, "OmpSs" },
    [TRK_PARADIGM_KOKKOS] = { TRK_CODE_THREADS, "Kokkos" },
    [TRK_PARADIGM_MTAPI] = { TRK_CODE_THREADS, "MTAPI" },
    [TRK_PARADIGM_PTHREAD] = { TRK_CODE_THREADS, "Threads" },
    [TRK_PARADIGM_WINTHREAD] = { TRK_CODE_THREADS, "Threads" },
    [TRK_PARADIGM_QTTHREAD] = { TRK_CODE_THREADS, "Threads" },
    [TRK_PARADIGM_ACETHREAD] = { TRK_CODE_THREADS, "Threads" },
    [TRK_PARADIGM_TBBTHREAD] = { TRK_CODE_THREADS, "Threads" },
    [TRK_PARADIGM_CUDA] = { TRK_CODE_GPU_CALL, "CUDA" },
    [TRK_PARADIGM_HIP] = { TRK_CODE_GPU_CALL, "HIP" },
    [TRK_PARADIGM_OPENCL] = { TRK_CODE_GPU_CALL, "OpenCL" },
    [TRK_PARADIGM_HMPP] = { TRK_CODE_GPU_CALL, "HMPP" },
    [TRK_PARADIGM_MEASUREMENT_SYSTEM] = { TRK_CODE_MEASUREMENT, "Measurement" },
};

static bool has_class(uint64_t paradigm)
{
    return paradigm < TRK_COUNT(paradigms) && paradigms[paradigm].title;
}

static bool is_lock_function(const char *name)
{
    return fnmatch("omp_*set*_lock", name, 0) == 0 ||
           fnmatch("pthread_mutex_*lock", name, 0) == 0 ||
           fnmatch("pthread_cond_*wait", name, 0) == 0;
}

/* A program's own function may be called mpi_setup, but MPI reserves the prefix in capitals. */
static uint64_t paradigm_of(uint64_t declared, const char *name)
{
    bool own = declared == TRK_PARADIGM_COMPILER || declared == TRK_PARADIGM_USER;

    if (has_class(declared) || (own && islower((unsigned char)*name) && !is_lock_function(name)))
        return declared;
    return trk_paradigm_of_name(name);
}

static uint64_t role_of(uint64_t declared, uint64_t paradigm, const char *name)
{
    bool vague = declared == TRK_ROLE_UNKNOWN || declared == TRK_ROLE_FUNCTION ||
                 declared == TRK_ROLE_WRAPPER || declared == TRK_ROLE_CODE;
    uint64_t named = has_class(paradigm) ? trk_role_of_name(name) : TRK_ROLE_FUNCTION;

    if (has_class(paradigm) && paradigms[paradigm].code == TRK_CODE_GPU_CALL) {
        named = trk_gpu_role(name, TRK_GPU_CALL);
        return (vague || declared == TRK_ROLE_ARTIFICIAL) && named != TRK_ROLE_WRAPPER ? named
                                                                                       : declared;
    }
    return vague && named != TRK_ROLE_FUNCTION ? named : declared;
}

/* Before OTF2 had a role for kernels, Score-P gave them a file such as CUDA_KERNEL. */
static bool is_kernel_file(const char *file)
{
    const char *suffix = file ? strrchr(file, '_') : NULL;

    return suffix && strcasecmp(suffix, "_KERNEL") == 0;
}

trk_region_class trk_classify_region(const trk_defs *defs, uint64_t region)
{
    const trk_def *def = trk_defs_get(defs, TRK_REGIONS, region);
    const char *name = trk_name_or_empty(defs, TRK_REGIONS, region);

    if (!def)
        return (trk_region_class){ TRK_CODE_USER, "Application", TRK_ROLE_UNKNOWN, false };

    /* A directive is OpenMP's whatever it declares. Traces from the Xeon Phi give directives
     * the paradigm of Windows threads, and roles that do not fit them. */
    uint64_t declared = def->words[TRK_REGION_PARADIGM];
    bool misdeclared = strncasecmp(name, "!$omp ", 6) == 0 && has_class(declared) &&
                       paradigms[declared].code != TRK_CODE_OPENMP;
    uint64_t paradigm = misdeclared ? TRK_PARADIGM_OPENMP : paradigm_of(declared, name);
    uint64_t role =
        misdeclared ? trk_role_of_name(name) : role_of(def->words[TRK_REGION_ROLE], paradigm, name);
    /* No role tells MPI_Wait from MPI_Test, or a flush of the trace buffer from other marks. */
    bool waits = role == TRK_ROLE_BARRIER || role == TRK_ROLE_IMPLICIT_BARRIER ||
                 role == TRK_ROLE_TASK_WAIT || role == TRK_ROLE_THREAD_WAIT ||
                 (paradigm == TRK_PARADIGM_MPI && strncasecmp(name, "MPI_Wait", 8) == 0);

    if (strcmp(name, "TRACING") == 0 || strcmp(name, "TRACE BUFFER FLUSH") == 0)
        return (trk_region_class){ TRK_CODE_OVERHEAD, "Measurement", role, waits };
    if (role == TRK_ROLE_KERNEL ||
        is_kernel_file(trk_defs_string(defs, def->words[TRK_REGION_FILE])))
        return (trk_region_class){ TRK_CODE_GPU_KERNEL, "Kernels", TRK_ROLE_KERNEL, false };
    if (has_class(paradigm))
        return (trk_region_class){ paradigms[paradigm].code, paradigms[paradigm].title, role,
                                   waits };
    if (role == TRK_ROLE_FILE_IO || role == TRK_ROLE_FILE_IO_METADATA)
        return (trk_region_class){ TRK_CODE_IO, "I/O", role, waits };
    return (trk_region_class){ TRK_CODE_USER, "Application", role, waits };
}
