/* What sort of code a region is. Its paradigm and its role decide. Its name counts only where the
 * producer has left those open, as the text format does for "!$omp barrier". */
#ifndef TRK_MODEL_REGION_CLASS_H
#define TRK_MODEL_REGION_CLASS_H

#include "lib/model/defs.h"

typedef enum {
    TRK_CODE_USER,
    TRK_CODE_MPI,
    TRK_CODE_PGAS, /* SHMEM, GASPI and UPC */
    TRK_CODE_OPENMP,
    TRK_CODE_THREADS, /* the other runtimes of threads, tasks and directives */
    TRK_CODE_GPU_CALL,
    TRK_CODE_GPU_KERNEL,
    TRK_CODE_IO,          /* that belongs to none of the above, so not MPI's */
    TRK_CODE_MEASUREMENT, /* a mark of the measurement system, such as "MEASUREMENT OFF" */
    TRK_CODE_OVERHEAD,    /* work of the measurement system */
    TRK_CODE_COUNT
} trk_code;

typedef struct {
    trk_code code;
    const char *title; /* for people, such as "CUDA" or "Application" */
    uint64_t role;     /* the declared one, or a more exact one that the name gives */
    bool waits;        /* it does nothing but wait for others, as a barrier or MPI_Wait does */
} trk_region_class;

/* region is any reference, TRK_NONE included. */
trk_region_class trk_classify_region(const trk_defs *defs, uint64_t region);

#endif
