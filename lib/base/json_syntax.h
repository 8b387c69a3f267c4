/* For a writer that copies JSON from a trace into its output, where text must not become syntax. */
#ifndef TRK_BASE_JSON_SYNTAX_H
#define TRK_BASE_JSON_SYNTAX_H

#include "lib/base/common.h"

/* Whether a text is one JSON value in UTF-8, without blanks between its tokens and with at most
 * TRK_JSON_MOST_DEPTH levels. */
enum { TRK_JSON_MOST_DEPTH = 200 };
bool trk_is_compact_json(const char *text);

#endif
