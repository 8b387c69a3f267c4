/* The lengths of all sends of a trace. A channel mostly keeps its length for many messages in a
 * row, so they take little memory. */
#ifndef TRK_EPILOG_SENDS_H
#define TRK_EPILOG_SENDS_H

#include "lib/pipeline/pipeline.h"
#include "lib/track/messages.h"

#define ELG_NOT_SENT UINT64_MAX

typedef struct trk_elg_sends trk_elg_sends;

/* Surveys a trace whose streams are whole processes. Stores NULL if the lengths would take too
 * much memory. */
trk_status trk_elg_survey_sends(trk_pipeline *pipeline, trk_elg_sends **out, trk_error *err);

/* The length of the send that goes with a receive, or ELG_NOT_SENT. */
uint64_t trk_elg_sent_length(const trk_elg_sends *sends, const trk_end *receive);

/* sends may be NULL. */
void trk_elg_sends_free(trk_elg_sends *sends);

#endif
