/* An expression of --where, compiled for the definitions of one trace. */
#ifndef TRK_FILTER_EXPRESSION_EXPRESSION_H
#define TRK_FILTER_EXPRESSION_EXPRESSION_H

#include "lib/base/arena.h"
#include "lib/filter/expression/operand.h"
#include "lib/stream/context.h"

typedef struct {
    const trk_defs *defs;
    struct trk_test *tests;
    size_t count;
    bool needs_leaves; /* it cannot judge a call at its enter */
    bool has_attributes;
} trk_expression;

/* The result lives in the arena. */
trk_status trk_expression_compile(trk_expression *expression, const char *text, trk_context *ctx,
                                  const trk_defs *defs, trk_arena *arena, trk_error *err);

/* Whether events of a kind are judged at all. `attributed` says that some of them have an attribute
 * that the expression names. */
bool trk_expression_touches(const trk_expression *expression, trk_event_kind kind, bool attributed);

/* Whether an event has such an attribute. */
bool trk_expression_names_attribute(const trk_expression *expression, trk_payload event);

/* Any thread may call this. Running out of memory sets *failed. */
bool trk_expression_holds(const trk_expression *expression, const trk_subject *subject,
                          bool *failed);

#endif
