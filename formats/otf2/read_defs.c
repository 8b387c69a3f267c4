/* The global definitions and the markers. */
#include <inttypes.h>

#include "formats/otf2/reader.h"

typedef struct {
    otf2_reader *reader;
    trk_defs *defs;
    otf2_layout layouts[TRK_DEF_COUNT];
    trk_u64_vec words;
    bool has_clock, damaged;
} parser;

static void get_field(parser *p, trk_cursor *c, const trk_field *field, uint64_t *word)
{
    if (field->type == TRK_F_TEXT)
        *word = trk_defs_add_text(p->defs, trk_get_string(c));
    else
        trk_otf2_get_field(c, field, word);
}

/* Memory grows only as entries arrive, whatever the count claims. */
static void get_repeats(parser *p, trk_cursor *c, const trk_schema *schema)
{
    const trk_field *first = schema->fields;
    uint64_t count = otf2_has_long_count(schema) ? otf2_get_number(c, 4) : trk_get_u8(c);

    while (trk_is_fixed(first))
        first++;
    for (; count && !c->failed && !p->defs->failed; count--) {
        for (const trk_field *field = first; field->name; field++) {
            if (!trk_vec_reserve(&p->words, 2)) {
                p->defs->failed = true;
                return;
            }
            get_field(p, c, field, p->words.items + p->words.count);
            p->words.count += trk_field_words(field);
        }
    }
}

/* A field's number is also that of its word, because no fixed field follows a typed value. */
static void get_steps(parser *p, trk_cursor *c, const trk_schema *schema, const otf2_layout *layout)
{
    uint64_t retired = 0;
    bool may_end = false;

    p->words.count = trk_schema_fixed_words(schema);
    TRK_EACH_FIELD(walk, schema, p->words.count)
        p->words.items[walk.at] = walk.field->type == TRK_F_REF ? TRK_NO_ID : 0;

    for (const int *step = layout->steps; *step != OTF2_STEP_END; step++) {
        if (may_end && trk_cursor_left(c) == 0)
            return;
        if (*step >= 0) {
            get_field(p, c, &schema->fields[*step], &p->words.items[*step]);
        } else if (*step == OTF2_STEP_REPEATS) {
            get_repeats(p, c, schema);
        } else if (*step == OTF2_STEP_ADDED_FIELDS) {
            may_end = true;
            if (layout->upgrade)
                layout->upgrade(p->words.items, retired);
        } else {
            retired = *step == OTF2_STEP_OLD_TYPE ? trk_get_u8(c) : trk_otf2_get_id(c, TRK_STRINGS);
        }
    }
}

/* A member is a 64-bit field, in which a 32-bit reference is undefined at its own width. */
static void widen_undefined_members(const trk_schema *schema, uint64_t *words, size_t count)
{
    TRK_EACH_FIELD(walk, schema, count) {
        if (walk.field->type != TRK_F_MEMBER || words[walk.at] != UINT32_MAX)
            continue;
        trk_table table = trk_walk_table(schema, walk, words);
        if (table != TRK_NO_TABLE && table != TRK_LOCATIONS)
            words[walk.at] = TRK_NO_ID;
    }
}

static void get_definition(parser *p, trk_cursor *c, trk_def_kind kind)
{
    const trk_schema *schema = &trk_def_schema[kind];
    uint64_t id = schema->table == TRK_DETAILS ? 0 : trk_otf2_get_id(c, (trk_table)schema->table);

    get_steps(p, c, schema, &p->layouts[kind]);
    if (c->failed || p->defs->failed)
        return;
    widen_undefined_members(schema, p->words.items, p->words.count);
    trk_defs_add(p->defs, kind, id, p->words.items, p->words.count);
}

static void get_string(parser *p, trk_cursor *c)
{
    uint64_t id = trk_otf2_get_id(c, TRK_STRINGS);
    uint32_t index = trk_defs_add_string(p->defs, trk_get_string(c));

    p->defs->failed |= !trk_map_put(&p->reader->ids.index_of[TRK_STRINGS], id, index);
}

static void get_clock(parser *p, trk_cursor *c)
{
    trk_clock *clock = &p->defs->clock;
    uint64_t resolution = otf2_get_number(c, 8), offset = otf2_get_number(c, 8);
    uint64_t length = otf2_get_number(c, 8);

    p->has_clock = resolution > 0 && resolution <= TRK_MAX_RESOLUTION;
    if (p->has_clock)
        clock->resolution = resolution;
    clock->start = clock->declared_start = offset;
    clock->declared_end = offset + TRK_MIN(length, UINT64_MAX - offset);
    clock->date = trk_cursor_left(c) ? otf2_get_number(c, 8) : UINT64_MAX;
}

