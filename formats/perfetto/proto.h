/* The part of Perfetto's schema that we use, and protobuf's encoding in both directions. */
#ifndef TRK_PERFETTO_PROTO_H
#define TRK_PERFETTO_PROTO_H

#include "lib/base/varint.h"

/* clang-format off */
enum { PB_TRACE_PACKET = 1 };
enum {
    PB_PACKET_SNAPSHOT = 6, PB_PACKET_TIME = 8, PB_PACKET_SEQUENCE = 10, PB_PACKET_EVENT = 11,
    PB_PACKET_INTERNED = 12, PB_PACKET_FLAGS = 13, PB_PACKET_CONFIG = 33, PB_PACKET_STATS = 35,
    PB_PACKET_MARKER = 36, PB_PACKET_CLEARED = 41, PB_PACKET_AFTER_LOSS = 42, PB_PACKET_SYSTEM = 45,
    PB_PACKET_DEFLATED = 50, PB_PACKET_CLOCK = 58, PB_PACKET_DEFAULTS = 59, PB_PACKET_TRACK = 60,
    PB_PACKET_SERVICE = 69, PB_PACKET_UUID = 89, PB_PACKET_ZSTD = 133
};
enum { PB_FLAG_CLEARS = 1, PB_FLAG_NEEDS = 2 };
enum {
    PB_EVENT_CATEGORY_ID = 3, PB_EVENT_ANNOTATION = 4, PB_EVENT_TYPE = 9, PB_EVENT_NAME_ID = 10,
    PB_EVENT_TRACK = 11, PB_EVENT_EXTRA_VALUE = 12, PB_EVENT_CATEGORY = 22, PB_EVENT_NAME = 23,
    PB_EVENT_VALUE = 30, PB_EVENT_EXTRA_TRACK = 31, PB_EVENT_SOURCE = 33, PB_EVENT_SOURCE_ID = 34,
    PB_EVENT_OLD_FLOW = 36, PB_EVENT_OLD_FLOW_END = 42, PB_EVENT_DOUBLE = 44,
    PB_EVENT_EXTRA_DOUBLE_TRACK = 45, PB_EVENT_EXTRA_DOUBLE = 46, PB_EVENT_FLOW = 47,
    PB_EVENT_FLOW_END = 48
};
enum { PB_BEGIN = 1, PB_END, PB_INSTANT, PB_COUNTER };
enum {
    PB_TRACK_UUID = 1, PB_TRACK_NAME = 2, PB_TRACK_PROCESS = 3, PB_TRACK_THREAD = 4,
    PB_TRACK_PARENT = 5, PB_TRACK_COUNTER = 8, PB_TRACK_STATIC_NAME = 10, PB_TRACK_CHILD_ORDER = 11,
    PB_TRACK_RANK = 12, PB_TRACK_PROCESS_ORDER = 19, PB_TRACK_THREAD_ORDER = 20
};
enum { PB_ORDER_BY_RANK = 3 };
enum { PB_PID = 1, PB_TID = 2, PB_THREAD_NAME = 5, PB_PROCESS_NAME = 6 };
enum {
    PB_COUNTER_KIND = 1, PB_COUNTER_UNIT = 3, PB_COUNTER_MULTIPLIER = 4, PB_COUNTER_INCREMENTAL = 5,
    PB_COUNTER_UNIT_NAME = 6
};
enum {
    PB_CATEGORIES = 1, PB_EVENT_NAMES = 2, PB_ANNOTATION_NAMES = 3, PB_SOURCES = 4,
    PB_ANNOTATION_STRINGS = 29
};
enum { PB_ENTRY_ID = 1, PB_ENTRY_TEXT = 2, PB_SOURCE_LINE = 4 };
enum {
    PB_ARG_NAME_ID = 1, PB_ARG_BOOL, PB_ARG_UNSIGNED, PB_ARG_SIGNED, PB_ARG_DOUBLE, PB_ARG_STRING,
    PB_ARG_POINTER, PB_ARG_JSON = 9, PB_ARG_NAME, PB_ARG_MEMBER, PB_ARG_ITEM, PB_ARG_STRING_ID = 17
};
enum { PB_SNAPSHOT_CLOCK = 1, PB_SNAPSHOT_PRIMARY };
enum { PB_CLOCK_ID = 1, PB_CLOCK_TIME, PB_CLOCK_INCREMENTAL, PB_CLOCK_UNIT };
/* The clocks from PB_FIRST_OWN_CLOCK up to PB_OWN_CLOCKS_END belong to one sequence. */
enum { PB_REAL_TIME = 1, PB_BOOT_TIME = 6, PB_FIRST_OWN_CLOCK = 64, PB_OWN_CLOCKS_END = 128 };
/* clang-format on */

