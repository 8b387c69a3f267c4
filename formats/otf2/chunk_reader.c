/* Reading the records of a file, chunk after chunk; see chunks.h. */
#include <inttypes.h>

#include "lib/open/gaps.h"

#include "formats/otf2/chunks.h"

#define fail_here(reader, code, err, ...)                                                    \
    trk_fail_at(err, code, (reader)->source.file.name, trk_source_offset(&(reader)->source), \
                __VA_ARGS__)

trk_status trk_otf2_open_chunks(otf2_chunk_reader *reader, const char *path, uint64_t chunk_size,
                                size_t memory, bool *missing, trk_error *err)
{
    /* With little memory for each, many files are open, and long buffers only cost page faults. */
    memory = TRK_MIN(memory, TRK_MAX(memory / 8, 64 * TRK_KIB));
    reader->chunk_size = chunk_size;
    return trk_open_member(&reader->source, path, trk_buffer_size(memory), missing, err);
}

/* The type and the longest form of a length. */
enum { LONGEST_FRAME = 10 };

static trk_cursor window(const otf2_chunk_reader *reader)
{
    const trk_source *source = &reader->source;

    return (trk_cursor){ source->data + source->pos, 0, trk_source_left(source), reader->big_endian,
                         false };
}

static trk_status cut_short(const otf2_chunk_reader *reader, const char *where, trk_error *err)
{
    const trk_source *source = &reader->source;
    uint64_t size = source->base + source->len;

    if (size == 0)
        return trk_fail_at(err, TRK_E_TRUNCATED, source->file.name, 0,
                           "the file is empty; expected a chunk header");
    return trk_fail_at(err, TRK_E_TRUNCATED, source->file.name, size,
                       "the file ends %s; it is truncated", where);
}

static trk_status begin_chunk(otf2_chunk_reader *reader, bool skipping, trk_error *err)
{
    TRK_TRY(trk_source_seek(&reader->source, reader->chunk_end, err));
    TRK_TRY(trk_source_need(&reader->source, OTF2_CHUNK_HEADER_SIZE, err));

    trk_cursor c = window(reader);
    unsigned type = trk_get_u8(&c), order = trk_get_u8(&c);
    c.big_endian = reader->big_endian = order == OTF2_BIG_ENDIAN;
    uint64_t first_event = trk_get_uint(&c, 8);
    reader->last_event = trk_get_uint(&c, 8);
    if (c.failed)
        return cut_short(reader, "where a chunk header is due", err);
    if (type != OTF2_CHUNK_HEADER || (order != OTF2_LITTLE_ENDIAN && order != OTF2_BIG_ENDIAN))
        return fail_here(reader, TRK_E_CORRUPT, err,
                         "found %02x %02x; expected a chunk header, 03 42 or 03 23", type, order);
    if (skipping)
        reader->events = first_event - 1;
    if (reader->holds_events && first_event != reader->events + 1)
        return fail_here(reader, TRK_E_CORRUPT, err,
                         "the chunk starts with event %" PRIu64 "; expected event %" PRIu64,
                         first_event, reader->events + 1);
    reader->source.pos += c.pos;
    reader->chunk_end += reader->chunk_size;
    return TRK_OK;
}

trk_status trk_otf2_skip_to_chunk(otf2_chunk_reader *reader, uint64_t number, trk_error *err)
{
    reader->chunk_end = number * reader->chunk_size;
    return number ? begin_chunk(reader, true, err) : TRK_OK;
}

trk_status trk_otf2_skip_to_tail(otf2_chunk_reader *reader, trk_error *err)
{
    uint64_t size = trk_file_size(reader->source.file.name);

    size -= TRK_MIN(size, 4 * TRK_KIB);
    return trk_otf2_skip_to_chunk(reader, size / reader->chunk_size, err);
}

/* Zeroed or shifted bytes look like an early end, which only the header's count gives away. */
static trk_status check_count(const otf2_chunk_reader *reader, trk_error *err)
{
    if (!reader->holds_events || reader->events == reader->last_event)
        return TRK_OK;
    return fail_here(reader, TRK_E_CORRUPT, err,
                     "the chunk ends after event %" PRIu64 ", but its header says %" PRIu64,
                     reader->events, reader->last_event);
}

/* Reads what follows the type up to the body, and returns the body's size. */
static uint64_t body_size(const otf2_chunk_reader *reader, unsigned type, trk_cursor *c)
{
    if (reader->holds_events && type == OTF2_TIMESTAMP)
        return 8;

    uint64_t size = trk_get_u8(c);
    if (reader->holds_events && otf2_lacks_length(type - OTF2_FIRST_EVENT)) {
        c->pos = 1;
        return size <= 8 ? 1 + size : 1;
    }
    return size == OTF2_ALL_ONES ? trk_get_uint(c, 8) : size;
}

static trk_status frame(otf2_chunk_reader *reader, trk_cursor *c, otf2_record *record,
                        trk_error *err)
{
    uint64_t size = body_size(reader, record->type, c), room = reader->chunk_end - record->offset;

    if (!c->failed && (c->pos >= room || size >= room - c->pos))
        return fail_here(reader, TRK_E_CORRUPT, err,
                         "a record of type %u has %" PRIu64 " bytes, more than its chunk has left",
                         record->type, size);
    if (!c->failed)
        TRK_TRY(trk_source_need(&reader->source, c->pos + size, err));
    if (c->failed || trk_source_left(&reader->source) < c->pos + size)
        return cut_short(reader, "inside a record", err);
    reader->source.pos += c->pos;
    record->body = window(reader);
    record->body.len = size;
    reader->source.pos += size;
    return TRK_OK;
}

trk_status trk_otf2_next_record(otf2_chunk_reader *reader, otf2_record *record, trk_error *err)
{
    if (reader->chunk_end == 0)
        TRK_TRY(begin_chunk(reader, false, err));
    for (;;) {
        TRK_TRY(trk_source_need(&reader->source, LONGEST_FRAME, err));

        trk_cursor c = window(reader);
        record->offset = trk_source_offset(&reader->source);
        record->type = trk_get_u8(&c);
        if (c.failed)
            return cut_short(reader, "without its end marker", err);
        if (record->type > OTF2_CHUNK_HEADER)
            return frame(reader, &c, record, err);
        if (record->type != OTF2_END_OF_CHUNK && record->type != OTF2_END_OF_FILE)
            return fail_here(reader, TRK_E_CORRUPT, err, "found %02x; expected a record",
                             record->type);
        TRK_TRY(check_count(reader, err));
        reader->has_next = record->type == OTF2_END_OF_CHUNK;
        if (!reader->has_next || reader->confined)
            return TRK_END;
        TRK_TRY(begin_chunk(reader, false, err));
    }
}

trk_status trk_otf2_skip_damage(otf2_chunk_reader *reader, trk_error *err)
{
    while (begin_chunk(reader, true, err) != TRK_OK) {
        if (err->code != TRK_E_CORRUPT)
            return err->code == TRK_E_TRUNCATED ? TRK_END : TRK_ERROR;
        reader->chunk_end += reader->chunk_size;
    }
    return TRK_OK;
}

trk_status trk_otf2_bad_record(const otf2_chunk_reader *reader, const otf2_record *record,
                               const char *name, trk_error *err)
{
    return trk_fail_at(err, TRK_E_CORRUPT, reader->source.file.name, record->offset,
                       "the fields of this %s record are malformed or exceed its %zu bytes", name,
                       record->body.len);
}
