#include "lib/filter/expression/lookup.h"

#include "lib/base/number.h"

static const char *const own_names[TRK_FROM_FIELD] = {
    "kind", "time", "seconds", "location", "rank", "thread", "duration", "depth",
};

_Static_assert(TRK_TABLE_COUNT <= 32 && TRK_ENUM_COUNT <= 64, "for trk_operand_type");

/* The search for the name that is most like a wrong one. */
typedef struct {
    const char *wrong, *best;
    size_t distance;
} nearest;

/* Levenshtein's distance, of the first bytes and in any letter case. */
static void consider(nearest *n, const char *name)
{
    enum { LONGEST = 63 };
    size_t row[LONGEST + 1], len = strnlen(n->wrong, LONGEST);

    for (size_t k = 0; k <= len; k++)
        row[k] = k;
    for (size_t i = 0; name[i] && i < LONGEST; i++) {
        size_t diagonal = row[0]++;
        for (size_t k = 1; k <= len; k++) {
            size_t replaced = diagonal + ((name[i] | 0x20) != (n->wrong[k - 1] | 0x20));
            diagonal = row[k];
            row[k] = TRK_MIN(replaced, TRK_MIN(row[k], row[k - 1]) + 1);
        }
    }
    if (!n->best || row[len] < n->distance)
        *n = (nearest){ n->wrong, name, row[len] };
}

static void consider_table(nearest *n, const trk_defs *defs, trk_table table)
{
    for (uint32_t ref = 0; ref < trk_defs_count(defs, table); ref++)
        if (*trk_name_or_empty(defs, table, ref))
            consider(n, trk_name_or_empty(defs, table, ref));
}

static void add_table(trk_operand_type *type, trk_table table)
{
    type->tables |= 1u << table;
    type->text = type->any_text = true;
    type->number |= table != TRK_STRINGS;
}

static void add_any_value(trk_operand_type *type)
{
    for (trk_table table = 0; table < TRK_DETAILS; table++)
        add_table(type, table);
}

static void add_field(trk_operand_type *type, const trk_field *field)
{
    if (field->type == TRK_F_REF) {
        add_table(type, field->of);
    } else if (field->type == TRK_F_VALUE || field->type == TRK_F_MEMBER) {
        add_any_value(type);
    } else {
        type->number = true;
        type->point |= field->type == TRK_F_TIME;
        type->any_text |= field->type == TRK_F_FLAGS || field->type == TRK_F_TEXT;
        type->enums |= field->type == TRK_F_ENUM ? (uint64_t)1 << field->of : 0;
        type->text |= type->any_text || type->enums;
    }
}

/* The field of a schema that a step names, if any. Only one that repeats takes an index. */
static trk_walk field_named(const trk_schema *schema, trk_name_part step, nearest *n)
{
    trk_walk walk = trk_schema_field(schema, step.name);

    for (const trk_field *field = schema->fields; field->name; field++)
        if (!(field->flags & TRK_DERIVED))
            consider(n, field->name);
    if (!walk.field || walk.field->flags & TRK_DERIVED || (step.index && trk_is_fixed(walk.field)))
        return (trk_walk){ 0 };
    walk.at += step.index * trk_schema_repeat_words(schema);
    return walk;
}

/* Both ends of a message have a sender and a receiver, and a calling context has a region. */
static trk_field_place place_in(trk_event_kind kind, trk_name_part step, nearest *n)
{
    const trk_schema *schema = &trk_event_schema[kind];
    trk_walk walk = field_named(schema, step, n);

    if (walk.field || step.index)
        return (trk_field_place){ walk.field, (uint32_t)walk.at, TRK_AS_STORED };
    if (trk_has_envelope(kind) && strcmp(step.name, trk_is_send(kind) ? "sender" : "receiver") == 0)
        return (trk_field_place){ schema->fields, TRK_MSG_PEER, TRK_AS_OWN_RANK };
    if (schema->classes & TRK_CLASS_REGION && strcmp(step.name, "region") == 0)
        return (trk_field_place){ trk_event_schema[TRK_EV_ENTER].fields, TRK_UNWIND_CONTEXT,
                                  TRK_AS_CONTEXT_REGION };
    return (trk_field_place){ 0 };
}

