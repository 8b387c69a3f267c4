/* The runs of the driver that split a trace, and that join its pieces. */
#ifndef TRK_API_PIECES_H
#define TRK_API_PIECES_H

#include "lib/api/driver.h"
#include "lib/split/edges.h"

/* The pattern has a %d for the number of each piece. */
trk_status trk_driver_split(trk_driver *d, const char *input, const trk_split_rule *rule,
                            const char *pattern, trk_error *err);

trk_status trk_driver_rejoin(trk_driver *d, char *const *pieces, size_t count, const char *output,
                             trk_error *err);

#endif
