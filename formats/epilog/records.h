/* EPILOG's records as bytes: the header, the framing, and one table of layouts. */
#ifndef TRK_EPILOG_RECORDS_H
#define TRK_EPILOG_RECORDS_H

#include "lib/base/buf.h"
#include "lib/base/cursor.h"
#include "lib/io/source.h"

#define ELG_MAGIC "EPILOG" /* with its terminator */
#define ELG_NO_ID UINT32_MAX

/* The name and the members of an experiment directory. */
#define EPIK_PREFIX "epik_"
#define EPIK_DEFINITIONS "epik.esd"
#define EPIK_MAP "epik.map"
#define EPIK_RANK_FOLDER "ELG"
#define EPIK_RANK_FILE EPIK_RANK_FOLDER "/%05u"

enum { ELG_HEADER_SIZE = 10, ELG_MAX_BODY = 255, ELG_MAX_RECORD = 257, ELG_MAX_FIELDS = 7 };

/* An event starts with its location and its time. 28 metrics fill the longest exit record. */
enum { ELG_LID_SIZE = 4, ELG_EVENT_HEAD = 12, ELG_MAX_METRICS = 28 };

/* Versions count as major * 1000 + minor. */
enum { ELG_VERSION_RANKS = 1008, ELG_VERSION = 1009 };

/* clang-format off */
enum {
    ELG_STRING = 1, ELG_STRING_CNT, ELG_MACHINE, ELG_NODE, ELG_PROCESS, ELG_THREAD, ELG_LOCATION,
    ELG_FILE, ELG_REGION, ELG_METRIC, ELG_MPI_COMM, ELG_OFFSET, ELG_LAST_DEF, ELG_NUM_EVENTS,
    ELG_CALL_SITE, ELG_CART_TOPOLOGY, ELG_CART_COORDS, ELG_MPI_WIN, ELG_MPI_COMM_CNT, ELG_CALL_PATH,
    ELG_EVENT_TYPES, ELG_EVENT_COUNTS, ELG_MAP_SECTION, ELG_MAP_OFFSET, ELG_IDMAP, ELG_IDMAP_CNT,
    ELG_MPI_GROUP, ELG_MPI_GROUP_CNT, ELG_MPI_COMM_REF, ELG_MPI_COMM_DIST,

    ELG_ATTR_UI1 = 60, ELG_ATTR_UI4,

    ELG_FIRST_EVENT = 100, ELG_ENTER, ELG_EXIT, ELG_MPI_SEND, ELG_MPI_RECV, ELG_MPI_COLLEXIT,
    ELG_OMP_FORK, ELG_OMP_JOIN, ELG_OMP_ALOCK, ELG_OMP_RLOCK, ELG_OMP_COLLEXIT, ELG_ENTER_CS,
    ELG_MPI_PUT_1TS, ELG_MPI_PUT_1TE, ELG_MPI_GET_1TS, ELG_MPI_GET_1TE, ELG_MPI_GET_1TO,
    ELG_MPI_WINEXIT, ELG_MPI_WINCOLLEXIT, ELG_MPI_WIN_LOCK, ELG_MPI_WIN_UNLOCK,
    ELG_MPI_PUT_1TE_REMOTE, ELG_MPI_GET_1TS_REMOTE, ELG_PUT_1TS, ELG_PUT_1TE, ELG_GET_1TS,
    ELG_GET_1TE, ELG_PUT_1TE_REMOTE, ELG_GET_1TS_REMOTE, ELG_COLLEXIT, ELG_ALOCK, ELG_RLOCK,
    ELG_MPI_SEND_COMPLETE, ELG_MPI_RECV_REQUEST, ELG_MPI_REQUEST_TESTED, ELG_MPI_CANCELLED,

    ELG_LOG_OFF = 201, ELG_LOG_ON, ELG_ENTER_TRACING, ELG_EXIT_TRACING,

    ELG_TYPES = 256
};
/* clang-format on */

