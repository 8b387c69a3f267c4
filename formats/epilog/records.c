#include "formats/epilog/records.h"

#include <inttypes.h>
#include <stdio.h>

#include "lib/open/gaps.h"

/* clang-format off */
#define ROW(type, letters)         [ELG_##type] = { #type, letters, 0, 0, NULL }
#define LIST(type, letters)        [ELG_##type] = { #type, letters, ELG_##type##_CNT, 0, NULL }

const trk_elg_layout trk_elg_layouts[ELG_TYPES] = {
    LIST(STRING, "ub"),               /* id, continuations; text */
    ROW(MACHINE, "uuu"),              /* id, nodes, name */
    [ELG_NODE] = { "NODE", "uuuuq", 0, 1001, "uuuu-" }, /* id, machine, CPUs, name, clock rate */
    ROW(PROCESS, "uu"),               /* id, name */
    ROW(THREAD, "uuu"),               /* number, process, name */
    ROW(LOCATION, "uuuuu"),           /* id, machine, node, process, thread */
    ROW(FILE, "uu"),                  /* id, name */
    ROW(REGION, "uuuuuub"),           /* id, name, file, first line, last line, description, type */
    ROW(METRIC, "uuubbb"),            /* id, name, description, value type, mode, interval */
    [ELG_MPI_COMM] = { "MPI_COMM", "ubu", ELG_MPI_COMM_CNT, 1003, "u-u" }, /* id, mode, bytes; set */
    ROW(OFFSET, "qq"),                /* local time, offset */
    ROW(LAST_DEF, ""),
    ROW(NUM_EVENTS, "u"),
    ROW(CALL_SITE, "uuuuu"),          /* id, file, line, region entered, region left */
    ROW(CART_TOPOLOGY, "uub"),        /* id, communicator, dimensions; sizes, periods, names */
    ROW(CART_COORDS, "uub"),          /* topology, location, dimensions; coordinates */
    ROW(MPI_WIN, "uu"),               /* id, communicator */
    ROW(CALL_PATH, "uuuq"),           /* id, region, parent, sort key */
    ROW(EVENT_TYPES, "u"),            /* count; types */
    ROW(EVENT_COUNTS, "u"),           /* count; records of each type */
    ROW(MAP_SECTION, "u"),            /* rank */
    ROW(MAP_OFFSET, "uu"),            /* rank, byte of its section */
    LIST(IDMAP, "bbu"),               /* type of definition, sparse, count; ids */
    LIST(MPI_GROUP, "ubu"),           /* id, mode, count; world ranks */
    ROW(MPI_COMM_REF, "uu"),          /* id, group */
    ROW(MPI_COMM_DIST, "uuuuu"),
    ROW(STRING_CNT, ""), ROW(MPI_COMM_CNT, ""), ROW(IDMAP_CNT, ""), ROW(MPI_GROUP_CNT, ""),

    ROW(ATTR_UI1, "bb"), ROW(ATTR_UI4, "bu"), /* what it says, value */

    ROW(ENTER, "RM"), ROW(ENTER_CS, "SM"), ROW(EXIT, "M"),
    ROW(LOG_OFF, "M"), ROW(LOG_ON, "M"), ROW(ENTER_TRACING, "M"), ROW(EXIT_TRACING, "M"),

    ROW(MPI_SEND, "PCuu"), ROW(MPI_RECV, "PCu"), /* tag, bytes */
    ROW(MPI_COLLEXIT, "MPCuu"),                  /* bytes sent, bytes received */
    ROW(MPI_SEND_COMPLETE, "u"), ROW(MPI_RECV_REQUEST, "u"), /* request */
    ROW(MPI_REQUEST_TESTED, "u"), ROW(MPI_CANCELLED, "u"),

    ROW(OMP_FORK, ""), ROW(OMP_JOIN, ""), ROW(OMP_COLLEXIT, "M"),
    ROW(OMP_ALOCK, "u"), ROW(OMP_RLOCK, "u"),

    ROW(MPI_PUT_1TS, "PWuu"), ROW(MPI_PUT_1TE, "PWu"), /* transfer, bytes */
    ROW(MPI_GET_1TS, "PWuu"), ROW(MPI_GET_1TE, "PWu"), ROW(MPI_GET_1TO, "u"),
    ROW(MPI_GET_1TS_REMOTE, "PWuu"), ROW(MPI_PUT_1TE_REMOTE, "PWu"),
    ROW(MPI_WINEXIT, "MWGb"),                          /* closes the epoch */
    ROW(MPI_WINCOLLEXIT, "MW"),
    ROW(MPI_WIN_LOCK, "PWb"), ROW(MPI_WIN_UNLOCK, "PW"), /* exclusive */

    /* SHMEM */
    ROW(PUT_1TS, "uuu"), ROW(PUT_1TE, "uu"), ROW(GET_1TS, "uuu"), ROW(GET_1TE, "uu"),
    ROW(PUT_1TE_REMOTE, "uu"), ROW(GET_1TS_REMOTE, "uuu"), ROW(COLLEXIT, "Muuuu"),
    ROW(ALOCK, "u"), ROW(RLOCK, "u"),
};
/* clang-format on */

