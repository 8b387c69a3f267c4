#include "lib/filter/public_names.h"

#include <fnmatch.h>
#include <string.h>
#include <strings.h>

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* Lists of words, each between two spaces. */
static const char constructs[] =
    " atomic barrier create critical data distribute do flush for ibarrier implicit loop master"
    " masked offloading ordered overhead parallel sblock section sections simd single target"
    " targetdatamap targetmap targetupdate task taskgroup taskloop taskwait teams update"
    " workshare ";

/* No word here is a usual name for a host when a number follows it, as "node" and "gpu" are. */
static const char label_words[] =
    " buffer byte bytes code comm communicator count cpu cuda device fileio flush group hip id"
    " location locations master measurement metric mpi ms ns off omp openacc opencl openmp p "
    "process"
    " processes processxthreads pthread rank s sec seconds self shmem source stdio t team thread"
    " threads trace us win window world x ";

/* clang-format off */
static const char *const whole_labels[] = {
    "", "machine", "node", "switch", "package", "core", "socket", "[#JWV%]", "ProcessId",
    "ThreadId", "POSIX", "ISOC", "MPI-IO", "MPI I/O", "POSIX I/O", "ISO C I/O", "Comm ${id}",
    "Win ${id}", "Thread team ${id}", "Score-P [0-9].[0-9]", "Score-P [0-9].[0-9].[0-9]",
    "Score-P [0-9][0-9].[0-9]",
    /* What readers carry for their writers. */
    "tracekit::*", "otf1::*",
};
/* clang-format on */

static bool is_listed(const char *list, const char *word, size_t len)
{
    for (const char *at = list + 1; *at; at += strcspn(at, " ") + 1)
        if (strcspn(at, " ") == len && strncasecmp(at, word, len) == 0)
            return true;
    return false;
}

bool trk_is_stock_label(const char *text)
{
    bool has_word = false;

    for (size_t i = 0; i < TRK_COUNT(whole_labels); i++)
        if (fnmatch(whole_labels[i], text, 0) == 0)
            return true;
    while (*(text += strspn(text, DIGITS " _#:[]"))) {
        size_t len = strspn(text, LOWER UPPER DIGITS);
        if (!is_listed(label_words, text, len))
            return false;
        text += len;
        has_word = true;
    }
    return has_word;
}

bool trk_is_stock_property(const char *name, const char *value)
{
    return (strncmp(name, "OTF2::", 6) == 0 || strncasecmp(name, "tracekit::", 10) == 0) &&
           (strcasecmp(value, "true") == 0 || strcasecmp(value, "false") == 0 ||
            value[strspn(value, DIGITS)] == '\0');
}

static size_t construct_length(const char *name, size_t len)
{
    while (name[len] == ' ') {
        size_t word = strcspn(name + len + 1, " (@");
        if (!is_listed(constructs, name + len + 1, word))
            break;
        len += 1 + word;
    }
    return len;
}

size_t trk_api_length(const trk_def *region, const char *name)
{
    enum { ANY = 256 };
    /* MPI reserves its prefix, and some tools give its functions no paradigm. */
    static const struct {
        const char *pattern;
        unsigned paradigm;
        bool has_kernels; /* which are the user's, in the same paradigm */
    } apis[] = {
        { "MPI_[A-Z][a-z_]*", ANY, false },        { "[Mm][Pp][Ii]_*", TRK_PARADIGM_MPI, false },
        { "omp_*", TRK_PARADIGM_OPENMP, false },   { "pthread_*", TRK_PARADIGM_PTHREAD, false },
        { "shmem_*", TRK_PARADIGM_SHMEM, false },  { "acc_*", TRK_PARADIGM_OPENACC, false },
        { "cuda[A-Z]*", TRK_PARADIGM_CUDA, true }, { "cu[A-Z]*", TRK_PARADIGM_CUDA, true },
        { "hip[A-Z]*", TRK_PARADIGM_HIP, true },   { "cl[A-Z]*", TRK_PARADIGM_OPENCL, true },
    };
    uint64_t paradigm = region->words[TRK_REGION_PARADIGM], role = region->words[TRK_REGION_ROLE];
    bool maybe_kernel =
        role == TRK_ROLE_FUNCTION || role == TRK_ROLE_KERNEL || role == TRK_ROLE_UNKNOWN;

    if (strncasecmp(name, "!$omp", 5) == 0)
        return construct_length(name, 5);
    /* One of these is named after the program, but those of the tool are in capitals. */
    if (role == TRK_ROLE_ARTIFICIAL && !strpbrk(name, LOWER) && trk_is_stock_label(name))
        return strlen(name);
    for (size_t i = 0; i < TRK_COUNT(apis) && paradigm != TRK_PARADIGM_COMPILER; i++)
        if ((apis[i].paradigm == ANY || apis[i].paradigm == paradigm) &&
            !(apis[i].has_kernels && maybe_kernel) && fnmatch(apis[i].pattern, name, 0) == 0)
            return strspn(name, LOWER UPPER DIGITS "_");
    return 0;
}
