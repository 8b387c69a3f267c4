/* Names in a trace are bytes in no declared encoding. Outputs use these to keep them text. */
#ifndef TRK_BASE_UTF8_H
#define TRK_BASE_UTF8_H

#include "lib/base/buf.h"

/* The length of the valid UTF-8 sequence at the start of a terminated string, or 0. */
size_t trk_utf8_length(const char *text);

/* The same, but also 0 for a control character, which a terminal would act on. */
size_t trk_utf8_printable(const char *text);

/* Replaces each byte that is not part of a printable character by '?'. */
void trk_utf8_tame(char *text);

/* Adds a text in that way. */
void trk_buf_tame(trk_buf *out, const char *text);

/* Adds the first character of a text, or all, with U+FFFD for each byte that is not valid UTF-8.
 * The first returns the number of bytes that it took. */
size_t trk_buf_valid_char(trk_buf *out, const char *text);
void trk_buf_valid(trk_buf *out, const char *text);

/* Adds a text with \xHH for each such byte, and with `backslash` for each backslash. */
void trk_buf_escaped(trk_buf *out, const char *text, const char *backslash);

/* Adds the first character of a text, or all, for the content of an XML element or attribute. What
 * XML has no way to write becomes '?'. The first returns the number of bytes that it took. */
size_t trk_buf_xml_char(trk_buf *out, const char *text);
void trk_buf_xml(trk_buf *out, const char *text);

/* The length of the byte order mark that these bytes start with, or 0. */
static inline size_t trk_bom_length(const void *bytes, size_t len)
{
    return len >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

#endif
