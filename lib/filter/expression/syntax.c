#include "lib/filter/expression/syntax.h"

#include "lib/base/number.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
#define DIGITS "0123456789"

typedef struct {
    trk_syntax *syntax;
    const char *at;
    unsigned depth;
} parser;

void trk_blame_column(const trk_syntax *syntax, size_t offset)
{
    enum { SHOWN = 100 };
    size_t column = 1;

    for (size_t i = 0; i < offset; i++)
        column += (syntax->text[i] & 0xc0) != 0x80;
    trk_error_set(syntax->err, TRK_E_USAGE, "--where '%.*s%s': column %zu: ", SHOWN, syntax->text,
                  strlen(syntax->text) > SHOWN ? "..." : "", column);
}

#define fail_here(p, ...) \
    trk_fail_column((p)->syntax, (size_t)((p)->at - (p)->syntax->text), __VA_ARGS__)

static trk_status expect(const parser *p, const char *what)
{
    if (!*p->at)
        return fail_here(p, "expected %s, but the expression ends", what);
    return fail_here(p, "expected %s, not '%.*s'", what, (int)TRK_MIN(strcspn(p->at, " "), 20),
                     p->at);
}

static bool accept(parser *p, const char *token)
{
    size_t len = strlen(token);

    p->at += strspn(p->at, " \t\r\n");
    if (strncmp(p->at, token, len) != 0)
        return false;
    p->at += len;
    return true;
}

/* Stores a copy of the next bytes as the term's text, and moves past them. */
static char *take_text(parser *p, trk_term *term, size_t len)
{
    char *text = trk_arena_alloc(p->syntax->arena, len + 1);

    term->text = text ? memcpy(text, p->at, len) : NULL;
    p->at += len;
    return text;
}

/* A backslash protects the quote and itself. Before anything else it stays, for a pattern. */
static trk_status parse_quoted(parser *p, trk_term *term)
{
    const char quote = *p->at, *end = p->at + 1;

    for (; *end != quote; end += 1 + (*end == '\\' && end[1]))
        if (!*end)
            return fail_here(p, "this quote is never closed");
    p->at++;

    char *to = take_text(p, term, (size_t)(end - p->at));
    if (!to)
        return trk_fail_memory(p->syntax->err);
    for (const char *from = to; *from; *to++ = *from++)
        from += *from == '\\' && (from[1] == quote || from[1] == '\\');
    *to = '\0';
    p->at++;
    return TRK_OK;
}

static trk_status parse_number(parser *p, trk_term *term)
{
    const char *start = p->at, *digits = start + (*start == '-'), *unit = digits, *end;

    term->type = TRK_TERM_NUMBER;
    term->negative = digits > start;
    term->unit = 1;
    if (!trk_parse_decimal(&unit, &term->amount))
        return expect(p, "a field, a number or a text in quotes");
    end = unit + strcspn(unit, " \t\r\n()&|<>=!~");
    if (!take_text(p, term, (size_t)(end - start)))
        return trk_fail_memory(p->syntax->err);
    if (unit == end)
        return TRK_OK;

    const char *time = term->text + term->negative;
    trk_decimal seconds;
    char size[8] = "1";
    if (trk_parse_seconds(&time, &seconds) && !*time) {
        term->is_time = true;
        term->amount = seconds;
        return TRK_OK;
    }
    if (end - unit <= 3 && strchr(LETTERS, *unit) &&
        trk_parse_size(strncat(size, unit, (size_t)(end - unit)), &term->unit))
        return TRK_OK;
    p->at = unit;
    return expect(p, "a unit of time such as ms, or of size such as K");
}

static trk_status parse_term(parser *p, trk_term *term)
{
    accept(p, "");
    term->offset = (size_t)(p->at - p->syntax->text);

    bool attribute = *p->at == '@';
    p->at += attribute;
    term->type = attribute ? TRK_TERM_ATTRIBUTE : TRK_TERM_FIELD;
    if (*p->at == '"' || *p->at == '\'' || *p->at == '`') {
        if (!attribute && *p->at != '`')
            term->type = TRK_TERM_TEXT;
        return parse_quoted(p, term);
    }
    if (!attribute && !strspn(p->at, LETTERS))
        return parse_number(p, term);

    size_t len = strspn(p->at, LETTERS DIGITS ".:#[]");
    if (len == 0)
        return expect(p, "the name of an attribute");
    return take_text(p, term, len) ? TRK_OK : trk_fail_memory(p->syntax->err);
}

