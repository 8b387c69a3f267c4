#include "lib/model/collective_ops.h"

#include <string.h>
#include <strings.h>

#include "lib/model/enums.h"

/* A list of these ends with a NULL word. */
typedef struct {
    const char *word;
    uint32_t value;
} meaning;

static const meaning ops[] = {
    [TRK_OP_BARRIER] = { "MPI_Barrier", TRK_ROLE_BARRIER },
    [TRK_OP_BCAST] = { "MPI_Bcast", TRK_ROLE_COLL_ONE2ALL },
    [TRK_OP_GATHER] = { "MPI_Gather", TRK_ROLE_COLL_ALL2ONE },
    [TRK_OP_GATHERV] = { "MPI_Gatherv", TRK_ROLE_COLL_ALL2ONE },
    [TRK_OP_SCATTER] = { "MPI_Scatter", TRK_ROLE_COLL_ONE2ALL },
    [TRK_OP_SCATTERV] = { "MPI_Scatterv", TRK_ROLE_COLL_ONE2ALL },
    [TRK_OP_ALLGATHER] = { "MPI_Allgather", TRK_ROLE_COLL_ALL2ALL },
    [TRK_OP_ALLGATHERV] = { "MPI_Allgatherv", TRK_ROLE_COLL_ALL2ALL },
    [TRK_OP_ALLTOALL] = { "MPI_Alltoall", TRK_ROLE_COLL_ALL2ALL },
    [TRK_OP_ALLTOALLV] = { "MPI_Alltoallv", TRK_ROLE_COLL_ALL2ALL },
    [TRK_OP_ALLTOALLW] = { "MPI_Alltoallw", TRK_ROLE_COLL_ALL2ALL },
    [TRK_OP_ALLREDUCE] = { "MPI_Allreduce", TRK_ROLE_COLL_ALL2ALL },
    [TRK_OP_REDUCE] = { "MPI_Reduce", TRK_ROLE_COLL_ALL2ONE },
    [TRK_OP_REDUCE_SCATTER] = { "MPI_Reduce_scatter", TRK_ROLE_COLL_ALL2ALL },
    [TRK_OP_SCAN] = { "MPI_Scan", TRK_ROLE_COLL_OTHER },
    [TRK_OP_EXSCAN] = { "MPI_Exscan", TRK_ROLE_COLL_OTHER },
    [TRK_OP_REDUCE_SCATTER_BLOCK] = { "MPI_Reduce_scatter_block", TRK_ROLE_COLL_ALL2ALL },
};

/* clang-format off */
static const meaning other_collectives[] = {
    { "comm_create", TRK_OP_CREATE_HANDLE }, { "comm_create_group", TRK_OP_CREATE_HANDLE },
    { "comm_dup", TRK_OP_CREATE_HANDLE }, { "comm_dup_with_info", TRK_OP_CREATE_HANDLE },
    { "comm_split", TRK_OP_CREATE_HANDLE }, { "comm_split_type", TRK_OP_CREATE_HANDLE },
    { "cart_create", TRK_OP_CREATE_HANDLE }, { "cart_sub", TRK_OP_CREATE_HANDLE },
    { "graph_create", TRK_OP_CREATE_HANDLE }, { "dist_graph_create", TRK_OP_CREATE_HANDLE },
    { "dist_graph_create_adjacent", TRK_OP_CREATE_HANDLE },
    { "intercomm_create", TRK_OP_CREATE_HANDLE }, { "intercomm_merge", TRK_OP_CREATE_HANDLE },
    { "win_create", TRK_OP_CREATE_HANDLE }, { "win_create_dynamic", TRK_OP_CREATE_HANDLE },
    { "win_allocate", TRK_OP_CREATE_HANDLE_AND_ALLOCATE },
    { "win_allocate_shared", TRK_OP_CREATE_HANDLE_AND_ALLOCATE },
    { "comm_free", TRK_OP_DESTROY_HANDLE }, { "win_free", TRK_OP_DESTROY_HANDLE },
    { "win_fence", TRK_OP_BARRIER }, { NULL, TRK_NONE },
};

static const meaning mpi_roles[] = {
    { "send", TRK_ROLE_POINT2POINT }, { "bsend", TRK_ROLE_POINT2POINT },
    { "rsend", TRK_ROLE_POINT2POINT }, { "ssend", TRK_ROLE_POINT2POINT },
    { "recv", TRK_ROLE_POINT2POINT }, { "mrecv", TRK_ROLE_POINT2POINT },
    { "probe", TRK_ROLE_POINT2POINT }, { "mprobe", TRK_ROLE_POINT2POINT },
    { "sendrecv", TRK_ROLE_POINT2POINT }, { "sendrecv_replace", TRK_ROLE_POINT2POINT },
    { "put", TRK_ROLE_RMA }, { "get", TRK_ROLE_RMA }, { "accumulate", TRK_ROLE_RMA },
    { NULL, TRK_ROLE_FUNCTION },
};

