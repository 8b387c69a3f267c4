/* Telling the two ends of a message about each other, across lanes. A survey names each send and
 * each receive by its location and its serial number there, and a later pass looks up its value. */
#ifndef TRK_EPILOG_MESSAGES_H
#define TRK_EPILOG_MESSAGES_H

#include "lib/order/partners.h"

/* How far a pass has come among the sends and receives of a location. */
typedef struct {
    uint64_t serial; /* of the one at hand */
    trk_group_cursor cursor;
} trk_elg_position;

/* An end by itself, as a run. */
static inline trk_group_run trk_elg_run(const trk_operation *end, uint64_t serial)
{
    return (trk_group_run){ .key = end->key,
                            .partner = end->side,
                            .ordinal = TRK_NO_ORDINAL,
                            .location = end->location,
                            .serial = serial };
}

#endif
