/* The lines before the first event. */
#ifndef TRK_TEXT_HEADER_H
#define TRK_TEXT_HEADER_H

#include "formats/text/record.h"
#include "lib/io/source.h"

typedef struct {
    uint64_t size, lines;
    bool has_signature; /* so "#eof" has to come */
    /* With "#clock" and "#events" too. Such a header is taken to define all that events name. */
    bool complete;
    bool ordered; /* it declares that the events are in time order */
} trk_text_header;

/* Gives the parser its clock and its definitions, unlinked. */
trk_status trk_text_read_header(trk_text_parser *p, trk_source *source, trk_text_header *header,
                                trk_error *err);

/* Puts the file and the line before the message of an error that has no place yet. */
trk_status trk_text_locate(const trk_source *source, uint64_t line, trk_error *err);

/* For a source that has ended without "#eof". */
trk_status trk_text_fail_cut(const trk_source *source, trk_error *err);

#endif
