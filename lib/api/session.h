/* One run on behalf of a user's program: what a command has in its main function. All of these but
 * the last need the "C" locale. */
#ifndef TRK_API_SESSION_H
#define TRK_API_SESSION_H

#include "lib/api/config.h"
#include "lib/base/locale.h"

/* It must not move. */
typedef struct {
    trk_context ctx; /* the first member, by which a registered format finds the session */
    trk_config config;
    trk_pipeline pipeline;
    trk_target target;
    trk_buf summary; /* of the filters */
} trk_session;

/* config may be NULL. Call trk_session_free whatever the result. */
trk_status trk_session_init(trk_session *s, const trk_config *config, trk_error *err);

trk_status trk_session_open_input(trk_session *s, const char *path, trk_error *err);
trk_status trk_session_open_output(trk_session *s, const char *path, trk_error *err);

/* Appends the filters and the stages of the configuration, after any output is open. */
trk_status trk_session_add_filters(trk_session *s, trk_error *err);

/* Takes the result of a run and returns it, after handing over the notes or wording the error. */
trk_status trk_session_report(trk_session *s, trk_status st, trk_error *err);

void trk_session_free(trk_session *s);

#endif
