#include "formats/otf2/anchor.h"

#include <ctype.h>
#include <inttypes.h>

#include "formats/otf2/chunks.h"

enum { ANCHOR_FORMAT = 3, TRACE_FORMAT = 2, POSIX = 1, SION = 2, UNCOMPRESSED = 1, ZLIB = 2 };

/* Offsets of the fields that can make an archive unreadable. */
enum { AT_TRACE_FORMAT = 8, AT_CHUNK_SIZES = 12, AT_SUBSTRATE = 28, AT_COMPRESSION = 29 };

static const char MAGIC[] = "OTF2";

/* libotf2 holds an anchor in one chunk of the least size. This leaves room for the numbers. */
#define MOST_TEXT (OTF2_LEAST_CHUNK - 128)

int trk_otf2_probe(const char *path, const uint8_t *head, size_t len)
{
    const uint8_t start[] = { OTF2_CHUNK_HEADER, len > 1 ? head[1] : 0, 'O', 'T', 'F', '2', 0 };

    (void)path;
    if ((len > 1 && head[1] != OTF2_LITTLE_ENDIAN && head[1] != OTF2_BIG_ENDIAN) ||
        memcmp(head, start, TRK_MIN(len, sizeof start)) != 0)
        return TRK_PROBE_NO;
    return len >= sizeof start ? TRK_PROBE_SURE : TRK_PROBE_MAYBE;
}

static trk_status check_variant(const trk_source *source, const otf2_anchor *anchor, trk_error *err)
{
    const char *name = source->file.name;
    const uint8_t *bytes = source->data;

    if (bytes[AT_TRACE_FORMAT] > TRACE_FORMAT)
        return trk_fail_at(err, TRK_E_UNSUPPORTED, name, AT_TRACE_FORMAT,
                           "the trace format is %u; tracekit reads 1 and 2",
                           bytes[AT_TRACE_FORMAT]);
    if (bytes[AT_SUBSTRATE] != POSIX)
        return trk_fail_at(err, TRK_E_UNSUPPORTED, name, AT_SUBSTRATE,
                           "the archive has %s; tracekit reads plain POSIX files, so record it "
                           "with SCOREP_TRACING_USE_SION=false",
                           bytes[AT_SUBSTRATE] == SION ? "the SION substrate"
                                                       : "no file substrate");
    if (bytes[AT_COMPRESSION] != UNCOMPRESSED)
        return trk_fail_at(err, TRK_E_UNSUPPORTED, name, AT_COMPRESSION,
                           "the archive has %s compression inside its files, which neither "
                           "tracekit nor libotf2 3 reads",
                           bytes[AT_COMPRESSION] == ZLIB ? "zlib" : "an unknown");

    const uint64_t sizes[] = { anchor->event_chunk, anchor->definition_chunk };
    for (size_t i = 0; i < TRK_COUNT(sizes); i++)
        if (sizes[i] < OTF2_LEAST_CHUNK || sizes[i] > OTF2_LARGEST_CHUNK)
            return trk_fail_at(err, TRK_E_CORRUPT, name, AT_CHUNK_SIZES + 8 * i,
                               "the chunk size is %" PRIu64 "; expected 256 KiB to 16 MiB",
                               sizes[i]);
    return TRK_OK;
}

static uint64_t get_text(trk_cursor *c, trk_defs *defs)
{
    return trk_defs_add_text(defs, trk_get_string(c));
}

static void get_fields(trk_cursor *c, otf2_anchor *anchor, trk_defs *defs)
{
    uint64_t trace[TRK_TRACE_ID + 1] = { 0 };
    unsigned format = trk_get_u8(c);

    trk_get_u8(c); /* check_variant looks at the bytes that are skipped here */
    anchor->major = trk_get_u8(c);
    anchor->minor = trk_get_u8(c);
    trk_get_u8(c);
    anchor->event_chunk = trk_get_uint(c, 8);
    anchor->definition_chunk = trk_get_uint(c, 8);
    trk_get_uint(c, 2);
    anchor->locations = trk_get_uint(c, 8);
    anchor->definitions = trk_get_uint(c, 8);
    for (size_t word = TRK_TRACE_MACHINE; word <= TRK_TRACE_DESCRIPTION; word++)
        trace[word] = get_text(c, defs);

    uint32_t index = trk_defs_add(defs, TRK_DEF_TRACE, 0, trace, TRK_COUNT(trace));
    for (uint64_t left = format >= 2 ? trk_get_uint(c, 4) : 0; left && !c->failed; left--) {
        uint64_t name = get_text(c, defs), value = get_text(c, defs);
        trk_defs_emit(defs, TRK_DEF_TRACE_PROPERTY, 0, name, value);
    }
    if (format >= 2 && index != TRK_NONE)
        defs->tables[TRK_DETAILS].items[index].words[TRK_TRACE_ID] = trk_get_uint(c, 8);
    if (format >= 3) {
        anchor->snapshots = trk_get_uint(c, 4);
        anchor->thumbnails = trk_get_uint(c, 4);
    }
    trk_get_u8(c); /* the end marker, or the fields of a later format */
}

