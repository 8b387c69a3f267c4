/* From a name in an expression to an operand, or to an error with the nearest name that exists. */
#ifndef TRK_FILTER_EXPRESSION_LOOKUP_H
#define TRK_FILTER_EXPRESSION_LOOKUP_H

#include "lib/filter/expression/operand.h"
#include "lib/filter/expression/syntax.h"
#include "lib/stream/context.h"

/* What an operand's values may be, in any kind of event. */
typedef struct {
    bool number, text;
    bool point, span; /* of time: a timestamp, or ticks that count from 0 */
    uint32_t tables;  /* a bit for each that it refers to */
    /* Unless it may be any text, the names that it can have are those of the kinds of event, or of
     * these enumerations. */
    bool any_text, kinds;
    uint64_t enums;
} trk_operand_type;

/* *operand and *type arrive zeroed. An attribute that the trace lacks gets only a note. */
trk_status trk_look_up_operand(const trk_syntax *syntax, trk_context *ctx, const trk_defs *defs,
                               const trk_term *term, trk_operand *operand, trk_operand_type *type);

/* Fails if an operand of this type can never be the text of a term. */
trk_status trk_look_up_value(const trk_syntax *syntax, const trk_operand_type *type,
                             const trk_term *term);

#endif
