/* Users' functions, whose results cannot be trusted to follow the rules. */
#ifndef TRK_API_CALLBACK_H
#define TRK_API_CALLBACK_H

#include "lib/base/error.h"

/* Before the call. */
static inline void trk_callback_begin(trk_error *err)
{
    err->code = TRK_E_NONE;
    err->message[0] = '\0';
}

/* Turns its result into TRK_OK or a proper error. `who` names it there, as in "a stage". */
trk_status trk_callback_end(trk_status result, const char *who, trk_error *err);

#endif