static unsigned parse_relation(parser *p)
{
    static const struct {
        const char *token;
        unsigned relation;
    } operators[] = {
        { "==", TRK_IF_EQUAL },
        { "!=", TRK_IF_UNEQUAL },
        { "<=", TRK_IF_LESS | TRK_IF_EQUAL },
        { ">=", TRK_IF_GREATER | TRK_IF_EQUAL },
        { "<", TRK_IF_LESS },
        { ">", TRK_IF_GREATER },
        { "~", TRK_BY_PATTERN | TRK_IF_EQUAL },
        { "!~", TRK_BY_PATTERN | TRK_IF_UNEQUAL },
    };

    for (size_t i = 0; i < TRK_COUNT(operators); i++)
        if (accept(p, operators[i].token))
            return operators[i].relation;
    return TRK_IF_PRESENT;
}

static trk_status parse_comparison(parser *p)
{
    trk_comparison c = { .next = { TRK_GOTO_FALSE, TRK_GOTO_TRUE } };

    if (p->syntax->comparisons.count == TRK_MOST_COMPARISONS)
        return fail_here(p, "the limit is %d comparisons", TRK_MOST_COMPARISONS);
    TRK_TRY(parse_term(p, &c.left));
    if ((c.relation = parse_relation(p)) != TRK_IF_PRESENT)
        TRK_TRY(parse_term(p, &c.right));
    else if (*p->at == '=' || c.left.type >= TRK_TERM_TEXT)
        return expect(p, "one of == != < <= > >= ~ !~");
    if (c.relation & TRK_BY_PATTERN && c.right.type != TRK_TERM_TEXT)
        return trk_fail_column(p->syntax, c.right.offset, "expected a pattern in quotes");
    if (c.left.type >= TRK_TERM_TEXT) {
        trk_term constant = c.left;
        if (c.right.type >= TRK_TERM_TEXT)
            return trk_fail_column(p->syntax, c.left.offset, "one side has to be a field");
        c.left = c.right;
        c.right = constant;
        if (!(c.relation & TRK_IF_LESS) != !(c.relation & TRK_IF_GREATER))
            c.relation ^= TRK_IF_LESS | TRK_IF_GREATER;
    }
    return trk_vec_push(&p->syntax->comparisons, c) ? TRK_OK : trk_fail_memory(p->syntax->err);
}

/* Gives the comparisons from `first` on new places for the two ends of the evaluation. */
static void redirect(const parser *p, size_t first, size_t if_false, size_t if_true)
{
    for (size_t i = first; i < p->syntax->comparisons.count; i++) {
        uint16_t *next = p->syntax->comparisons.items[i].next;
        for (int result = 0; result < 2; result++)
            if (next[result] >= TRK_GOTO_FALSE)
                next[result] = (uint16_t)(next[result] == TRK_GOTO_TRUE ? if_true : if_false);
    }
}

static trk_status parse_any(parser *p);

static trk_status parse_factor(parser *p)
{
    size_t first = p->syntax->comparisons.count;
    bool negated = false;

    while (accept(p, "!"))
        negated = !negated;
    if (*p->at != '(') {
        TRK_TRY(parse_comparison(p));
    } else {
        if (++p->depth > TRK_MOST_NESTING)
            return fail_here(p, "the limit is %d levels of parentheses", TRK_MOST_NESTING);
        p->at++;
        TRK_TRY(parse_any(p));
        if (!accept(p, ")"))
            return expect(p, "&&, || or )");
        p->depth--;
    }
    if (negated)
        redirect(p, first, TRK_GOTO_TRUE, TRK_GOTO_FALSE);
    return TRK_OK;
}

static trk_status parse_all(parser *p)
{
    for (;;) {
        size_t first = p->syntax->comparisons.count;
        TRK_TRY(parse_factor(p));
        if (!accept(p, "&&"))
            return TRK_OK;
        redirect(p, first, TRK_GOTO_FALSE, p->syntax->comparisons.count);
    }
}

static trk_status parse_any(parser *p)
{
    for (;;) {
        size_t first = p->syntax->comparisons.count;
        TRK_TRY(parse_all(p));
        if (!accept(p, "||"))
            return TRK_OK;
        redirect(p, first, p->syntax->comparisons.count, TRK_GOTO_TRUE);
    }
}

trk_status trk_parse_expression(trk_syntax *syntax)
{
    parser p = { syntax, syntax->text, 0 };

    TRK_TRY(parse_any(&p));
    return *p.at ? expect(&p, "&&, || or the end") : TRK_OK;
}
