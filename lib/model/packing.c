#include "lib/model/packing.h"

#include "lib/model/placeholder.h"

static void add_strings(trk_buf *out, const trk_intern *strings)
{
    trk_add_num(out, strings->keys.count);
    for (size_t i = 0; i < strings->keys.count; i++)
        trk_buf_add(out, strings->keys.items[i].bytes, strings->keys.items[i].len + 1);
}

/* Most words of a definition are a little above those of the one before, and most members above
 * the member before. */
static uint64_t predicted(const trk_def *previous, const uint64_t *words, size_t at)
{
    if (at >= TRK_MAX_FIELDS)
        return words[at - 1];
    return previous && at < previous->count ? previous->words[at] : 0;
}

static void add_definition(trk_buf *out, trk_def def, const trk_def *previous)
{
    trk_add_num(out, (uint64_t)def.kind << 1 | def.placeholder);
    if (def.kind == TRK_DEF_LOCATION)
        trk_add_num(out, def.id - (previous ? previous->id : 0));
    trk_add_num(out, def.count);
    TRK_EACH_FIELD(walk, &trk_def_schema[def.kind], def.count)
        for (size_t at = walk.at; at <= trk_walk_last(walk); at++)
            if (!(walk.field->flags & TRK_DERIVED))
                trk_add_num(out, trk_zigzag(def.words[at] - predicted(previous, def.words, at)));
}

void trk_pack_definitions(trk_buf *out, const trk_defs *defs)
{
    size_t count = 0;

    trk_add_num(out, defs->clock.resolution);
    trk_add_num(out, defs->clock.start);
    trk_add_num(out, defs->clock.date);
    add_strings(out, &defs->strings);
    add_strings(out, &defs->texts);
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        count += defs->tables[table].count;
    trk_add_num(out, count);
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        const trk_def_vec *entries = &defs->tables[table];
        for (size_t i = 0; i < entries->count; i++)
            add_definition(out, entries->items[i], i ? &entries->items[i - 1] : NULL);
    }
}

static bool has_form(const trk_schema *schema, size_t count)
{
    size_t fixed = trk_schema_fixed_words(schema), repeat = trk_schema_repeat_words(schema);

    return repeat ? count >= fixed && (count - fixed) % repeat == 0 : count == fixed;
}

/* late is NULL for a definition, which has no late references. */
static bool accept_reference(const trk_defs *defs, const trk_map *late, trk_table table,
                             uint64_t *ref)
{
    if (table == TRK_NO_TABLE || *ref < trk_defs_count(defs, table) || *ref == TRK_NONE)
        return true;

    const uint64_t *own =
        late && trk_is_late(*ref) ? trk_map_find(late, trk_late_key(table, *ref)) : NULL;
    if (own)
        *ref = *own;
    return own != NULL;
}

static bool accept_fields(const trk_defs *defs, const trk_map *late, const trk_schema *schema,
                          uint64_t *words, size_t count)
{
    TRK_EACH_FIELD(walk, schema, count) {
        unsigned type = walk.field->type;
        bool is_byte = type == TRK_F_ENUM || trk_field_words(walk.field) == 2;
        if ((is_byte && words[walk.at] > UINT8_MAX) ||
            (type == TRK_F_FLAGS && words[walk.at] > UINT32_MAX) ||
            (type == TRK_F_TEXT && words[walk.at] >= defs->texts.keys.count) ||
            !accept_reference(defs, late, trk_walk_table(schema, walk, words),
                              &words[trk_walk_last(walk)]))
            return false;
    }
    return true;
}

static uint64_t get_up_to(trk_cursor *c, uint64_t most)
{
    uint64_t value = trk_get_num(c);

    c->failed |= value > most;
    return c->failed ? 0 : value;
}

static void get_strings(trk_cursor *c, trk_defs *defs, uint32_t (*add)(trk_defs *, const char *))
{
    for (uint64_t i = 0, count = get_up_to(c, trk_cursor_left(c));
         i < count && !c->failed && !defs->failed; i++)
        c->failed |= add(defs, trk_get_string(c)) != i;
}

static void get_definition(trk_cursor *c, trk_defs *defs, trk_u64_vec *words)
{
    uint64_t tag = get_up_to(c, 2 * TRK_DEF_COUNT - 1);
    trk_def_kind kind = (trk_def_kind)(tag >> 1);
    const trk_schema *schema = &trk_def_schema[kind];
    trk_def_vec *table = &defs->tables[schema->table];
    const trk_def *previous = table->count ? &table->items[table->count - 1] : NULL;
    uint64_t id = table->count;

    if (kind == TRK_DEF_LOCATION) {
        id = trk_get_num(c) + (previous ? previous->id : 0);
        c->failed |= previous && id <= previous->id;
    }

    size_t count = (size_t)get_up_to(c, trk_cursor_left(c) + TRK_MAX_FIELDS);
    c->failed |= !has_form(schema, count);
    defs->failed |= !trk_vec_reserve(words, count + 1) || !words->items;
    if (c->failed || defs->failed)
        return;
    TRK_EACH_FIELD(walk, schema, count)
        for (size_t at = walk.at; at <= trk_walk_last(walk); at++)
            words->items[at] =
                walk.field->flags & TRK_DERIVED
                    ? UINT64_MAX
                    : trk_unzigzag(trk_get_num(c)) + predicted(previous, words->items, at);
    if (trk_defs_add(defs, kind, id, words->items, count) != TRK_NONE)
        table->items[table->count - 1].placeholder = tag & 1;
}

void trk_unpack_definitions(trk_cursor *c, trk_defs *defs)
{
    trk_u64_vec words = { 0 };

    defs->clock.resolution = get_up_to(c, TRK_MAX_RESOLUTION);
    defs->clock.start = trk_get_num(c);
    defs->clock.date = trk_get_num(c);
    defs->clock.settled = true;
    c->failed |= defs->clock.resolution == 0;
    get_strings(c, defs, trk_defs_add_string);
    get_strings(c, defs, trk_defs_add_text);
    for (uint64_t left = get_up_to(c, trk_cursor_left(c)); left && !c->failed && !defs->failed;
         left--)
        get_definition(c, defs, &words);
    free(words.items);

    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        for (size_t i = 0; i < defs->tables[table].count && !c->failed; i++) {
            trk_def *def = &defs->tables[table].items[i];
            c->failed =
                !accept_fields(defs, NULL, &trk_def_schema[def->kind], def->words, def->count);
        }
    }
}

bool trk_accept_event(const trk_defs *defs, const trk_map *late, trk_event_kind kind,
                      uint64_t *words)
{
    size_t field_words = (uint32_t)words[0];

    if (!has_form(&trk_event_schema[kind], field_words) ||
        !accept_fields(defs, late, &trk_event_schema[kind], words + 1, field_words))
        return false;
    for (size_t at = 1 + field_words; at < trk_wide_words(words[0]); at += TRK_ATTR_WORDS) {
        uint64_t *attribute = words + at;
        if (attribute[TRK_ATTR_TYPE] > UINT8_MAX ||
            !accept_reference(defs, late, TRK_ATTRIBUTES, &attribute[TRK_ATTR_REF]) ||
            !accept_reference(defs, late, trk_type_table(attribute[TRK_ATTR_TYPE]),
                              &attribute[TRK_ATTR_VALUE]))
            return false;
    }
    return true;
}
