#include "lib/filter/expression/expression.h"

#include <fnmatch.h>
#include <math.h>

#include "lib/calls/stack.h"
#include "lib/filter/expression/lookup.h"
#include "lib/model/plain.h"
#include "lib/model/spelling.h"

/* A number as the user typed it. Whole numbers compare with it exactly, which needs no double. */
typedef struct {
    trk_i128 floor __attribute__((packed, aligned(8))); /* as an arena aligns */
    bool has_fraction;
    double real;
} constant;

typedef struct trk_test {
    trk_operand sides[2];
    unsigned side_count; /* 1 if the right side is a constant or absent */
    const char *text;    /* the constant, or NULL for a number */
    constant number;
    unsigned relation;
    uint16_t next[2];
    /* The results for all kinds, or for all definitions of the table that the name starts in. */
    bool *known;
    uint32_t known_count;
    trk_table known_table;
} test;

#define ORDER(a, b) ((a) < (b) ? TRK_IF_LESS : (a) > (b) ? TRK_IF_GREATER : TRK_IF_EQUAL)

static unsigned order_of_reals(double a, double b)
{
    return isnan(a) || isnan(b) ? TRK_IF_UNORDERED : ORDER(a, b);
}

/* Where a definition stands for a number, that is its id. */
static trk_datum as_number(const trk_defs *defs, trk_datum d)
{
    if (d.type == TRK_IS_REFERENCE && d.table != TRK_STRINGS)
        return (trk_datum){ TRK_IS_WHOLE, .whole = trk_shown_id(defs, d.table, (uint64_t)d.whole) };
    if (d.type == TRK_IS_NAMED)
        d.type = TRK_IS_WHOLE;
    return d.type == TRK_IS_WHOLE || d.type == TRK_IS_REAL ? d
                                                           : (trk_datum){ .type = TRK_IS_MISSING };
}

typedef struct {
    trk_name_room name;
    trk_buf spelled;
} text_room;

/* NULL for a value that has no text. */
static const char *as_text(const trk_defs *defs, trk_datum d, text_room *room)
{
    const char *name;

    switch (d.type) {
    case TRK_IS_TEXT:
        return d.text;
    case TRK_IS_KIND:
        return trk_event_schema[(size_t)d.whole].name;
    case TRK_IS_NAMED:
        if (d.field->type == TRK_F_ENUM && (name = trk_enum_name(d.field->of, (uint64_t)d.whole)))
            return name;
        trk_spell_scalar(&room->spelled, d.field, (uint64_t)d.whole);
        return trk_buf_string(&room->spelled);
    case TRK_IS_REFERENCE:
        if (d.table == TRK_CALLING_CONTEXTS)
            d = trk_reference_datum(TRK_REGIONS, trk_context_region(defs, (uint64_t)d.whole));
        return trk_plain_name(defs, d.table, (uint64_t)d.whole, &room->name);
    default:
        return NULL;
    }
}

/* This and the next two give the outcome, or 0 if the sides cannot be compared. */
static unsigned compare_number(const test *t, trk_datum d)
{
    if (d.type == TRK_IS_REAL)
        return order_of_reals(d.real, t->number.real);
    if (d.type != TRK_IS_WHOLE)
        return 0;
    return d.whole == t->number.floor && t->number.has_fraction ? TRK_IF_LESS
                                                                : ORDER(d.whole, t->number.floor);
}

static unsigned compare_text(const test *t, const trk_defs *defs, trk_datum d, bool *failed)
{
    text_room room = { 0 };
    const char *text = as_text(defs, d, &room);
    int order = text ? strcmp(text, t->text) : 0;

    if (order && d.type == TRK_IS_REFERENCE &&
        trk_spells_id(defs, d.table, (uint64_t)d.whole, t->text))
        order = 0;
    if (order && t->relation & TRK_BY_PATTERN)
        order = fnmatch(t->text, text, 0);
    *failed |= room.spelled.failed;
    trk_buf_free(&room.spelled);
    return text ? ORDER(order, 0) : 0;
}

static unsigned compare_fields(const trk_defs *defs, trk_datum a, trk_datum b, bool *failed)
{
    trk_datum x = as_number(defs, a), y = as_number(defs, b);

    if (x.type == TRK_IS_WHOLE && y.type == TRK_IS_WHOLE)
        return ORDER(x.whole, y.whole);
    if (x.type != TRK_IS_MISSING && y.type != TRK_IS_MISSING)
        return order_of_reals(x.type == TRK_IS_REAL ? x.real : (double)x.whole,
                              y.type == TRK_IS_REAL ? y.real : (double)y.whole);

    text_room rooms[2] = { 0 };
    const char *left = as_text(defs, a, &rooms[0]), *right = as_text(defs, b, &rooms[1]);
    int order = left && right ? strcmp(left, right) : 0;
    for (size_t i = 0; i < 2; i++) {
        *failed |= rooms[i].spelled.failed;
        trk_buf_free(&rooms[i].spelled);
    }
    return left && right ? ORDER(order, 0) : 0;
}

