/* Opening the events of a location at another place than their start. */
#ifndef TRK_OTF2_SEEK_H
#define TRK_OTF2_SEEK_H

#include "formats/otf2/local.h"

/* All that the decoding of a stream carries from one event to the next. */
typedef struct {
    otf2_chunk_reader *chunks;
    otf2_local *local;
    uint64_t *time;
    bool between_events; /* no attributes wait for theirs */
} otf2_stream_state;

/* From read_events.c. */
otf2_stream_state trk_otf2_stream_state(trk_stream *stream);

extern const trk_seeking trk_otf2_seeking;

#endif
