/* Reading one trace location by location while a pass runs over another. */
#ifndef TRK_PIPELINE_LOCATION_READER_H
#define TRK_PIPELINE_LOCATION_READER_H

#include "lib/pipeline/pipeline.h"

/* Whether each stream is one location, and can be left unread. */
bool trk_pipeline_is_separate(const trk_pipeline *pipeline);

/* Makes it so, through the spool if need be. */
trk_status trk_pipeline_separate(trk_pipeline *pipeline, trk_error *err);

/* The events of one location. A zeroed one has none. */
typedef struct {
    trk_stream *stream;
    trk_batch batch;
    size_t next; /* in the batch; the caller moves it */
} trk_location_reader;

/* Opens a zeroed reader on a separate pipeline, within about `memory` bytes. */
trk_status trk_location_reader_open(trk_location_reader *reader, const trk_pipeline *pipeline,
                                    uint32_t location, size_t memory, trk_error *err);

/* Makes batch.events[next] an event, or returns TRK_END. */
static inline trk_status trk_location_reader_peek(trk_location_reader *reader, trk_error *err)
{
    if (TRK_LIKELY(reader->next < reader->batch.count))
        return TRK_OK;
    reader->next = 0;
    return reader->stream ? trk_stream_next(reader->stream, &reader->batch, err) : TRK_END;
}

/* Leaves it zeroed. */
void trk_location_reader_close(trk_location_reader *reader);

#endif