/* TRK_DEF_COUNT for a type that is unknown. */
static trk_def_kind kind_of(const parser *p, unsigned type, bool in_marker_file)
{
    const otf2_anchor *anchor = &p->reader->anchor;
    trk_def_kind kind = 0;

    while (kind < TRK_DEF_COUNT &&
           (p->layouts[kind].type != type || p->layouts[kind].in_marker_file != in_marker_file))
        kind++;
    /* Library 1.5 gave these types to experimental records with other fields. */
    bool experimental = anchor->major == 1 && anchor->minor == 5 && !in_marker_file &&
                        kind >= TRK_DEF_CALLING_CONTEXT;
    return experimental ? TRK_DEF_COUNT : kind;
}

/* Returns the name of the record's kind. */
static const char *get_record(parser *p, otf2_record *record, bool in_marker_file)
{
    if (!in_marker_file && record->type == OTF2_STRING) {
        get_string(p, &record->body);
        return "string";
    }
    if (!in_marker_file && record->type == OTF2_CLOCK) {
        get_clock(p, &record->body);
        return "clock";
    }

    trk_def_kind kind = kind_of(p, record->type, in_marker_file);
    if (kind == TRK_DEF_COUNT) {
        trk_lose(p->reader->input.ctx, 1, "definitions of the unknown type %u", record->type);
        return "unknown";
    }
    get_definition(p, &record->body, kind);
    return trk_def_schema[kind].name;
}

static trk_status read_records(parser *p, otf2_chunk_reader *chunks, bool in_marker_file,
                               trk_error *err)
{
    uint64_t count = 0, declared = p->reader->anchor.definitions;
    otf2_record record;
    trk_status st;

    for (; (st = trk_otf2_next_record(chunks, &record, err)) == TRK_OK; count++) {
        const char *name = get_record(p, &record, in_marker_file);
        if (p->defs->failed)
            return trk_fail_memory(err);
        if (record.body.failed)
            return trk_otf2_bad_record(chunks, &record, name, err);
    }
    if (st == TRK_END && !in_marker_file && count != declared && !p->damaged &&
        declared != UINT64_MAX) {
        trk_note(p->reader->input.ctx,
                 "%s: found %" PRIu64 " definitions; the anchor says %" PRIu64,
                 chunks->source.file.name, count, declared);
        p->damaged = true;
    }
    return st == TRK_END ? TRK_OK : st;
}

static trk_status read_file(parser *p, bool markers, trk_error *err)
{
    otf2_chunk_reader chunks = { 0 };
    bool missing = false;
    trk_status st = trk_otf2_open_chunks(
        &chunks, trk_pathf("%s.%s", p->reader->stem.text, markers ? "marker" : "def").text,
        p->reader->anchor.definition_chunk, TRK_MIB, markers ? &missing : NULL, err);

    if (st == TRK_OK && !missing)
        st = read_records(p, &chunks, markers, err);
    while (st == TRK_ERROR && trk_salvages(p->reader->input.ctx, err)) {
        p->damaged = true;
        st = err->code == TRK_E_CORRUPT ? trk_otf2_skip_damage(&chunks, err) : TRK_END;
        if (st == TRK_OK)
            st = read_records(p, &chunks, markers, err);
    }
    trk_source_close(&chunks.source);
    return st == TRK_END ? TRK_OK : st;
}

trk_status trk_otf2_read_definitions(otf2_reader *reader, trk_error *err)
{
    parser p = { .reader = reader, .defs = reader->input.defs };

    for (trk_def_kind kind = 0; kind < TRK_DEF_COUNT; kind++)
        p.layouts[kind] = trk_otf2_layout(kind);

    trk_status st = trk_vec_reserve(&p.words, TRK_MAX_FIELDS + 1) ? read_file(&p, false, err)
                                                                  : trk_fail_memory(err);
    if (st == TRK_OK)
        st = read_file(&p, true, err);
    if (st == TRK_OK && p.damaged && reader->input.ctx->salvage)
        st = trk_otf2_guess_locations(reader, err);
    if (!p.has_clock)
        trk_note(reader->input.ctx, "%s.def: no usable clock; taking a tick as a nanosecond",
                 reader->stem.text);
    free(p.words.items);
    return st;
}
