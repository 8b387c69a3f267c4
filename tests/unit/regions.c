/* The class of a region, and the tree of call paths. */
#include "lib/calls/paths.h"
#include "lib/model/enums.h"
#include "lib/model/region_class.h"
#include "tests/unit/check.h"

#define REGION(name, paradigm, role, code, true_role, waits)                                   \
    {                                                                                          \
        name, TRK_PARADIGM_##paradigm, TRK_ROLE_##role, TRK_ROLE_##true_role, TRK_CODE_##code, \
            waits                                                                              \
    }

static const struct {
    const char *name;
    uint64_t paradigm, role, true_role;
    trk_code code;
    bool waits;
} regions[] = {
    /* The paradigm and the role decide. */
    REGION("sync", OPENMP, BARRIER, OPENMP, BARRIER, true),
    REGION("!$omp barrier", OPENMP, IMPLICIT_BARRIER, OPENMP, IMPLICIT_BARRIER, true),
    REGION("MPI_like", CUDA, WRAPPER, GPU_CALL, WRAPPER, false),
    REGION("saxpy", CUDA, KERNEL, GPU_KERNEL, KERNEL, false),
    REGION("shmem_put", SHMEM, RMA, PGAS, RMA, false),
    REGION("pthread_join", PTHREAD, THREAD_WAIT, THREADS, THREAD_WAIT, true),
    REGION("MPI_File_read", MPI, FILE_IO, MPI, FILE_IO, false),
    REGION("read", NONE, FILE_IO, IO, FILE_IO, false),
    REGION("MEASUREMENT OFF", MEASUREMENT_SYSTEM, ARTIFICIAL, MEASUREMENT, ARTIFICIAL, false),
    /* The name fills in what they leave open. */
    REGION("!$omp barrier", USER, FUNCTION, OPENMP, BARRIER, true),
    REGION("!$omp barrier", WINTHREAD, BARRIER, OPENMP, BARRIER, true),
    REGION("MPI_Send", USER, FUNCTION, MPI, POINT2POINT, false),
    REGION("mpi_waitall_", UNKNOWN, FUNCTION, MPI, FUNCTION, true),
    REGION("TRACE BUFFER FLUSH", UNKNOWN, ARTIFICIAL, OVERHEAD, ARTIFICIAL, false),
    REGION("mpi_barrier", COMPILER, FUNCTION, USER, FUNCTION, false),
};

static void paradigm_and_role_come_before_the_name(void)
{
    trk_defs *defs = trk_defs_new();

    CHECK(defs);
    for (size_t i = 0; i < TRK_COUNT(regions); i++) {
        uint32_t name = trk_defs_add_string(defs, regions[i].name);
        uint32_t region = trk_defs_emit(defs, TRK_DEF_REGION, i, name, regions[i].role,
                                        regions[i].paradigm, TRK_NONE, 0, 0, name, name, 0);
        trk_region_class got = trk_classify_region(defs, region);
        if (got.code != regions[i].code || got.role != regions[i].true_role ||
            got.waits != regions[i].waits)
            FAIL("%s: code %d, role %d, waits %d", regions[i].name, got.code, (int)got.role,
                 got.waits);
    }
    CHECK_EQ(trk_classify_region(defs, TRK_NONE).code, TRK_CODE_USER);
    trk_defs_free(defs);
}

static void sorting_puts_each_path_before_its_descendants(void)
{
    static const trk_path_node want[] = {
        { TRK_NONE, 7, 0, 3 }, { 0, 8, 1, 1 }, { 1, 7, 2, 0 }, { 0, 5, 1, 0 }, { TRK_NONE, 8, 0, 0 }
    };
    trk_call_tree tree = { 0 };
    char data[] = "aebdc";

    CHECK_EQ(trk_call_tree_child(&tree, TRK_NONE, 7), 0);
    CHECK_EQ(trk_call_tree_child(&tree, TRK_NONE, 8), 1);
    CHECK_EQ(trk_call_tree_child(&tree, 0, 8), 2);
    CHECK_EQ(trk_call_tree_child(&tree, 0, 5), 3);
    CHECK_EQ(trk_call_tree_child(&tree, 0, 8), 2);
    CHECK_EQ(trk_call_tree_child(&tree, 2, 7), 4);
    CHECK(trk_call_tree_sort(&tree, NULL, data, 1));
    CHECK_STR(data, "abcde");
    CHECK(memcmp(tree.nodes.items, want, sizeof want) == 0);
    trk_call_tree_free(&tree);
}

CHECK_MAIN(CASE(paradigm_and_role_come_before_the_name),
           CASE(sorting_puts_each_path_before_its_descendants))
