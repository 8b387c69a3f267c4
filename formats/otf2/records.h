/* Record types, and where OTF2's records differ from the rows of the schema. */
#ifndef TRK_OTF2_RECORDS_H
#define TRK_OTF2_RECORDS_H

#include "lib/model/schema.h"

enum {
    /* In every file. */
    OTF2_END_OF_CHUNK = 0,
    OTF2_END_OF_BUFFER = 1,
    OTF2_END_OF_FILE = 2,
    OTF2_CHUNK_HEADER = 3,
    /* In event files. The kinds of the model follow in their own order. */
    OTF2_TIMESTAMP = 5,
    OTF2_ATTRIBUTE_LIST = 6,
    OTF2_FIRST_EVENT = 10,
    /* In the global definitions, beside those with a layout. */
    OTF2_CLOCK = 5,
    OTF2_STRING = 10,
    /* In local definitions. */
    OTF2_MAPPING_TABLE = 5,
    OTF2_CLOCK_OFFSET = 6
};

enum { OTF2_LITTLE_ENDIAN = 0x42, OTF2_BIG_ENDIAN = 0x23 };

/* These events are one compressed integer, with no length before it. The list is closed. */
static inline bool otf2_lacks_length(unsigned kind)
{
    const uint32_t kinds = 1 << TRK_EV_ENTER | 1 << TRK_EV_LEAVE | 1 << TRK_EV_MPI_ISEND_COMPLETE |
                           1 << TRK_EV_MPI_IRECV_REQUEST | 1 << TRK_EV_MPI_REQUEST_TEST |
                           1 << TRK_EV_MPI_REQUEST_CANCELLED | 1 << TRK_EV_OMP_FORK |
                           1 << TRK_EV_OMP_TASK_CREATE | 1 << TRK_EV_OMP_TASK_SWITCH |
                           1 << TRK_EV_OMP_TASK_COMPLETE;

    return kind < 32 && kinds >> kind & 1;
}

/* A count precedes the repeating fields. It is one byte, except in these records. */
static inline bool otf2_has_long_count(const trk_schema *schema)
{
    return schema == &trk_event_schema[TRK_EV_PROGRAM_BEGIN] ||
           schema == &trk_def_schema[TRK_DEF_GROUP];
}

/* A step of a layout is the number of a field in the schema, or one of these. */
enum {
    OTF2_STEP_END = -1,
    OTF2_STEP_REPEATS = -2,      /* the count and the repeating fields */
    OTF2_STEP_OLD_TYPE = -3,     /* a retired field of one byte */
    OTF2_STEP_OLD_STRING = -4,   /* a retired field with the id of a string */
    OTF2_STEP_ADDED_FIELDS = -5, /* an older record may end before any step from here on */
    OTF2_MOST_STEPS = 12
};

/* A definition on disk. Its id, if its kind has one, comes first. */
typedef struct {
    uint8_t type;
    bool in_marker_file;
    int steps[OTF2_MOST_STEPS];
    /* Sets the added fields to what they are in an older record, if that is not 0 or undefined. */
    void (*upgrade)(uint64_t *words, uint64_t retired);
    /* The retired field for old readers: a type, or a reference to a string. */
    uint64_t (*retire)(const uint64_t *words);
} otf2_layout;

/* Its type is 0 for a kind that lives in the anchor file. */
otf2_layout trk_otf2_layout(trk_def_kind kind);

#endif
