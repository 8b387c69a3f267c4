/* The grammar of --where. An expression becomes a list of comparisons, each of which says where to
 * go on if it is false and if it is true. So nothing but the parser recurses. */
#ifndef TRK_FILTER_EXPRESSION_SYNTAX_H
#define TRK_FILTER_EXPRESSION_SYNTAX_H

#include "lib/base/arena.h"
#include "lib/base/error.h"
#include "lib/base/vec.h"
#include "lib/model/time.h"

enum { TRK_MOST_NESTING = 64, TRK_MOST_COMPARISONS = 4096 };

/* The places to go on at that end the evaluation. */
enum { TRK_GOTO_FALSE = TRK_MOST_COMPARISONS, TRK_GOTO_TRUE };

typedef struct {
    enum { TRK_TERM_FIELD, TRK_TERM_ATTRIBUTE, TRK_TERM_TEXT, TRK_TERM_NUMBER } type;
    size_t offset;    /* in the expression */
    const char *text; /* without the @, the quotes and their escapes */
    /* Of a number. */
    bool negative, is_time;
    trk_decimal amount; /* of seconds, or of `unit` */
    uint64_t unit;      /* 1, or the bytes in K, M and so on */
} trk_term;

/* A comparison holds if the outcome is among its bits. A value that is not a number has no order.
 */
enum {
    TRK_IF_LESS = 1,
    TRK_IF_EQUAL = 2,
    TRK_IF_GREATER = 4,
    TRK_IF_UNORDERED = 8,
    TRK_IF_UNEQUAL = TRK_IF_LESS | TRK_IF_GREATER | TRK_IF_UNORDERED,
    TRK_BY_PATTERN = 16, /* "equal" means that the text matches */
    TRK_IF_PRESENT = 32  /* there is no right side */
};

typedef struct {
    trk_term left, right; /* the left is a field or an attribute */
    unsigned relation;
    uint16_t next[2]; /* by its result */
} trk_comparison;

typedef struct {
    const char *text;
    TRK_VEC(trk_comparison) comparisons;
    trk_arena *arena;
    trk_error *err;
} trk_syntax;

/* Fills `comparisons`, which the caller frees whatever the result. */
trk_status trk_parse_expression(trk_syntax *syntax);

/* Starts the error for a mistake at that offset, with its column. The caller appends the cause. */
void trk_blame_column(const trk_syntax *syntax, size_t offset);

#define trk_fail_column(syntax, offset, ...) \
    (trk_blame_column(syntax, offset), trk_error_append((syntax)->err, __VA_ARGS__), TRK_ERROR)

#endif
