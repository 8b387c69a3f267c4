/* Groups for the communicators that a text uses without defining them, so that ranks resolve. */
#ifndef TRK_TEXT_COMMS_H
#define TRK_TEXT_COMMS_H

#include "formats/text/catalog.h"

typedef struct {
    uint32_t ranks;   /* one more than the highest that an event names */
    uint8_t paradigm; /* TRK_PARADIGM_UNKNOWN if no event names the communicator */
} trk_text_comm_use;

/* A zeroed one has seen nothing. Positions are those in the tables, before linking. */
typedef struct {
    TRK_VEC(trk_text_comm_use) comms; /* by position */
    trk_map users; /* keys: communicator's position << 32 | location's position */
    uint32_t mpi_ranks;
} trk_text_survey;

/* Takes note of the communicator and the rank that an event names, if any. */
trk_status trk_text_note_comm(trk_text_survey *s, const trk_text_catalog *c, uint32_t location,
                              trk_event_kind kind, const uint64_t *words, trk_error *err);

/* The least size of MPI's world, or 0 if the text has one or needs none. */
uint64_t trk_text_ranks_needed(const trk_text_survey *s, const trk_text_catalog *c);

/* locations lists the ids of all, ascending. Each has to be in a location group. */
trk_status trk_text_add_groups(trk_text_survey *s, trk_text_catalog *c,
                               const trk_u64_vec *locations, trk_error *err);

void trk_text_survey_free(trk_text_survey *s);

#endif