enum { ORDER_LITTLE = 1, ORDER_BIG = 2 };

static unsigned fields_size(const char *layout, unsigned metrics)
{
    unsigned size = 0;

    for (; *layout; layout++)
        size += *layout == 'M' ? 8 * metrics : trk_elg_field_size(*layout);
    return size;
}

unsigned trk_elg_event_size(unsigned type, unsigned metrics)
{
    const char *layout = trk_elg_layouts[type].fields;

    return layout && type >= ELG_FIRST_EVENT ? ELG_EVENT_HEAD + fields_size(layout, metrics) : 0;
}

trk_elg_name trk_elg_type_name(unsigned type)
{
    trk_elg_name name;

    if (trk_elg_layouts[type].name)
        snprintf(name.text, sizeof name.text, "%s", trk_elg_layouts[type].name);
    else
        snprintf(name.text, sizeof name.text, "type %u", type);
    return name;
}

trk_status trk_elg_read_header(trk_elg_file *file, trk_error *err)
{
    trk_source *source = &file->source;

    TRK_TRY(trk_source_need(source, ELG_HEADER_SIZE, err));
    if (memcmp(source->data, ELG_MAGIC, TRK_MIN(source->len, sizeof ELG_MAGIC)) != 0)
        return trk_fail_at(err, TRK_E_CORRUPT, source->file.name, 0,
                           "this is not the start of an EPILOG file");
    if (source->len < ELG_HEADER_SIZE)
        return trk_fail_at(err, TRK_E_TRUNCATED, source->file.name, source->len,
                           "the file ends inside its header");

    const uint8_t *after = source->data + sizeof ELG_MAGIC;
    if (after[2] != ORDER_LITTLE && after[2] != ORDER_BIG)
        return trk_fail_at(err, TRK_E_CORRUPT, source->file.name, ELG_HEADER_SIZE - 1,
                           "the byte order is %u; expected 1 or 2", after[2]);
    file->version = after[0] * 1000u + after[1];
    file->big_endian = after[2] == ORDER_BIG;
    source->pos = ELG_HEADER_SIZE;
    return TRK_OK;
}

trk_status trk_elg_open(trk_elg_file *file, const char *path, size_t piece, bool *missing,
                        trk_error *err)
{
    TRK_TRY(trk_open_member(&file->source, path, piece, missing, err));
    if (missing && *missing)
        return TRK_OK;
    TRK_TRY(trk_source_decompress(&file->source, err));
    return trk_elg_read_header(file, err);
}

trk_status trk_elg_peek(trk_elg_file *file, size_t ahead, trk_error *err)
{
    trk_source *source = &file->source;

    TRK_TRY(trk_source_need(source, ahead + ELG_MAX_RECORD, err));

    size_t left = trk_source_left(source) - ahead, size = 2u + source->data[source->pos + ahead];
    if (left == 0)
        return TRK_END;
    if (left < size)
        return trk_fail_at(err, TRK_E_TRUNCATED, source->file.name,
                           trk_source_offset(source) + ahead,
                           "the file ends inside a record of %zu bytes, after %zu", size, left);
    return TRK_OK;
}

static unsigned next_type(const trk_elg_file *file)
{
    return file->source.data[file->source.pos + 1];
}

