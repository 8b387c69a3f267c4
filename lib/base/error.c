#include "lib/base/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/utf8.h"

TRK_PRINTF(2, 0) static void append(trk_error *err, const char *format, va_list args)
{
    size_t used = strlen(err->message);

    vsnprintf(err->message + used, sizeof err->message - used, format, args);
    trk_utf8_tame(err->message + used);
}

void trk_error_append(trk_error *err, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    append(err, format, args);
    va_end(args);
}

void trk_error_set(trk_error *err, trk_error_code code, const char *format, ...)
{
    va_list args;

    err->code = code;
    err->message[0] = '\0';
    va_start(args, format);
    append(err, format, args);
    va_end(args);
}

void trk_error_place(trk_error *err, trk_error_code code, const char *file, const char *unit,
                     uint64_t place, const char *format, ...)
{
    va_list args;

    trk_error_set(err, code, "%s: %s %" PRIu64 ": ", file, unit, place);
    va_start(args, format);
    append(err, format, args);
    va_end(args);
}

void trk_error_errno(trk_error *err, const char *file, const char *action)
{
    int number = errno;
    char reason[128] = "unknown error";

    strerror_r(number, reason, sizeof reason);
    trk_error_set(err, number == EPIPE ? TRK_E_CLOSED : TRK_E_SYSTEM, "%s: cannot %s: %s", file,
                  action, reason);
}
