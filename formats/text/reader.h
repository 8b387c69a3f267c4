/* What comes before the events are read: the header, and definitions for a text that lacks some. */
#ifndef TRK_TEXT_READER_H
#define TRK_TEXT_READER_H

#include "formats/text/record.h"
#include "lib/io/source.h"

/* The lines before the first event. */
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

typedef struct {
    uint32_t ranks;   /* one more than the highest that an event names */
    uint8_t paradigm; /* TRK_PARADIGM_UNKNOWN if no event names the communicator */
} trk_text_comm_use;

/* A zeroed one has seen nothing, and its owner frees its containers. Positions are those in
 * the tables, before linking. */
typedef struct {
    TRK_VEC(trk_text_comm_use) comms; /* by position */
    trk_map users; /* keys: communicator's position << 32 | location's position */
    uint32_t mpi_ranks;
    trk_u64_vec locations; /* in the end, the ids of all, ascending */
} trk_text_survey;

/* Takes note of an event on the location at this position. */
trk_status trk_text_observe(trk_text_survey *s, trk_text_catalog *c, uint32_t location,
                            trk_event_kind kind, const uint64_t *words, trk_error *err);

/* The least size of MPI's world, or 0 if the text has one or needs none. */
uint64_t trk_text_ranks_needed(const trk_text_survey *s, const trk_text_catalog *c);

/* Gives a paradigm's communicators groups. Each location has to be in a location group by now. */
trk_status trk_text_add_groups(trk_text_survey *s, trk_text_catalog *c, uint8_t paradigm,
                               trk_error *err);

/* Turns all placeholders into definitions, and adds the processes and groups that those need. */
trk_status trk_text_invent(trk_text_survey *s, trk_text_catalog *c, trk_error *err);

#endif
