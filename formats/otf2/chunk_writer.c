/* Writing records into chunks; see chunks.h. */
#include "formats/otf2/chunks.h"

enum { LAST_EVENT_OFFSET = 10 };

static void begin_chunk(otf2_chunk_writer *writer)
{
    char header[OTF2_CHUNK_HEADER_SIZE] = { OTF2_CHUNK_HEADER, OTF2_LITTLE_ENDIAN };

    trk_store(header + 2, writer->events + 1, 8);
    trk_buf_add(&writer->buf, header, sizeof header);
    writer->chunk_end += writer->chunk_size;
}

/* Puts the number of the chunk's last event into its header, wherever that is by now. */
static trk_status count_chunk(otf2_chunk_writer *writer, trk_error *err)
{
    uint64_t offset = writer->chunk_end - writer->chunk_size + LAST_EVENT_OFFSET;
    char number[8];

    if (writer->buf.failed)
        return trk_fail_memory(err);
    trk_store(number, writer->events, 8);
    if (offset < writer->sink.file.length)
        return trk_file_write(&writer->sink.file, offset, number, sizeof number, err);
    memcpy(writer->buf.data + (offset - writer->sink.file.length), number, sizeof number);
    return TRK_OK;
}

trk_status trk_otf2_create_chunks(otf2_chunk_writer *writer, trk_output *out, const char *member,
                                  trk_error *err)
{
    TRK_TRY(trk_output_create(out, member, &writer->sink, err));
    begin_chunk(writer);
    return writer->buf.failed ? trk_fail_memory(err) : TRK_OK;
}

trk_status trk_otf2_next_chunk(otf2_chunk_writer *writer, trk_error *err)
{
    size_t rest = otf2_chunk_room(writer) + 1;
    char *at = trk_buf_room(&writer->buf, rest);

    if (at) {
        memset(at, OTF2_END_OF_CHUNK, rest);
        writer->buf.len += rest;
    }
    TRK_TRY(count_chunk(writer, err));
    begin_chunk(writer);
    return TRK_OK;
}

trk_status trk_otf2_append(otf2_chunk_writer *writer, const char *bytes, size_t size,
                           trk_error *err)
{
    if (writer->buf.len + size > writer->buffer_size)
        TRK_TRY(trk_sink_drain(&writer->sink, &writer->buf, err));
    trk_buf_add(&writer->buf, bytes, size);
    return writer->buf.failed ? trk_fail_memory(err) : TRK_OK;
}

trk_status trk_otf2_finish_chunks(otf2_chunk_writer *writer, trk_error *err)
{
    trk_buf_add(&writer->buf, (const char[]){ OTF2_END_OF_FILE, OTF2_END_OF_BUFFER }, 2);
    return trk_sink_conclude(&writer->sink, count_chunk(writer, err), &writer->buf, err);
}

void trk_otf2_close_chunks(otf2_chunk_writer *writer)
{
    trk_sink_close(&writer->sink);
    trk_buf_free(&writer->buf);
}

trk_status trk_otf2_write_file(trk_output *out, const char *member, uint64_t chunk_size,
                               const otf2_record_list *list, trk_error *err)
{
    otf2_chunk_writer writer = { .buffer_size = OTF2_LEAST_CHUNK, .chunk_size = chunk_size };
    trk_status st = trk_otf2_create_chunks(&writer, out, member, err);

    for (size_t i = 0; i < list->ends.count && st == TRK_OK; i++) {
        size_t start = i ? list->ends.items[i - 1] : 0, size = list->ends.items[i] - start;
        if (size > otf2_chunk_room(&writer))
            st = trk_otf2_next_chunk(&writer, err);
        if (st == TRK_OK)
            st = trk_otf2_append(&writer, list->bytes.data + start, size, err);
    }
    if (st == TRK_OK)
        st = trk_otf2_finish_chunks(&writer, err);
    trk_otf2_close_chunks(&writer);
    return st;
}
