/* Recording a fault where it is found. The macros have the value TRK_ERROR, so that a caller can
 * write `return trk_fail(...)`. */
#ifndef TRK_BASE_ERROR_H
#define TRK_BASE_ERROR_H

#include "lib/base/common.h"

/* Leaves the calling function if call fails. Not for use while it holds something to release. */
#define TRK_TRY(call)            \
    do {                         \
        if ((call) == TRK_ERROR) \
            return TRK_ERROR;    \
    } while (0)

/* "SENTENCE" */
#define trk_fail(err, code, ...) (trk_error_set(err, code, __VA_ARGS__), TRK_ERROR)
/* "FILE: byte N: SENTENCE" */
#define trk_fail_at(err, code, file, offset, ...) \
    (trk_error_place(err, code, file, "byte", offset, __VA_ARGS__), TRK_ERROR)
/* "FILE: line N: SENTENCE" */
#define trk_fail_line(err, code, file, line, ...) \
    (trk_error_place(err, code, file, "line", line, __VA_ARGS__), TRK_ERROR)
/* "FILE: cannot ACTION: REASON", with the reason from errno */
#define trk_fail_errno(err, file, action) (trk_error_errno(err, file, action), TRK_ERROR)
#define trk_fail_memory(err) trk_fail(err, TRK_E_MEMORY, "out of memory")

/* All of these replace control characters and invalid UTF-8, which names from a trace may hold. */
void trk_error_set(trk_error *err, trk_error_code code, const char *format, ...) TRK_PRINTF(3, 4);
void trk_error_place(trk_error *err, trk_error_code code, const char *file, const char *unit,
                     uint64_t place, const char *format, ...) TRK_PRINTF(6, 7);
void trk_error_errno(trk_error *err, const char *file, const char *action);
void trk_error_append(trk_error *err, const char *format, ...) TRK_PRINTF(2, 3);

/* For a failure that is reported later. The first keeps it unless there is an earlier one, and the
 * second repeats it, or returns st if there is none. */
static inline void trk_error_keep(trk_error *kept, const trk_error *err)
{
    if (kept->code == TRK_E_NONE)
        *kept = *err;
}

static inline trk_status trk_error_repeat(const trk_error *kept, trk_status st, trk_error *err)
{
    return kept->code == TRK_E_NONE ? st : (*err = *kept, TRK_ERROR);
}

#endif
