/* A reader is the final pass over a pipeline, an event at a time. */
#ifndef TRK_API_READER_H
#define TRK_API_READER_H

#include "lib/api/driver.h"
#include "lib/api/record.h"

/* It must not move. */
struct trk_reader {
    trk_driver *driver; /* its own, or NULL if it is lent to a format */
    trk_pipeline *pipeline;
    trk_stream *stream; /* from the first event on */
    trk_batch batch;
    size_t next;
    bool ended;
    trk_catalog catalog;
    trk_record event, definition;
};

/* Starts a zeroed reader. The start of the trace has to be settled. */
void trk_reader_start(trk_reader *reader, trk_pipeline *pipeline);
void trk_reader_stop(trk_reader *reader);

#endif