typedef struct {
    const trk_syntax *syntax;
    const trk_defs *defs;
    const trk_term *term;
    trk_operand *operand;
    trk_operand_type *type;
    char *parts; /* a copy of the name, which the steps point into */
} lookup;

/* Makes a path of the name from this offset on. */
static trk_status split(lookup *l, size_t offset)
{
    trk_operand *operand = l->operand;
    size_t len = strlen(l->term->text), most = 1;

    for (size_t i = offset; i < len; i++)
        most += l->term->text[i] == '.';
    if (!(l->parts = trk_arena_alloc(l->syntax->arena, len + 1)) ||
        !(operand->path = trk_arena_alloc(l->syntax->arena, most * sizeof *operand->path)))
        return trk_fail_memory(l->syntax->err);
    memcpy(l->parts, l->term->text, len);
    for (char *at = l->parts + offset, *end; at <= l->parts + len; at = end + 1) {
        uint64_t index = 0;
        end = at + strcspn(at, ".");
        *end = '\0';

        char *bracket = strchr(at, '[');
        const char *digits = bracket ? bracket + 1 : "";
        if (bracket && trk_parse_u64(&digits, &index) && strcmp(digits, "]") == 0)
            *bracket = '\0';
        operand->path[operand->path_length++] =
            (trk_name_part){ at, (uint32_t)TRK_MIN(index, INT32_MAX / 2) };
    }
    return TRK_OK;
}

static trk_status fail_step(const lookup *l, trk_name_part step, const nearest *n)
{
    size_t before = (size_t)(step.name - l->parts);
    size_t offset = l->term->offset + before + (l->term->type == TRK_TERM_ATTRIBUTE);

    if (!n->best)
        return trk_fail_column(l->syntax, offset, "%.*s has no fields of its own",
                               (int)TRK_MIN(before - 1, 100), l->term->text);
    if (step.index && n->distance == 0)
        return trk_fail_column(l->syntax, offset, "'%s' does not repeat, so it takes no index",
                               n->best);
    return trk_fail_column(l->syntax, offset, "there is no field '%.100s'; the nearest is '%.100s'",
                           step.name, n->best);
}

static trk_status follow_type(const lookup *l, trk_name_part step)
{
    static const char *const implicit[] = { "id", "rank", "thread" };
    uint32_t tables = l->type->tables;
    nearest n = { .wrong = step.name };

    *l->type = (trk_operand_type){ 0 };
    for (trk_def_kind kind = 0; kind < TRK_DEF_COUNT; kind++) {
        if (!(tables >> trk_def_schema[kind].table & 1))
            continue;

        trk_walk walk = field_named(&trk_def_schema[kind], step, &n);
        if (walk.field)
            add_field(l->type, walk.field);
        for (size_t i = 0; i < (kind == TRK_DEF_LOCATION ? TRK_COUNT(implicit) : 1); i++) {
            consider(&n, implicit[i]);
            l->type->number |= !step.index && strcmp(step.name, implicit[i]) == 0;
        }
    }
    return l->type->number || l->type->text ? TRK_OK : fail_step(l, step, &n);
}

/* Sets the attributes or members that the first bytes of the name stand for. */
static bool name_entries(const lookup *l, trk_table table, size_t len)
{
    const char *text = l->term->text;
    bool any = false;

    for (uint32_t ref = 0; ref < trk_defs_count(l->defs, table); ref++) {
        const char *name = trk_name_or_empty(l->defs, table, ref);
        any |= l->operand->named[ref] = (strncmp(name, text, len) == 0 && !name[len]) ||
                                        trk_spells_id(l->defs, table, ref, text);
    }
    return any;
}

/* Its name may hold dots, so the longest that fits is meant. */
static trk_status find_attribute(lookup *l, trk_context *ctx)
{
    const char *text = l->term->text;
    nearest n = { .wrong = text };

    l->operand->origin = TRK_FROM_ATTRIBUTE;
    add_any_value(l->type);
    for (size_t len = strlen(text); len > 0; len--)
        if ((!text[len] || text[len] == '.') && name_entries(l, TRK_ATTRIBUTES, len))
            return text[len] ? split(l, len + 1) : TRK_OK;
    consider_table(&n, l->defs, TRK_ATTRIBUTES);
    trk_note(ctx, "--where: the trace has no attribute '%.100s'%s%.100s%s", text,
             n.best ? "; the nearest is '" : "", n.best ? n.best : "", n.best ? "'" : "");
    return TRK_OK;
}

