/* The lines of OTF1. One table describes every record, for parsing and for writing. */
#ifndef TRK_OTF1_RECORDS_H
#define TRK_OTF1_RECORDS_H

#include "lib/base/vec.h"
#include "lib/io/source.h"
#include "lib/model/spelling.h"

/* clang-format off */
/* Keywords are searched in this order, so the frequent ones come first. */
typedef enum {
    OTF1_COUNTER, OTF1_SEND, OTF1_RECEIVE, OTF1_PAIR, OTF1_ENTER, OTF1_LEAVE, OTF1_COLLECTIVE,
    OTF1_COLLECTIVE_BEGIN, OTF1_COLLECTIVE_END, OTF1_FILE_OP, OTF1_FILE_BEGIN, OTF1_FILE_END,
    OTF1_OLD_FILE_BEGIN, OTF1_OLD_FILE_END, OTF1_PUT, OTF1_PUT_REMOTE_END, OTF1_GET, OTF1_RMA_END,
    OTF1_COMMENT, OTF1_PROCESS_BEGIN, OTF1_PROCESS_END, OTF1_NO_OP,

    OTF1_DEF_FUNCTION, OTF1_DEF_PROCESS, OTF1_DEF_GROUP, OTF1_DEF_SOURCE, OTF1_DEF_SOURCE_FILE,
    OTF1_DEF_FUNCTION_GROUP, OTF1_DEF_COLLECTIVE, OTF1_DEF_COUNTER, OTF1_DEF_COUNTER_GROUP,
    OTF1_DEF_FILE, OTF1_DEF_FILE_GROUP, OTF1_DEF_KEY, OTF1_DEF_TRAITS, OTF1_DEF_MARKER,
    /* From here on the first field is no id, and may repeat. */
    OTF1_DEF_TRAITS_OF, OTF1_DEF_VERSION, OTF1_DEF_UID, OTF1_DEF_CREATOR, OTF1_DEF_COMMENT,
    OTF1_DEF_RESOLUTION, OTF1_DEF_RANGE, OTF1_DEF_SUBSTITUTES, OTF1_DEF_ASSIGNMENTS,
    OTF1_DEF_SAMPLE_POINT, OTF1_MARKER,

    OTF1_SNAPSHOT, OTF1_UNKNOWN, OTF1_BLANK, OTF1_KIND_COUNT,
    OTF1_FIRST_GENERIC = OTF1_COLLECTIVE, OTF1_EVENT_KINDS = OTF1_DEF_FUNCTION
} otf1_kind;

/* Where a record keeps its numbers. Fields of different records that mean the same share one. */
typedef enum {
    OTF1_SOURCE, OTF1_PEER, OTF1_ORIGIN, OTF1_ROOT, OTF1_GROUP, OTF1_FILE, OTF1_TAG, OTF1_BYTES,
    OTF1_SENT, OTF1_RECEIVED, OTF1_OP, OTF1_MATCH, OTF1_DURATION, OTF1_HANDLE, OTF1_OPERATION,
    OTF1_REMOTE_END, /* 1 stands for the keyword of OTF1_PUT_REMOTE_END */
    OTF1_CARRIED_COUNT,
    OTF1_ID = OTF1_CARRIED_COUNT, OTF1_REF, OTF1_VALUE, OTF1_TYPE, OTF1_SLOT_COUNT
} otf1_slot;

enum { OTF1_NAME, OTF1_TEXT }; /* where it keeps its strings */

enum { OTF1_KEY_CHAR, OTF1_KEY_FLOAT = 9, OTF1_KEY_DOUBLE, OTF1_KEY_BYTES, OTF1_KEY_TYPES };
enum { OTF1_IS_COMMUNICATOR = 7, OTF1_IS_GPU_STREAM = 8 }; /* traits, which OTF calls attributes */
enum {
    OTF1_IO_OPEN, OTF1_IO_CLOSE, OTF1_IO_READ, OTF1_IO_WRITE, OTF1_IO_SEEK, OTF1_IO_UNLINK,
    OTF1_IO_RENAME, OTF1_IO_DUP, OTF1_IO_SYNC, OTF1_IO_LOCK, OTF1_IO_UNLOCK, OTF1_IO_OTHER = 31,
    OTF1_IO_FAILED = 32, OTF1_IO_ASYNCHRONOUS = 64, OTF1_IO_COLLECTIVE = 128,
    OTF1_IO_READ_LOCK = 1024
};
enum { /* a counter's properties */
    OTF1_ABSOLUTE = 1, OTF1_SCOPE = 12, OTF1_WIDTH = 480, OTF1_SIGNED = 32, OTF1_FLOAT = 256,
    OTF1_DOUBLE = 288
};
/* clang-format on */

typedef enum {
    OTF1_END, /* after a record's last field */
    OTF1_U32,
    OTF1_U64,
    OTF1_STRING,
    OTF1_LIST,
    OTF1_DIGITS, /* any number of digits, kept as a string */
    OTF1_VERSION /* three numbers with dots, kept as one of 16 bits each */
} otf1_syntax;

enum { OTF1_OPTIONAL = 1, OTF1_NEVER_WRITTEN = 2 };

typedef struct {
    const char *tags[3]; /* short, long, and that of old versions; none on the first field */
    uint8_t syntax, slot, flags;
} otf1_field;

typedef struct {
    const char *keyword, *long_keyword;
    otf1_field fields[8];
} otf1_row;

extern const otf1_row trk_otf1_rows[OTF1_SNAPSHOT];

typedef struct {
    otf1_kind kind;
    uint64_t at[OTF1_SLOT_COUNT];
    trk_substr strings[2];
    const uint32_t *list;
    size_t list_count;
} otf1_record;

static inline const char *otf1_skip_blanks(const char *at)
{
    while (*at == ' ' || *at == '\t' || *at == '\r')
        at++;
    return at;
}

/* A file that is being read by lines. */
typedef struct {
    trk_source source;
    uint64_t line; /* the number of the last one */
    trk_u32_vec list;
} otf1_lines;

/* Stores the next line, which has its line feed, in *text. TRK_END after the last. */
trk_status trk_otf1_next_line(otf1_lines *lines, const char **text, trk_error *err);

/* Reads a number of at most max at *at, and moves past it and the blanks around it. */
bool trk_otf1_number(const char **at, uint64_t max, uint64_t *value);

/* Parses a line that lies in a trk_source or has such padding. Strings point into the line, and a
 * list into lines->list. The old spellings of a record become its present kind. */
trk_status trk_otf1_parse(otf1_lines *lines, const char *text, otf1_record *record, trk_error *err);

void trk_otf1_lines_close(otf1_lines *lines);

/* Appends a record in its short form, with each number limited to its field's width. Returns how
 * many of its strings had to be changed. */
unsigned trk_otf1_format(trk_buf *out, const otf1_record *record);

#endif
