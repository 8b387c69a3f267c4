#include "lib/base/utf8.h"

size_t trk_utf8_length(const char *text)
{
    static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
    const uint8_t *bytes = (const uint8_t *)text;

    if (bytes[0] < 0x80)
        return bytes[0] != 0;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t length = 2u + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

size_t trk_utf8_printable(const char *text)
{
    const uint8_t *bytes = (const uint8_t *)text;
    bool control = bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);

    return control ? 0 : trk_utf8_length(text);
}

void trk_utf8_tame(char *text)
{
    while (*text) {
        size_t length = trk_utf8_printable(text);
        if (length == 0)
            *text++ = '?';
        text += length;
    }
}

void trk_buf_tame(trk_buf *out, const char *text)
{
    for (size_t len; *text; text += TRK_MAX(len, 1)) {
        len = trk_utf8_printable(text);
        trk_buf_add(out, len ? text : "?", TRK_MAX(len, 1));
    }
}

size_t trk_buf_valid_char(trk_buf *out, const char *text)
{
    size_t len = trk_utf8_length(text);

    trk_buf_add(out, len ? text : "\ufffd", len ? len : strlen("\ufffd"));
    return TRK_MAX(len, 1);
}

void trk_buf_valid(trk_buf *out, const char *text)
{
    while (*text)
        text += trk_buf_valid_char(out, text);
}

void trk_buf_escaped(trk_buf *out, const char *text, const char *backslash)
{
    for (size_t len; *text; text += TRK_MAX(len, 1)) {
        len = trk_utf8_printable(text);
        if (*text == '\\')
            trk_buf_text(out, backslash);
        else if (len)
            trk_buf_add(out, text, len);
        else
            trk_buf_printf(out, "\\x%02x", (unsigned char)*text);
    }
}

size_t trk_buf_xml_char(trk_buf *out, const char *text)
{
    static const char special[] = "<>&\"";
    static const char *const entities[] = { "&lt;", "&gt;", "&amp;", "&quot;" };
    const char *found = *text ? strchr(special, *text) : NULL;
    size_t len = trk_utf8_printable(text);
    bool no_character = len == 3 && memcmp(text, "\xef\xbf\xbe", 3) >= 0; /* U+FFFE and U+FFFF */

    if (found)
        trk_buf_text(out, entities[found - special]);
    else if (len == 0 || no_character)
        trk_buf_char(out, '?');
    else
        trk_buf_add(out, text, len);
    return TRK_MAX(trk_utf8_length(text), 1);
}

void trk_buf_xml(trk_buf *out, const char *text)
{
    while (text && *text)
        text += trk_buf_xml_char(out, text);
}