static void type_of_own(trk_origin origin, trk_operand_type *type)
{
    type->number = origin != TRK_FROM_KIND;
    type->text = type->kinds = origin == TRK_FROM_KIND;
    type->point = origin == TRK_FROM_TIME;
    type->span = origin == TRK_FROM_SECONDS || origin == TRK_FROM_DURATION;
    if (origin == TRK_FROM_LOCATION)
        add_table(type, TRK_LOCATIONS);
}

static trk_status find_field(lookup *l)
{
    trk_operand *operand = l->operand;

    TRK_TRY(split(l, 0));

    trk_name_part first = *operand->path++;
    nearest n = { .wrong = first.name };
    operand->path_length--;
    for (operand->origin = 0; operand->origin < TRK_FROM_FIELD; operand->origin++) {
        consider(&n, own_names[operand->origin]);
        if (!first.index && strcmp(first.name, own_names[operand->origin]) == 0) {
            type_of_own(operand->origin, l->type);
            return TRK_OK;
        }
    }
    if (!(operand->places =
              trk_arena_alloc(l->syntax->arena, TRK_EV_COUNT * sizeof *operand->places)))
        return trk_fail_memory(l->syntax->err);
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++) {
        const trk_field *field = (operand->places[kind] = place_in(kind, first, &n)).field;
        if (field && field->type == TRK_F_RANK && operand->path_length)
            add_table(l->type, TRK_LOCATIONS);
        else if (field)
            add_field(l->type, field);
    }
    if (l->type->number || l->type->text)
        return TRK_OK;
    operand->origin = TRK_FROM_MEMBER;
    operand->path_length = 0;
    l->type->number = true;
    if (name_entries(l, TRK_METRIC_MEMBERS, strlen(l->term->text)))
        return TRK_OK;
    consider_table(&n, l->defs, TRK_METRIC_MEMBERS);
    return fail_step(l, first, &n);
}

trk_status trk_look_up_operand(const trk_syntax *syntax, trk_context *ctx, const trk_defs *defs,
                               const trk_term *term, trk_operand *operand, trk_operand_type *type)
{
    lookup l = { syntax, defs, term, operand, type, NULL };
    bool attribute = term->type == TRK_TERM_ATTRIBUTE;

    operand->named = trk_arena_alloc(
        syntax->arena, trk_defs_count(defs, attribute ? TRK_ATTRIBUTES : TRK_METRIC_MEMBERS));
    if (!operand->named)
        return trk_fail_memory(syntax->err);
    TRK_TRY(attribute ? find_attribute(&l, ctx) : find_field(&l));
    for (size_t i = 0; i < operand->path_length; i++)
        TRK_TRY(follow_type(&l, operand->path[i]));
    return TRK_OK;
}

trk_status trk_look_up_value(const trk_syntax *syntax, const trk_operand_type *type,
                             const trk_term *term)
{
    nearest n = { .wrong = term->text };

    for (trk_event_kind kind = 0; type->kinds && kind < TRK_EV_COUNT; kind++)
        if (!trk_is_leave(kind))
            consider(&n, trk_event_schema[kind].name);
    for (trk_enum set = 0; set < TRK_ENUM_COUNT; set++)
        for (unsigned value = 0; type->enums >> set & 1 && value <= UINT8_MAX; value++)
            if (trk_enum_name(set, value))
                consider(&n, trk_enum_name(set, value));
    if (type->any_text || !n.best || strcmp(n.best, term->text) == 0)
        return TRK_OK;
    if (type->kinds && strstr(term->text, "leave"))
        return trk_fail_column(syntax, term->offset, "a call has the kind of its enter");
    return trk_fail_column(syntax, term->offset,
                           "the field is never \"%.100s\"; the nearest is \"%s\"", term->text,
                           n.best);
}
