/* Every file but the anchor is a row of chunks of one size, which no record crosses. Neither side
 * holds a whole chunk in memory. */
#ifndef TRK_OTF2_CHUNKS_H
#define TRK_OTF2_CHUNKS_H

#include "formats/otf2/records.h"
#include "formats/otf2/wire.h"
#include "lib/io/output.h"
#include "lib/io/source.h"

#define OTF2_LEAST_CHUNK (256 * TRK_KIB)
#define OTF2_LARGEST_CHUNK (16 * TRK_MIB)

enum { OTF2_CHUNK_HEADER_SIZE = 18 };

/* The largest record that fits: a byte has to remain after it for the end of the chunk. */
static inline size_t otf2_chunk_capacity(uint64_t chunk_size)
{
    return (size_t)chunk_size - OTF2_CHUNK_HEADER_SIZE - 1;
}

typedef struct {
    trk_source source;
    uint64_t chunk_size;
    uint64_t chunk_end; /* an offset; 0 before the first chunk */
    bool big_endian;
    bool holds_events;
    bool confined;       /* the end of this chunk counts as the end of the file */
    bool has_next;       /* that end has come, and another chunk should follow */
    uint64_t events;     /* so far, which the caller counts */
    uint64_t last_event; /* of this chunk, by its header */
} otf2_chunk_reader;

typedef struct {
    unsigned type;
    uint64_t offset;
    trk_cursor body; /* valid until the next record is read */
} otf2_record;

/* path and missing are as for trk_open_member. */
trk_status trk_otf2_open_chunks(otf2_chunk_reader *reader, const char *path, uint64_t chunk_size,
                                size_t memory, bool *missing, trk_error *err);

/* Instead of the first chunk, begins the one of this number, from 0. */
trk_status trk_otf2_skip_to_chunk(otf2_chunk_reader *reader, uint64_t number, trk_error *err);

/* The same for the last one that is sure to hold an event. */
trk_status trk_otf2_skip_to_tail(otf2_chunk_reader *reader, trk_error *err);

/* Returns TRK_END at the end marker. */
trk_status trk_otf2_next_record(otf2_chunk_reader *reader, otf2_record *record, trk_error *err);

/* After TRK_E_CORRUPT: goes to the next chunk that has a sound header, or returns TRK_END. */
trk_status trk_otf2_skip_damage(otf2_chunk_reader *reader, trk_error *err);

/* The error for a record whose body has failed. name is that of its kind. */
trk_status trk_otf2_bad_record(const otf2_chunk_reader *reader, const otf2_record *record,
                               const char *name, trk_error *err);

typedef struct {
    trk_sink sink;
    trk_buf buf; /* what follows the sink's bytes */
    size_t buffer_size;
    uint64_t chunk_size;
    uint64_t chunk_end; /* an offset; 0 before the file exists */
    uint64_t events;    /* so far, which the caller counts */
} otf2_chunk_writer;

/* Adds a member, and begins its first chunk. The writer arrives with both
 * sizes set. */
trk_status trk_otf2_create_chunks(otf2_chunk_writer *writer, trk_output *out, const char *member,
                                  trk_error *err);

/* How many more bytes of records fit into this chunk. */
static inline size_t otf2_chunk_room(const otf2_chunk_writer *writer)
{
    return (size_t)(writer->chunk_end - writer->sink.file.length - writer->buf.len - 1);
}

trk_status trk_otf2_next_chunk(otf2_chunk_writer *writer, trk_error *err);

/* Appends records that fit into this chunk. */
trk_status trk_otf2_append(otf2_chunk_writer *writer, const char *bytes, size_t size,
                           trk_error *err);

/* Ends the file. Call trk_otf2_close_chunks whatever the result. */
trk_status trk_otf2_finish_chunks(otf2_chunk_writer *writer, trk_error *err);
void trk_otf2_close_chunks(otf2_chunk_writer *writer);

/* The records of a file that is written in one go. A zeroed list is empty. */
typedef struct {
    trk_buf bytes;
    TRK_VEC(size_t) ends;
} otf2_record_list;

trk_status trk_otf2_write_file(trk_output *out, const char *member, uint64_t chunk_size,
                               const otf2_record_list *list, trk_error *err);

#endif