trk_status trk_otf2_read_anchor(trk_source *source, otf2_anchor *anchor, trk_defs *defs,
                                trk_error *err)
{
    TRK_TRY(trk_source_need(source, OTF2_LEAST_CHUNK, err));
    if (trk_otf2_probe("", source->data, source->len) == TRK_PROBE_NO)
        return trk_fail_at(err, TRK_E_CORRUPT, source->file.name, 0,
                           "this is not the anchor file of an OTF2 archive");

    trk_cursor c = { source->data, 0, source->len, source->data[1] == OTF2_BIG_ENDIAN, false };
    trk_get_uint(&c, 2 + sizeof MAGIC);
    get_fields(&c, anchor, defs);
    if (c.failed)
        return trk_fail_at(err, TRK_E_TRUNCATED, source->file.name, source->len,
                           "the file ends inside the anchor; it is truncated");
    return check_variant(source, anchor, err);
}

/* Two or more words joined by "::". libotf2 refuses a whole archive for any other name. */
static bool is_property_name(const char *name)
{
    for (size_t parts = 1;; parts++, name += 2) {
        const char *start = name;
        while (isalnum((unsigned char)*name) || *name == '_')
            name++;
        if (name == start || strncmp(name, "::", 2) != 0)
            return name != start && !*name && parts > 1;
    }
}

/* Names compare without case, and a repeated one is fatal too. */
static bool is_new_name(trk_intern *seen, const char *name, trk_buf *buf)
{
    trk_buf upper = { 0 };
    size_t known = seen->keys.count;

    for (; *name; name++)
        trk_buf_char(&upper, (char)toupper((unsigned char)*name));
    buf->failed |=
        upper.failed || trk_intern_add(seen, trk_buf_string(&upper), upper.len) == TRK_NONE;
    trk_buf_free(&upper);
    return seen->keys.count > known;
}

static void add_properties(trk_buf *buf, const trk_input *input)
{
    const trk_def_vec *details = &input->defs->tables[TRK_DETAILS];
    trk_buf pairs = { 0 };
    trk_intern seen = { 0 };

    for (size_t i = 0; i < details->count; i++) {
        const trk_def *def = &details->items[i];
        if (def->kind != TRK_DEF_TRACE_PROPERTY)
            continue;
        const char *name = trk_defs_text(input->defs, def->words[TRK_TRACE_PROPERTY_NAME]);
        const char *value = trk_defs_text(input->defs, def->words[TRK_TRACE_PROPERTY_VALUE]);
        bool fits = buf->len + pairs.len + strlen(name) + strlen(value) < MOST_TEXT;
        if (fits && is_property_name(name) && is_new_name(&seen, name, buf)) {
            trk_buf_terminated(&pairs, name);
            trk_buf_terminated(&pairs, value);
        } else {
            trk_lose(input->ctx, 1,
                     "trace properties that are too long, repeated or not named A::B");
        }
    }
    trk_buf_fixed(buf, seen.keys.count, 4);
    trk_buf_add(buf, pairs.data, pairs.len);
    buf->failed |= pairs.failed;
    trk_buf_free(&pairs);
    trk_intern_free(&seen);
}

static void add_fields(trk_buf *buf, const otf2_anchor *anchor, const trk_input *input)
{
    const trk_def *trace = trk_find_detail(input->defs, TRK_DEF_TRACE);

    trk_buf_add(buf, (const char[]){ OTF2_CHUNK_HEADER, OTF2_LITTLE_ENDIAN }, 2);
    trk_buf_terminated(buf, MAGIC);
    trk_buf_add(
        buf,
        (const char[]){ ANCHOR_FORMAT, TRACE_FORMAT, (char)anchor->major, (char)anchor->minor, 0 },
        5);
    trk_buf_fixed(buf, anchor->event_chunk, 8);
    trk_buf_fixed(buf, anchor->definition_chunk, 8);
    trk_buf_add(buf, (const char[]){ POSIX, UNCOMPRESSED }, 2);
    trk_buf_fixed(buf, anchor->locations, 8);
    trk_buf_fixed(buf, anchor->definitions, 8);
    for (size_t word = TRK_TRACE_MACHINE; word <= TRK_TRACE_DESCRIPTION; word++) {
        const char *text = trace ? trk_defs_text(input->defs, trace->words[word]) : "";
        size_t kept = TRK_MIN(strlen(text), MOST_TEXT - TRK_MIN(buf->len, MOST_TEXT));
        trk_lose(input->ctx, strlen(text) - kept, "bytes of the trace's description");
        trk_buf_add(buf, text, kept);
        trk_buf_char(buf, '\0');
    }
    add_properties(buf, input);
    trk_buf_fixed(buf, trace ? trace->words[TRK_TRACE_ID] : 0, 8);
    trk_buf_fixed(buf, anchor->snapshots, 4);
    trk_buf_fixed(buf, anchor->thumbnails, 4);
    trk_buf_add(buf, (const char[]){ OTF2_END_OF_FILE, OTF2_END_OF_BUFFER, 0 }, 3);
}

trk_status trk_otf2_write_anchor(const otf2_anchor *anchor, const trk_input *input, trk_output *out,
                                 trk_error *err)
{
    trk_buf buf = { 0 };
    trk_sink sink;

    add_fields(&buf, anchor, input);

    trk_status st = trk_sink_conclude(&sink, trk_output_create(out, NULL, &sink, err), &buf, err);
    trk_buf_free(&buf);
    return st;
}
