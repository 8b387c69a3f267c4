/* Names that come from a standard or from a measurement tool, and so say nothing about a user.
 * What is not listed here, letter by letter, counts as the user's. */
#ifndef TRK_FILTER_PUBLIC_NAMES_H
#define TRK_FILTER_PUBLIC_NAMES_H

#include "lib/model/defs.h"

/* How much of the start of a region's name is an API's: all of "MPI_Send", the "!$omp for" of
 * "!$omp for @a.c:11", and nothing of "solve" or "MPI_Solve". */
size_t trk_api_length(const trk_def *region, const char *name);

/* Whether this is a label such as tools make: "MPI Rank 3", "Master thread", "bytes". The number in
 * "Process 3" may be a position or the system's id, so it must not exceed `positions`. */
bool trk_is_public_label(const char *text, uint64_t positions);

/* Whether this is a preset of PAPI or a field of getrusage. */
bool trk_is_public_counter(const char *name);

/* Whether this is one of OTF2's flags for a whole trace. */
bool trk_is_public_property(const char *name, const char *value);

/* Whether the numbers of an attribute, a parameter or a property of this name are known to be
 * sizes, counts or the like. */
bool trk_names_harmless_number(const char *name);

/* Whether a word in the name of a counter says that its values are ids or dates. */
bool trk_names_id_or_date(const char *name);

#endif