/* The category of the instants that we write for what is no call, and the names of three. */
#define PB_OWN_CATEGORY "tracekit"
#define PB_MESSAGE_ARROW "message"
#define PB_LAUNCH_ARROW "launch"
#define PB_FLOW_ARROW "flow"

typedef enum { PB_VARINT, PB_FIXED64, PB_BYTES, PB_FIXED32 = 5 } pb_wire;

/* A field's number and wire type, as they are encoded. A field of the wrong type is unknown. */
#define PB_NUM(field) ((field) << 3 | PB_VARINT)
#define PB_FIX(field) ((field) << 3 | PB_FIXED64)
#define PB_LEN(field) ((field) << 3 | PB_BYTES)

typedef struct {
    uint64_t tag, value;
    trk_cursor bytes; /* of PB_BYTES */
} pb_field;

/* False at the end of a message, and after setting `failed` if it is malformed. */
static inline bool trk_pb_next(trk_cursor *c, pb_field *field)
{
    if (c->failed || c->pos >= c->len)
        return false;
    field->tag = trk_get_num(c);

    unsigned wire = field->tag & 7;
    if (wire == PB_VARINT || wire == PB_BYTES)
        field->value = trk_get_num(c);
    else
        field->value = trk_get_uint(c, wire == PB_FIXED64 ? 8 : 4);
    c->failed |= field->tag < 8 || (wire > PB_BYTES && wire != PB_FIXED32) ||
                 (wire == PB_BYTES && field->value > trk_cursor_left(c));
    field->bytes = (trk_cursor){ .data = c->data + c->pos };
    if (wire == PB_BYTES && !c->failed)
        c->pos += field->bytes.len = (size_t)field->value;
    return !c->failed;
}

static inline void trk_pb_number(trk_buf *out, unsigned field, uint64_t value)
{
    char *at = trk_buf_room(out, 2 * (size_t)TRK_LONGEST_NUM);

    if (at)
        trk_buf_commit(out, trk_put_num(trk_put_num(at, PB_NUM(field)), value));
}

static inline void trk_pb_fixed(trk_buf *out, unsigned field, uint64_t value)
{
    char *at = trk_buf_room(out, 2 * (size_t)TRK_LONGEST_NUM);

    if (at)
        trk_buf_commit(out, trk_store(trk_put_num(at, PB_FIX(field)), value, 8));
}

/* Starts a message or a string, and returns what trk_pb_close takes. */
static inline size_t trk_pb_open(trk_buf *out, unsigned field)
{
    char *at = trk_buf_room(out, 2 * (size_t)TRK_LONGEST_NUM);

    if (at)
        trk_buf_commit(out, trk_put_num(at, PB_LEN(field)) + 1);
    return out->len;
}

/* One byte was left for the length. A longer one moves the content. */
static inline void trk_pb_close(trk_buf *out, size_t start)
{
    size_t len = out->len - start;
    char bytes[TRK_LONGEST_NUM];

    if (TRK_LIKELY(len < 0x80 && !out->failed)) {
        out->data[start - 1] = (char)len;
    } else if (trk_buf_room(out, sizeof bytes) && !out->failed) {
        size_t size = (size_t)(trk_put_num(bytes, len) - bytes);
        memmove(out->data + start - 1 + size, out->data + start, len);
        memcpy(out->data + start - 1, bytes, size);
        out->len += size - 1;
    }
}

#endif
