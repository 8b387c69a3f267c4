/* Names that come from a standard or from a measurement tool, and so say nothing about a user.
 * What is not listed here counts as the user's. */
#ifndef TRK_FILTER_PUBLIC_NAMES_H
#define TRK_FILTER_PUBLIC_NAMES_H

#include "lib/model/defs.h"

/* How much of the start of a region's name is an API's: all of "MPI_Send", the "!$omp for" of
 * "!$omp for @a.c:11", and nothing of "solve". */
size_t trk_api_length(const trk_def *region, const char *name);

/* Whether this is a label such as tools make: "MPI Rank 3", "Master thread", "bytes". */
bool trk_is_stock_label(const char *text);

/* Whether a property of this name is one of OTF2's or tracekit's, with a number or a truth as its
 * value. */
bool trk_is_stock_property(const char *name, const char *value);

#endif
