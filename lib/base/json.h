/* The two JSON values that printf cannot be trusted with. */
#ifndef TRK_BASE_JSON_H
#define TRK_BASE_JSON_H

#include "lib/base/buf.h"

/* Adds text in quotes, or null for NULL. A byte that is not valid UTF-8 becomes U+FFFD. */
void trk_json_string(trk_buf *buf, const char *text);

/* Adds a number that reads back the same, or null if it is not finite. */
void trk_json_double(trk_buf *buf, double value);

#endif