/* For a test with one side, given what the first part of its name stands for. */
static bool passes_with(const test *t, const trk_defs *defs, trk_datum start, bool *failed)
{
    trk_datum d = trk_operand_follow(&t->sides[0], defs, start);

    if (t->relation == TRK_IF_PRESENT)
        return d.type != TRK_IS_MISSING;
    return t->relation &
           (t->text ? compare_text(t, defs, d, failed) : compare_number(t, as_number(defs, d)));
}

static bool passes(const test *t, const trk_defs *defs, const trk_subject *subject, bool *failed)
{
    trk_datum d = trk_operand_start(&t->sides[0], defs, subject);

    if (t->side_count == 2) {
        trk_datum other = trk_operand_start(&t->sides[1], defs, subject);
        return t->relation & compare_fields(defs, trk_operand_follow(&t->sides[0], defs, d),
                                            trk_operand_follow(&t->sides[1], defs, other), failed);
    }
    if ((d.type == TRK_IS_KIND || (d.type == TRK_IS_REFERENCE && d.table == t->known_table)) &&
        d.whole < t->known_count)
        return t->known[(size_t)d.whole];
    /* The most common test, such as "bytes > 1M", needs no step of passes_with but the last. */
    if (d.type == TRK_IS_WHOLE && !t->text && !t->sides[0].path_length &&
        t->relation != TRK_IF_PRESENT)
        return t->relation & compare_number(t, d);
    return passes_with(t, defs, d, failed);
}

bool trk_expression_holds(const trk_expression *e, const trk_subject *subject, bool *failed)
{
    unsigned at = 0;

    while (at < TRK_GOTO_FALSE)
        at = e->tests[at].next[passes(&e->tests[at], e->defs, subject, failed)];
    return at == TRK_GOTO_TRUE;
}

bool trk_expression_names_attribute(const trk_expression *e, trk_payload event)
{
    trk_subject subject = { .payload = event };

    for (const test *t = e->tests; event.attribute_count && t < e->tests + e->count; t++)
        for (const trk_operand *side = t->sides; side < t->sides + t->side_count; side++)
            if (side->origin == TRK_FROM_ATTRIBUTE &&
                trk_operand_start(side, e->defs, &subject).type != TRK_IS_MISSING)
                return true;
    return false;
}

static bool has_operand(const trk_operand *operand, trk_event_kind kind, bool attributed)
{
    switch (operand->origin) {
    case TRK_FROM_DURATION:
    case TRK_FROM_DEPTH:
        return trk_is_enter(kind);
    case TRK_FROM_FIELD:
        return operand->places[kind].field;
    case TRK_FROM_MEMBER:
        return kind == TRK_EV_METRIC;
    case TRK_FROM_ATTRIBUTE:
        return attributed || trk_is_enter(kind);
    default:
        return true;
    }
}

/* Whether a kind only starts, tests or ends an operation that another event describes. */
static bool is_accessory(trk_event_kind kind)
{
    const trk_schema *schema = &trk_event_schema[kind];

    switch (schema->group.family) {
    case TRK_FAMILY_REQUEST:
    case TRK_FAMILY_COLLECTIVE:
        return !trk_schema_field(schema, "comm").field;
    case TRK_FAMILY_RMA_COLLECTIVE:
        return schema->group.effect == TRK_OPENS;
    case TRK_FAMILY_RMA_TRANSFER:
    case TRK_FAMILY_IO_OPERATION:
        return schema->group.effect != TRK_OPENS;
    default:
        return false;
    }
}

/* An event that only starts or ends an operation is tested only if it has all the fields. Otherwise
 * it would remove its operation for lack of a field that the other event has. */
bool trk_expression_touches(const trk_expression *e, trk_event_kind kind, bool attributed)
{
    bool any = false, all = true;

    for (const test *t = e->tests; t < e->tests + e->count; t++) {
        for (unsigned i = 0; i < t->side_count; i++) {
            bool has = has_operand(&t->sides[i], kind, attributed);
            any |= has;
            all &= has;
        }
    }
    return is_accessory(kind) ? all : any;
}

/* amount * factor + offset. What is beyond any value in a trace is cut down to 2^126. */
static constant constant_of(const trk_term *term, uint64_t factor, uint64_t offset)
{
    const trk_u128 most = (trk_u128)1 << 126;
    trk_u128 digits = term->amount.digits;
    int exponent = term->amount.exponent;
    bool has_fraction = false;

    for (; digits > most / factor; exponent++, digits /= 10)
        has_fraction |= digits % 10 != 0;
    for (digits *= factor; exponent < 0; exponent++, digits /= 10)
        has_fraction |= digits % 10 != 0;
    for (; exponent > 0; exponent--)
        digits = digits > most / 10 ? most : digits * 10;

    trk_i128 floor = term->negative ? -(trk_i128)digits - has_fraction : (trk_i128)digits;
    return (constant){ floor + offset, has_fraction, strtod(term->text, NULL) * (double)factor };
}

