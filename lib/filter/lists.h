/* The lists that name locations: by id, by rank or by thread number, as in 0-3,8. */
#ifndef TRK_FILTER_LISTS_H
#define TRK_FILTER_LISTS_H

#include "lib/pipeline/pipeline.h"

typedef enum { TRK_LIST_OF_LOCATIONS, TRK_LIST_OF_RANKS, TRK_LIST_OF_THREADS } trk_list_type;

/* Sets named[location] for all that the values of an option name. A list of locations may also
 * hold patterns for names, and types. It is an error if an item names nothing. */
trk_status trk_read_lists(const trk_pipeline *pipeline, const char *option, trk_list_type type,
                          bool *named, trk_error *err);

/* The same for one list. */
trk_status trk_read_list(const trk_pipeline *pipeline, const char *option, trk_list_type type,
                         const char *text, bool *named, trk_error *err);

/* Reads all of "N", "N-M", or "N-", whose *high is UINT64_MAX. */
bool trk_parse_range(const char *text, uint64_t *low, uint64_t *high);

/* Appends to a message what a list may name, as in "ranks 0-3". */
void trk_describe_choices(const trk_defs *defs, trk_list_type type, trk_error *err);

#endif