/* Consumes a record, and its continuations, into the buffer. */
static trk_status join_bodies(trk_elg_file *file, trk_buf *buffer, trk_error *err)
{
    unsigned continuation = trk_elg_layouts[next_type(file)].continuation;
    trk_source *source = &file->source;
    trk_status st;

    buffer->len = 0;
    do {
        size_t len = source->data[source->pos];
        trk_buf_add(buffer, source->data + source->pos + 2, len);
        source->pos += 2 + len;
        st = continuation ? trk_elg_peek(file, 0, err) : TRK_END;
    } while (st == TRK_OK && next_type(file) == continuation);
    TRK_TRY(st);

    /* A cursor loads whole words. */
    char *padding = trk_buf_room(buffer, 8);
    if (!padding || buffer->failed)
        return trk_fail_memory(err);
    memset(padding, 0, 8);
    return TRK_OK;
}

trk_status trk_elg_read_def(trk_elg_file *file, trk_elg_def *def, trk_buf *buffer, trk_error *err)
{
    trk_status st = trk_elg_peek(file, 0, err);

    if (st != TRK_OK)
        return st;
    *def = (trk_elg_def){ .type = (uint8_t)next_type(file),
                          .offset = trk_source_offset(&file->source) };
    if (def->type >= ELG_FIRST_EVENT || trk_elg_is_attribute(def->type))
        return TRK_END;
    TRK_TRY(join_bodies(file, buffer, err));
    def->list = (trk_cursor){ (uint8_t *)buffer->data, 0, buffer->len, file->big_endian, false };

    const trk_elg_layout *row = &trk_elg_layouts[def->type];
    const char *layout = file->version < row->since ? row->old_fields : row->fields;
    if (!layout)
        return TRK_OK;
    TRK_TRY(trk_elg_expect(file->source.file.name, def, fields_size(layout, 0), 1, err));
    for (size_t i = 0; layout[i]; i++)
        def->fields[i] = trk_get_uint(&def->list, trk_elg_field_size(layout[i]));
    return TRK_OK;
}

trk_status trk_elg_expect(const char *name, const trk_elg_def *def, uint64_t count, unsigned size,
                          trk_error *err)
{
    if (count * size <= trk_cursor_left(&def->list))
        return TRK_OK;
    return trk_fail_at(err, TRK_E_CORRUPT, name, def->offset,
                       "%s record needs %" PRIu64 " bytes, but has only %zu",
                       trk_elg_type_name(def->type).text, def->list.pos + count * size,
                       def->list.len);
}

void trk_elg_put_header(trk_buf *out)
{
    static const char rest[] = { ELG_VERSION / 1000, ELG_VERSION % 1000, ORDER_LITTLE };

    trk_buf_add(out, ELG_MAGIC, sizeof ELG_MAGIC);
    trk_buf_add(out, rest, sizeof rest);
}

char *trk_elg_put_fields(char *at, const char *layout, const uint64_t *fields,
                         const uint64_t *metrics, unsigned metric_count, char **values)
{
    for (; *layout; layout++) {
        if (*layout != 'M') {
            at = trk_store(at, *fields++, trk_elg_field_size(*layout));
            continue;
        }
        *values = at;
        for (unsigned i = 0; i < metric_count; i++)
            at = trk_store(at, metrics[i], 8);
    }
    return at;
}

void trk_elg_put_def(trk_buf *out, unsigned type, const uint64_t *fields, const void *list,
                     size_t list_size, size_t item_size)
{
    for (size_t done = 0;;) {
        char *start = trk_buf_room(out, ELG_EVENT_ROOM), *values;
        if (!start)
            return;

        const trk_elg_layout *row = &trk_elg_layouts[type];
        char *end = trk_elg_put_fields(start + 2, row->fields, fields, NULL, 0, &values);
        size_t room = (size_t)(start + ELG_MAX_RECORD - end) / item_size * item_size;
        size_t part = TRK_MIN(list_size - done, room);
        if (part)
            memcpy(end, (const char *)list + done, part);
        start[0] = (char)(end + part - start - 2);
        start[1] = (char)type;
        trk_buf_commit(out, end + part);
        done += part;
        if (done == list_size)
            return;
        if (row->continuation)
            type = row->continuation;
    }
}
