/* The spelling that the reader and the writer agree on. man/tracekit-text.5 is the grammar. */
#ifndef TRK_TEXT_SYNTAX_H
#define TRK_TEXT_SYNTAX_H

#include "lib/model/builder.h"
#include "lib/model/spelling.h"

#define TRK_TEXT_VERSION "1"

/* What the usual line has between its location and its region. Both have the same length. */
#define TRK_TEXT_ENTER "\tenter\tregion="
#define TRK_TEXT_LEAVE "\tleave\tregion="

/* Appends a name so that it survives as a value, or as a key, which forbids more. */
void trk_text_escape(trk_buf *out, const char *name, bool as_key);

/* Replaces the content of out by the name that text spells. */
trk_status trk_text_unescape(trk_buf *out, trk_substr text, trk_error *err);

/* Takes "#ID" off the end of a label and returns the id, or TRK_NO_ID if there is none. */
uint64_t trk_text_split_id(trk_substr *label);

#endif
