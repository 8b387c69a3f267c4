/* From the fields of a line to the words of a record, by the schema. An error here names no
 * place; the caller knows the line. */
#ifndef TRK_TEXT_RECORD_H
#define TRK_TEXT_RECORD_H

#include "formats/text/catalog.h"
#include "formats/text/line.h"

/* Its owner frees the catalog and the buffers. */
typedef struct {
    trk_text_catalog catalog;
    trk_text_clock clock;
    trk_text_fields fields;        /* of the current line */
    trk_u64_vec words, attributes; /* what they came to */
    /* The type of an invented definition has changed, and its earlier values need another look. */
    bool retyped;
    trk_buf scratch;
} trk_text_parser;

/* Turns `fields` into `words`, and for an event into `attributes` too. */
trk_status trk_text_parse_record(trk_text_parser *p, const trk_schema *schema, trk_error *err);

/* The value that these give the field "name", or "". It uses them up. */
trk_substr trk_text_find_name(trk_text_fields *fields, const trk_schema *schema);

/* Lets a metric event do without its `metric` field if it has the members of this class. */
trk_status trk_text_name_class(trk_text_parser *p, const trk_def *class, trk_error *err);

#endif
