/* What Extrae's event types mean, and what they are called. A trace does not say whether a type is
 * a call or a number. */
#include <strings.h>

#include "formats/paraver/reader.h"

/* The first row that holds a type counts. */
static const struct {
    uint32_t first, last;
    uint8_t meaning, paradigm;
    const char *name;
} known[] = {
    { 30000000, 32999999, PRV_DETAIL, 0, NULL }, /* samples */
    { 40000001, 40000001, PRV_RUN, 0, NULL },
    { 40000002, 40000002, PRV_PHASE, TRK_PARADIGM_MEASUREMENT_SYSTEM, "Trace initialization" },
    { 40000003, 40000003, PRV_PHASE, TRK_PARADIGM_MEASUREMENT_SYSTEM, "TRACE BUFFER FLUSH" },
    { 42000000, 42999999, PRV_INCREASE, 0, NULL },
    { 44000000, 44999999, PRV_INCREASE, 0, NULL },
    { 46000000, 46999999, PRV_INCREASE, 0, NULL },
    { 43000000, 47999999, PRV_ABSOLUTE, 0, NULL },
    { 50000001, 50000005, PRV_MPI, TRK_PARADIGM_MPI, NULL },
    { PRV_TYPE_SENT, PRV_TYPE_COMM, PRV_DETAIL, 0, NULL },
    { 60000001, 60000001, PRV_FORK, TRK_PARADIGM_OPENMP, NULL },
    { 60000005, 60000005, PRV_PHASE, TRK_PARADIGM_OPENMP, "!$omp barrier" },
    { 60000006, PRV_TYPE_CRITICAL, PRV_LOCK, TRK_PARADIGM_OPENMP, NULL },
    { 60000018, 60000018, PRV_OUTLINED, TRK_PARADIGM_OPENMP, NULL },
    { 60000019, 60000020, PRV_FUNCTION, TRK_PARADIGM_COMPILER, NULL }, /* 20: of a POSIX thread */
    { 60000022, 60000022, PRV_FUNCTION, TRK_PARADIGM_OPENMP, "!$omp taskwait" },
    { 60000023, 60000023, PRV_FUNCTION, TRK_PARADIGM_COMPILER, NULL }, /* of an OpenMP task */
    { PRV_TYPE_LOCK_ADDRESS, PRV_TYPE_LOCK_ADDRESS, PRV_DETAIL, 0, NULL },
    { 60000118, 60000124, PRV_DETAIL, 0, NULL }, /* the lines of functions */
    { 63000007, 63000007, PRV_DETAIL, 0, NULL }, /* and those of kernels */
    { 63000010, 63000010, PRV_DETAIL, 0, NULL },
    { 63500007, 63500007, PRV_DETAIL, 0, NULL },
    { 63500010, 63500010, PRV_DETAIL, 0, NULL },
    { 70000000, 70000999, PRV_DETAIL, 0, NULL }, /* callers */
    { 80000000, 80000999, PRV_DETAIL, 0, NULL },
    /* The .pcf file decides for these, as it does for all others. */
    { 60000000, 60999999, PRV_NUMBER, TRK_PARADIGM_OPENMP, NULL },
    { 61000000, 61999999, PRV_NUMBER, TRK_PARADIGM_PTHREAD, NULL },
    { 63000000, 63499999, PRV_NUMBER, TRK_PARADIGM_CUDA, NULL },
    { 63500000, 63999999, PRV_NUMBER, TRK_PARADIGM_HIP, NULL },
    { 64000000, 64999999, PRV_NUMBER, TRK_PARADIGM_OPENCL, NULL },
};

/* For a trace without its .pcf file. */
static const char *const mpi_functions[] = {
    [1] = "MPI_Send",   [2] = "MPI_Recv",       [3] = "MPI_Isend",      [4] = "MPI_Irecv",
    [5] = "MPI_Wait",   [6] = "MPI_Waitall",    [7] = "MPI_Bcast",      [8] = "MPI_Barrier",
    [9] = "MPI_Reduce", [10] = "MPI_Allreduce", [19] = "MPI_Comm_rank", [20] = "MPI_Comm_size",
    [31] = "MPI_Init",  [32] = "MPI_Finalize",  [41] = "MPI_Sendrecv",
};

uint32_t trk_prv_find_type(prv_reader *r, uint64_t code)
{
    const uint64_t *found = trk_map_find(&r->type_of, code);

    if (found)
        return (uint32_t)*found;
    if (!trk_vec_push(&r->types, (prv_type){ .code = code }) ||
        !trk_map_put(&r->type_of, code, r->types.count - 1))
        return TRK_NONE;
    return (uint32_t)r->types.count - 1;
}

const char *trk_prv_text(const prv_reader *r, const trk_map *names, uint64_t key)
{
    const uint64_t *text = trk_map_find(names, key);

    return text ? r->texts.keys.items[*text].bytes : NULL;
}

const char *trk_prv_value_label(const prv_reader *r, const prv_type *type, uint64_t value)
{
    return type->value_list ? trk_prv_text(r, &r->value_labels.items[type->value_list - 1], value)
                            : NULL;
}

static bool says_end(const char *label)
{
    return label && (strcasecmp(label, "End") == 0 || strcasecmp(label, "Exiting") == 0 ||
                     strncasecmp(label, "Outside ", 8) == 0);
}

void trk_prv_classify(const prv_reader *r, prv_type *type)
{
    type->classified = true;
    type->meaning = PRV_NUMBER;
    type->paradigm = TRK_PARADIGM_USER;
    for (size_t i = 0; i < TRK_COUNT(known); i++) {
        if (type->code < known[i].first || type->code > known[i].last)
            continue;
        type->meaning = known[i].meaning;
        type->paradigm = known[i].paradigm;
        type->fixed_name = known[i].name;
        break;
    }
    if (type->meaning == PRV_NUMBER && says_end(trk_prv_value_label(r, type, 0)))
        type->meaning = PRV_PHASE;
}

void trk_prv_type_name(const prv_type *type, trk_buf *out)
{
    trk_buf_text(out, type->label ? type->label : trk_name_by_number("Type", type->code).text);
}

void trk_prv_region_name(const prv_reader *r, const prv_type *type, uint64_t value, trk_buf *out)
{
    const char *label = type->fixed_name ? type->fixed_name : trk_prv_value_label(r, type, value);

    if (!label && type->meaning == PRV_MPI && value < TRK_COUNT(mpi_functions))
        label = mpi_functions[value];
    if (type->meaning == PRV_OUTLINED)
        trk_buf_text(out, "!$omp parallel @");
    if (label && strcasecmp(label, "Begin") != 0) {
        trk_buf_text(out, label);
        return;
    }
    trk_prv_type_name(type, out);
    if (!label) {
        trk_buf_char(out, ' ');
        trk_buf_u64(out, value);
    }
}
