/* What the names of MPI functions and OpenMP constructs say, for formats that have only names.
 * Letter case never matters, since Fortran programs spell MPI in any. */
#ifndef TRK_MODEL_COLLECTIVE_OPS_H
#define TRK_MODEL_COLLECTIVE_OPS_H

#include "lib/base/common.h"

/* The TRK_OP of a function such as "MPI_Bcast", "MPI_Ibcast", "Bcast" or "MPI_Comm_split", or
 * TRK_NONE. */
uint32_t trk_op_of_function(const char *name);

/* A name that trk_op_of_function turns back into op, or NULL for an unknown op. Operations that
 * many functions share have a neutral one, such as "create_handle". */
const char *trk_op_function(uint64_t op);

/* Who sends to whom: TRK_ROLE_BARRIER, or one of the four TRK_ROLE_COLL values. Scans and the
 * operations on handles and memory are TRK_ROLE_COLL_OTHER. */
uint32_t trk_op_shape(uint64_t op);

bool trk_op_has_root(uint64_t op);

/* The TRK_ROLE of a region such as "MPI_Isend" or "!$omp for @a.c:11"; else TRK_ROLE_FUNCTION. */
uint32_t trk_role_of_name(const char *name);

/* TRK_PARADIGM_MPI, TRK_PARADIGM_OPENMP, TRK_PARADIGM_PTHREAD or TRK_PARADIGM_UNKNOWN. */
uint32_t trk_paradigm_of_name(const char *name);

#endif
