/* The rows of the schema, compiled into what the codecs of events need to know about each word. */
#ifndef TRK_OTF2_PLAN_H
#define TRK_OTF2_PLAN_H

#include "formats/otf2/records.h"
#include "formats/otf2/wire.h"

/* What follows the fixed fields: a count, and then so many samples or words of one form. */
typedef enum { OTF2_NO_TAIL, OTF2_SAMPLES, OTF2_LIST } otf2_tail;

typedef struct {
    otf2_form forms[TRK_MAX_FIELDS + 1]; /* of the fixed fields, and then one without a width */
    otf2_form item;                      /* of a list */
    uint8_t tail;
    /* If the fixed fields are all compressed numbers and references: a bit for each from the lowest
     * up, set for a reference, and then a set bit. Otherwise 0. */
    uint16_t pattern;
    uint8_t plain_words; /* so many leading fields are compressed, and none is a location */
    bool lacks_length;
} otf2_plan;

typedef struct {
    otf2_plan events[TRK_EV_COUNT];
    otf2_form values[UINT8_MAX + 1]; /* by type */
} otf2_plans;

void trk_otf2_compile(otf2_plans *plans);

#endif