static trk_status take_number(const trk_syntax *syntax, const trk_comparison *c,
                              const trk_operand_type *type, const trk_clock *clock, test *t)
{
    const trk_term *term = &c->right;
    bool timed = type->point || type->span, in_seconds = term->is_time || type->span;

    if (!type->number)
        return trk_fail_column(syntax, term->offset, "%s is a text, so %.100s needs quotes",
                               c->left.text, term->text);
    if (timed ? term->unit != 1 : term->is_time)
        return trk_fail_column(syntax, term->offset, "%.100s is a %s, but %s is not", term->text,
                               timed ? "size" : "time", c->left.text);
    t->number = constant_of(term, in_seconds ? clock->resolution : term->unit,
                            in_seconds && type->point ? clock->start : 0);
    if (type->point && !in_seconds && t->number.has_fraction)
        return trk_fail_column(syntax, term->offset,
                               "%s counts in ticks; for seconds write %.100ss", c->left.text,
                               term->text);
    return TRK_OK;
}

/* Works out the result for each kind or each definition in advance, so that no pattern is matched
 * and no path is followed for an event. */
static bool tabulate(test *t, const trk_defs *defs, trk_arena *arena)
{
    const trk_operand *operand = &t->sides[0];
    bool by_kind = operand->origin == TRK_FROM_KIND, failed = false;

    t->known_table = operand->origin == TRK_FROM_LOCATION ? TRK_LOCATIONS : TRK_NO_TABLE;
    for (trk_event_kind kind = 0; operand->origin == TRK_FROM_FIELD && kind < TRK_EV_COUNT;
         kind++) {
        const trk_field *field = operand->places[kind].field;
        if (field && field->type == TRK_F_REF)
            t->known_table = field->of;
        else if (field && field->type == TRK_F_RANK && operand->path_length)
            t->known_table = TRK_LOCATIONS;
    }
    if (!by_kind && t->known_table == TRK_NO_TABLE)
        return true;
    t->known_count = by_kind ? TRK_EV_COUNT : trk_defs_count(defs, t->known_table);
    if (!(t->known = trk_arena_alloc(arena, t->known_count)))
        return false;
    for (uint32_t i = 0; i < t->known_count; i++) {
        trk_datum start = { by_kind ? TRK_IS_KIND : TRK_IS_REFERENCE, t->known_table, .whole = i };
        t->known[i] = passes_with(t, defs, start, &failed);
    }
    return !failed;
}

static trk_status compile_test(const trk_syntax *syntax, trk_context *ctx, const trk_defs *defs,
                               const trk_comparison *c, test *t)
{
    trk_operand_type type = { 0 }, other = { 0 };

    *t = (test){ .side_count = 1, .relation = c->relation, .next = { c->next[0], c->next[1] } };
    TRK_TRY(trk_look_up_operand(syntax, ctx, defs, &c->left, &t->sides[0], &type));
    if (c->right.type == TRK_TERM_NUMBER) {
        TRK_TRY(take_number(syntax, c, &type, &defs->clock, t));
    } else if (c->right.type == TRK_TERM_TEXT) {
        t->text = c->right.text;
        if (!type.text)
            return trk_fail_column(syntax, c->right.offset, "%s is a number, not a text",
                                   c->left.text);
        if (c->relation == TRK_IF_EQUAL || c->relation == TRK_IF_UNEQUAL)
            TRK_TRY(trk_look_up_value(syntax, &type, &c->right));
    } else if (c->relation != TRK_IF_PRESENT) {
        t->side_count = 2;
        if (trk_look_up_operand(syntax, ctx, defs, &c->right, &t->sides[1], &other) == TRK_OK)
            return TRK_OK;
        if (type.text && syntax->err->code == TRK_E_USAGE)
            trk_error_append(syntax->err, ", and a text needs quotes");
        return TRK_ERROR;
    }
    return tabulate(t, defs, syntax->arena) ? TRK_OK : trk_fail_memory(syntax->err);
}

static trk_status compile(trk_expression *e, trk_syntax *syntax, trk_context *ctx)
{
    TRK_TRY(trk_parse_expression(syntax));
    e->count = syntax->comparisons.count;
    if (!(e->tests = trk_arena_alloc(syntax->arena, e->count * sizeof(test))))
        return trk_fail_memory(syntax->err);
    for (size_t i = 0; i < e->count; i++) {
        test *t = &e->tests[i];
        TRK_TRY(compile_test(syntax, ctx, e->defs, &syntax->comparisons.items[i], t));
        for (unsigned k = 0; k < t->side_count; k++) {
            e->has_attributes |= t->sides[k].origin == TRK_FROM_ATTRIBUTE;
            e->needs_leaves |= e->has_attributes || t->sides[k].origin == TRK_FROM_DURATION;
        }
    }
    return TRK_OK;
}

trk_status trk_expression_compile(trk_expression *expression, const char *text, trk_context *ctx,
                                  const trk_defs *defs, trk_arena *arena, trk_error *err)
{
    trk_syntax syntax = { .text = text, .arena = arena, .err = err };

    *expression = (trk_expression){ .defs = defs };

    trk_status st = compile(expression, &syntax, ctx);
    trk_vec_free(&syntax.comparisons);
    return st;
}
