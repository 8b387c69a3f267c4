#include "lib/api/callback.h"

#include <stdarg.h>

#include "lib/base/utf8.h"

trk_status trk_raise(trk_error *err, trk_error_code code, const char *format, ...)
{
    char text[sizeof err->message]; /* an argument may be the old message */
    va_list args;

    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    return trk_fail(err, code, "%s", text);
}

trk_status trk_callback_end(trk_status result, const char *who, trk_error *err)
{
    if (result == TRK_OK)
        return TRK_OK;
    if (result != TRK_ERROR)
        return trk_fail(err, TRK_E_USAGE, "%s returned neither TRK_OK nor TRK_ERROR", who);
    if (!err->message[0])
        return trk_fail(err, TRK_E_USAGE, "%s failed, and gave no reason", who);
    if (err->code == TRK_E_NONE)
        err->code = TRK_E_USAGE;
    err->message[sizeof err->message - 1] = '\0';
    trk_utf8_tame(err->message);
    return TRK_ERROR;
}
