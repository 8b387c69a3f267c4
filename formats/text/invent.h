/* Valid definitions for a text without a complete header, from what its events show. */
#ifndef TRK_TEXT_INVENT_H
#define TRK_TEXT_INVENT_H

#include "formats/text/comms.h"

/* Takes note of an event on the location at this position. */
trk_status trk_text_observe(trk_text_survey *s, trk_text_catalog *c, uint32_t location,
                            trk_event_kind kind, const uint64_t *words, trk_error *err);

/* Turns all placeholders into definitions, and adds the processes and groups that those need. */
trk_status trk_text_invent(trk_text_survey *s, trk_text_catalog *c, trk_error *err);

#endif
