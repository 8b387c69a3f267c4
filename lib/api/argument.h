/* From the value that a caller gives to the bits that a field holds. */
#ifndef TRK_API_ARGUMENT_H
#define TRK_API_ARGUMENT_H

#include "lib/api/field.h"

/* A uint64, an int64, a double or a string, which is NULL for undefined. */
typedef struct {
    uint64_t type, bits;
    const char *text;
} trk_argument;

/* Stores the bits that `given` has as the value of a target. After an error they mean nothing. */
trk_status trk_argument_bits(trk_catalog *c, trk_field_value target, trk_argument given,
                             uint64_t *bits, trk_error *err);

#endif
