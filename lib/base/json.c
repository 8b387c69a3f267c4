#include "lib/base/json.h"

#include <math.h>

#include "lib/base/number.h"
#include "lib/base/utf8.h"

void trk_json_string(trk_buf *buf, const char *text)
{
    if (!text) {
        trk_buf_text(buf, "null");
        return;
    }
    trk_buf_char(buf, '"');
    while (*text) {
        size_t length = trk_utf8_length(text);
        if (*text == '"' || *text == '\\')
            trk_buf_char(buf, '\\');
        if (length == 0)
            trk_buf_text(buf, "\\ufffd");
        else if (trk_utf8_printable(text))
            trk_buf_add(buf, text, length);
        else /* The last byte of a control character is its code. */
            trk_buf_printf(buf, "\\u%04x", (unsigned)(uint8_t)text[length - 1]);
        text += TRK_MAX(length, 1);
    }
    trk_buf_char(buf, '"');
}

void trk_json_double(trk_buf *buf, double value)
{
    char *at = trk_buf_room(buf, TRK_NUMBER_MAX);

    if (!isfinite(value))
        trk_buf_text(buf, "null");
    else if (at)
        trk_buf_commit(buf, trk_put_double(at, value));
}