/* Of two words that start alike the longer comes first. */
static const meaning openmp_roles[] = {
    { "parallel", TRK_ROLE_PARALLEL }, { "for", TRK_ROLE_LOOP }, { "do", TRK_ROLE_LOOP },
    { "sections", TRK_ROLE_SECTIONS }, { "section", TRK_ROLE_SECTION },
    { "workshare", TRK_ROLE_WORKSHARE }, { "single sblock", TRK_ROLE_SINGLE_SBLOCK },
    { "single", TRK_ROLE_SINGLE }, { "master", TRK_ROLE_MASTER },
    { "critical sblock", TRK_ROLE_CRITICAL_SBLOCK }, { "critical", TRK_ROLE_CRITICAL },
    { "atomic", TRK_ROLE_ATOMIC }, { "barrier", TRK_ROLE_BARRIER },
    { "ibarrier", TRK_ROLE_IMPLICIT_BARRIER }, { "implicit barrier", TRK_ROLE_IMPLICIT_BARRIER },
    { "flush", TRK_ROLE_FLUSH }, { "ordered sblock", TRK_ROLE_ORDERED_SBLOCK },
    { "ordered", TRK_ROLE_ORDERED }, { "create task", TRK_ROLE_TASK_CREATE },
    { "taskwait", TRK_ROLE_TASK_WAIT }, { "task", TRK_ROLE_TASK }, { NULL, TRK_ROLE_CODE },
};

static const meaning paradigms[] = {
    { "MPI_", TRK_PARADIGM_MPI }, { "!$omp ", TRK_PARADIGM_OPENMP },
    { "omp_", TRK_PARADIGM_OPENMP }, { "pthread_", TRK_PARADIGM_PTHREAD },
    { NULL, TRK_PARADIGM_UNKNOWN },
};
/* clang-format on */

/* The rest of name, or NULL if it starts differently. */
static const char *after(const char *name, const char *prefix)
{
    return strncasecmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : NULL;
}

static uint32_t by_prefix(const meaning *list, const char *name)
{
    while (list->word && !after(name, list->word))
        list++;
    return list->value;
}

/* The form of a function that takes large counts ends in "_c". */
static bool is_form_of(const char *name, const char *function)
{
    const char *rest = after(name, function);

    return rest && (!*rest || strcasecmp(rest, "_c") == 0);
}

/* A non-blocking function has an "I" before the name of its blocking form. */
static bool is_function(const char *name, const char *blocking)
{
    return is_form_of(name, blocking) || (after(name, "i") && is_form_of(name + 1, blocking));
}

static uint32_t by_function(const meaning *list, const char *name)
{
    while (list->word && !is_function(name, list->word))
        list++;
    return list->value;
}

uint32_t trk_op_of_function(const char *name)
{
    const char *bare = after(name, "MPI_") ? after(name, "MPI_") : name;

    for (uint32_t op = 0; trk_enum_name(TRK_ENUM_COLLECTIVE_OP, op); op++)
        if (is_function(bare, trk_enum_name(TRK_ENUM_COLLECTIVE_OP, op)))
            return op;
    return by_function(other_collectives, bare);
}

const char *trk_op_function(uint64_t op)
{
    return op < TRK_COUNT(ops) ? ops[op].word : trk_enum_name(TRK_ENUM_COLLECTIVE_OP, op);
}

uint32_t trk_op_shape(uint64_t op)
{
    return op < TRK_COUNT(ops) ? ops[op].value : TRK_ROLE_COLL_OTHER;
}

bool trk_op_has_root(uint64_t op)
{
    return trk_op_shape(op) == TRK_ROLE_COLL_ONE2ALL || trk_op_shape(op) == TRK_ROLE_COLL_ALL2ONE;
}

uint32_t trk_role_of_name(const char *name)
{
    const char *construct = after(name, "!$omp "), *function = after(name, "MPI_");

    if (construct)
        return by_prefix(openmp_roles, construct);
    if (!function)
        return TRK_ROLE_FUNCTION;
    if (after(function, "Win_"))
        return TRK_ROLE_RMA;

    uint32_t op = trk_op_of_function(function);
    return op == TRK_NONE ? by_function(mpi_roles, function) : trk_op_shape(op);
}

uint32_t trk_paradigm_of_name(const char *name)
{
    return by_prefix(paradigms, name);
}
