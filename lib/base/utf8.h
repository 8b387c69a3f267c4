/* Names in a trace are bytes in no declared encoding. Outputs use these to keep them text. */
#ifndef TRK_BASE_UTF8_H
#define TRK_BASE_UTF8_H

#include "lib/base/common.h"

/* The length of the valid UTF-8 sequence at the start of a terminated string, or 0. */
size_t trk_utf8_length(const char *text);

/* The same, but also 0 for a control character, which a terminal would act on. */
size_t trk_utf8_printable(const char *text);

/* Replaces each byte that is not part of a printable character by '?'. */
void trk_utf8_tame(char *text);

#endif