enum { ELG_ATTR_REQUEST = 2 };
enum { ELG_GROUP_IS_WORLD = 1, ELG_GROUP_IS_SELF = 2 };
enum { ELG_COMM_IS_GROUP = 1, ELG_COMM_IS_SELF = 2 };
enum { ELG_LOCK_SHARED, ELG_LOCK_EXCLUSIVE };

/* `fields` has a letter for each field; those of an event follow its location and time.
 *
 *     b, u, q  a number of 1, 4 or 8 bytes
 *     -        a field that this version lacks, which counts as 0
 *     M        the values of all metrics, which count as no field
 *     P        a peer or a root, in the communicator or the window that the record also names
 *     R, S, C, G, W  the id of a region, call site, communicator, group or window
 *
 * A definition may go on with a list, which continuation records extend. */
typedef struct {
    const char *name; /* NULL for an unknown type */
    const char *fields;
    uint8_t continuation;
    uint16_t since; /* before this version, the type has `old_fields` */
    const char *old_fields;
} trk_elg_layout;

extern const trk_elg_layout trk_elg_layouts[ELG_TYPES];

static inline unsigned trk_elg_field_size(char letter)
{
    return letter == 'b' ? 1 : letter == 'q' ? 8 : letter == '-' ? 0 : 4;
}

static inline bool trk_elg_is_attribute(unsigned type)
{
    return type == ELG_ATTR_UI1 || type == ELG_ATTR_UI4;
}

/* The body's length for an event with a location, or 0 if the type is no known event. */
unsigned trk_elg_event_size(unsigned type, unsigned metrics);

/* A type's name for messages, such as "MPI_SEND" or "type 77". */
typedef struct {
    char text[24];
} trk_elg_name;

trk_elg_name trk_elg_type_name(unsigned type);

/* Any of the format's files, for reading. A zeroed one is closed. */
typedef struct {
    trk_source source;
    unsigned version;
    bool big_endian;
} trk_elg_file;

/* Consumes the header of an open source. */
trk_status trk_elg_read_header(trk_elg_file *file, trk_error *err);

/* Opens a file, compressed or not, after its header. path and missing are as for trk_open_member.
 * Close the source whatever the result. */
trk_status trk_elg_open(trk_elg_file *file, const char *path, size_t piece, bool *missing,
                        trk_error *err);

/* Brings the record that starts so far after the position into the window. TRK_END at the end of
 * the file. */
trk_status trk_elg_peek(trk_elg_file *file, size_t ahead, trk_error *err);

/* A definition with its continuations. */
typedef struct {
    uint8_t type;
    uint64_t offset;
    uint64_t fields[ELG_MAX_FIELDS];
    trk_cursor list; /* over what follows the fields, which lies in the caller's buffer */
} trk_elg_def;

/* Consumes the next definition. TRK_END at the end of the file or at an event or attribute. */
trk_status trk_elg_read_def(trk_elg_file *file, trk_elg_def *def, trk_buf *buffer, trk_error *err);

/* Fails unless the list has room for count more items of that size. */
trk_status trk_elg_expect(const char *name, const trk_elg_def *def, uint64_t count, unsigned size,
                          trk_error *err);

void trk_elg_put_header(trk_buf *out);

/* Writes a definition or an attribute. Its list is cut between items of item_size bytes. */
void trk_elg_put_def(trk_buf *out, unsigned type, const uint64_t *fields, const void *list,
                     size_t list_size, size_t item_size);

/* The same without a list, with the fields as arguments. */
#define trk_elg_emit_def(out, type, ...) \
    trk_elg_put_def(out, type, (const uint64_t[ELG_MAX_FIELDS]){ __VA_ARGS__ }, NULL, 0, 1)

/* The room that encoding an event needs. */
enum { ELG_EVENT_ROOM = ELG_MAX_RECORD + 8 };

/* Writes the fields of a layout and returns their end. Stores in *values where the metrics are, if
 * the layout has them. */
char *trk_elg_put_fields(char *at, const char *layout, const uint64_t *fields,
                         const uint64_t *metrics, unsigned metric_count, char **values);

#endif
