/* The global definitions and the markers. Consumers want each kind numbered from 0 in order, and
 * everything defined before its first use. */
#include "formats/otf2/writer.h"
#include "lib/model/placeholder.h"

typedef struct {
    otf2_writer *writer;
    const trk_defs *defs;
    /* The sizes of the records decide the chunk size, so they are gathered first. */
    otf2_record_list definitions, markers;
    size_t largest;
    uint32_t written[TRK_TABLE_COUNT];
    bool busy[TRK_TABLE_COUNT];
    trk_intern added;     /* strings that only the output needs, numbered after all others */
    const char *too_long; /* the kind of a record whose fields repeat more often than it can say */
} encoder;

static void end_record(encoder *e, otf2_record_list *list, size_t start)
{
    trk_otf2_end_record(&list->bytes, start);
    list->bytes.failed |= !trk_vec_push(&list->ends, list->bytes.len);
    e->largest = TRK_MAX(e->largest, list->bytes.len - start);
}

static void add_number(trk_buf *buf, uint64_t value)
{
    char bytes[OTF2_BYTES_PER_WORD];

    trk_buf_add(buf, bytes, (size_t)(otf2_put_number(bytes, value, 8) - bytes));
}

static void add_reference(const encoder *e, trk_buf *buf, trk_table table, uint64_t ref)
{
    char bytes[OTF2_BYTES_PER_WORD];

    trk_buf_add(buf, bytes, (size_t)(trk_otf2_put_reference(bytes, e->defs, table, ref) - bytes));
}

/* otf2-print builds a label from the strings of these kinds, and crashes on an undefined one. */
static bool lacks_label(const trk_def *def, trk_walk walk)
{
    unsigned table = trk_def_schema[def->kind].table;

    return (table == TRK_NODES || table == TRK_SOURCE_LOCATIONS || table == TRK_IO_FILES) &&
           walk.field->type == TRK_F_REF && walk.field->of == TRK_STRINGS &&
           def->words[walk.at] == TRK_NONE;
}

/* The id of a string that need_string has been given. */
static uint32_t string_id(const encoder *e, const char *text)
{
    uint32_t id = trk_intern_find(&e->defs->strings, text, strlen(text));

    return id != TRK_NONE ? id
                          : trk_full_count(e->defs, TRK_STRINGS) +
                                trk_intern_find(&e->added, text, strlen(text));
}

static void add_field(const encoder *e, trk_buf *buf, uint64_t ref, const trk_def *def,
                      trk_walk walk)
{
    char *at;

    if (walk.field->type == TRK_F_TEXT)
        trk_buf_terminated(buf, trk_defs_text(e->defs, def->words[walk.at]));
    else if (def->kind == TRK_DEF_LOCATION && walk.at == TRK_LOCATION_EVENTS)
        add_number(buf, trk_is_late(ref) ? 0 : e->writer->written.events[ref]);
    else if (lacks_label(def, walk))
        add_number(buf, string_id(e, ""));
    else if ((at = trk_buf_room(buf, 2 * (size_t)OTF2_BYTES_PER_WORD)))
        trk_buf_commit(
            buf, trk_otf2_put_field(at, e->defs, &trk_def_schema[def->kind], walk, def->words));
}

static void add_repeats(encoder *e, trk_buf *buf, uint64_t ref, const trk_def *def)
{
    const trk_schema *schema = &trk_def_schema[def->kind];
    size_t count = (def->count - trk_schema_fixed_words(schema)) / trk_schema_repeat_words(schema);

    if (otf2_has_long_count(schema))
        add_number(buf, count);
    else if (count <= UINT8_MAX)
        trk_buf_char(buf, (char)count);
    else
        e->too_long = schema->name;
    TRK_EACH_FIELD(walk, schema, def->count)
        if (walk.field->flags & TRK_REPEATS)
            add_field(e, buf, ref, def, walk);
}

static void add_definition(encoder *e, uint64_t ref, const trk_def *def)
{
    const trk_schema *schema = &trk_def_schema[def->kind];
    const otf2_layout layout = trk_otf2_layout(def->kind);
    otf2_record_list *list = layout.in_marker_file ? &e->markers : &e->definitions;
    trk_buf *buf = &list->bytes;
    size_t start = trk_otf2_begin_record(buf, layout.type);

    if (schema->table != TRK_DETAILS)
        add_reference(e, buf, (trk_table)schema->table, ref);
    for (const int *step = layout.steps; *step != OTF2_STEP_END; step++) {
        if (*step >= 0)
            add_field(e, buf, ref, def, (trk_walk){ &schema->fields[*step], (size_t)*step });
        else if (*step == OTF2_STEP_REPEATS)
            add_repeats(e, buf, ref, def);
        else if (*step == OTF2_STEP_OLD_TYPE)
            trk_buf_char(buf, (char)layout.retire(def->words));
        else if (*step == OTF2_STEP_OLD_STRING)
            add_reference(e, buf, TRK_STRINGS, layout.retire(def->words));
    }
    end_record(e, list, start);
}

static void add_string(encoder *e, uint32_t id, const char *text)
{
    trk_buf *buf = &e->definitions.bytes;
    size_t start = trk_otf2_begin_record(buf, OTF2_STRING);

    add_number(buf, id);
    trk_buf_terminated(buf, text);
    end_record(e, &e->definitions, start);
}

/* Defines a string after the others, unless it is among them, and returns its id. */
static uint32_t need_string(encoder *e, const char *text)
{
    size_t len = strlen(text), known = e->added.keys.count;

    if (trk_intern_find(&e->defs->strings, text, len) == TRK_NONE)
        e->definitions.bytes.failed |= trk_intern_add(&e->added, text, len) == TRK_NONE;
    if (e->added.keys.count > known)
        add_string(e, string_id(e, text), text);
    return string_id(e, text);
}

/* otf2-print crashes on an inter-communicator that lacks a group, and not on a plain one. */
static void add_without_groups(encoder *e, uint64_t ref, const trk_def *inter)
{
    uint64_t words[] = { inter->words[TRK_INTER_NAME], TRK_NONE, inter->words[TRK_INTER_COMMON],
                         inter->words[TRK_INTER_FLAGS] };

    add_definition(e, ref,
                   &(trk_def){ .words = words, .count = TRK_COUNT(words), .kind = TRK_DEF_COMM });
    trk_lose(e->writer->pipeline->ctx, 1, "sides of inter-communicators that lack the other side");
}

static void add_table_until(encoder *e, trk_table table, uint32_t count);

static void add_with_dependencies(encoder *e, uint64_t ref, const trk_def *def)
{
    const trk_schema *schema = &trk_def_schema[def->kind];

    if (def->kind == TRK_DEF_TRACE || def->kind == TRK_DEF_TRACE_PROPERTY)
        return; /* they live in the anchor */
    TRK_EACH_FIELD(walk, schema, def->count) {
        trk_table target = trk_walk_table(schema, walk, def->words);
        if (lacks_label(def, walk))
            need_string(e, "");
        if (target != TRK_NO_TABLE && def->words[trk_walk_last(walk)] != TRK_NONE)
            add_table_until(e, target,
                            trk_dense_ref(e->defs, target, def->words[trk_walk_last(walk)]) + 1);
    }
    if (def->kind == TRK_DEF_INTER_COMM &&
        (def->words[TRK_INTER_GROUP_A] == TRK_NONE || def->words[TRK_INTER_GROUP_B] == TRK_NONE))
        add_without_groups(e, ref, def);
    else
        add_definition(e, ref, def);
}

/* Adds the first count entries of a table, late placeholders included. A table that is waiting
 * for one of these is not entered again, so a cycle ends as a forward reference. */
static void add_table_until(encoder *e, trk_table table, uint32_t count)
{
    if (e->busy[table])
        return;
    e->busy[table] = true;
    for (uint32_t *next = &e->written[table]; *next < count; ++*next) {
        uint64_t ref = trk_ref_of_dense(e->defs, table, *next);
        if (table == TRK_STRINGS)
            add_string(e, *next, trk_defs_string(e->defs, ref));
        else
            add_with_dependencies(e, ref, trk_defs_get(e->defs, table, ref));
    }
    e->busy[table] = false;
}

static void add_clock(encoder *e)
{
    trk_clock clock = e->writer->pipeline->input->defs->clock;
    trk_buf *buf = &e->definitions.bytes;
    size_t start = trk_otf2_begin_record(buf, OTF2_CLOCK);

    trk_clock_settle(&clock, e->writer->written.earliest);
    /* The range covers every event, even one whose time has fallen below a settled start. */
    trk_clock_move_start(&clock, TRK_MIN(clock.start, e->writer->written.earliest));
    add_number(buf, clock.resolution);
    add_number(buf, clock.start);
    add_number(buf, TRK_MAX(e->writer->written.latest, clock.start) - clock.start);
    add_number(buf, clock.date);
    end_record(e, &e->definitions, start);
}

/* Adds either the paradigms or all other details. Paradigms have to come early, since regions and
 * groups name them by number, and tools look up their definitions. */
static void add_details(encoder *e, bool paradigms)
{
    const trk_def_vec *details = &e->defs->tables[TRK_DETAILS];

    for (size_t i = 0; i < details->count; i++)
        if ((details->items[i].kind == TRK_DEF_PARADIGM) == paradigms)
            add_with_dependencies(e, i, &details->items[i]);
}

/* With `regions` unset, this adds only their strings. */
static void add_programs(encoder *e, const otf2_program_vec *programs, bool regions)
{
    for (size_t i = 0; i < programs->count; i++) {
        const char *name = programs->items[i];
        uint64_t words[] = { [TRK_REGION_ROLE] = TRK_ROLE_ARTIFICIAL,
                             [TRK_REGION_PARADIGM] = TRK_PARADIGM_MEASUREMENT_SYSTEM,
                             [TRK_REGION_FILE] = TRK_NONE,
                             [TRK_REGION_FLAGS] = 0 };
        words[TRK_REGION_NAME] = need_string(e, name);
        words[TRK_REGION_CANONICAL] = need_string(e, name + strlen(name) + 1);
        words[TRK_REGION_DESCRIPTION] = need_string(e, "");
        if (regions)
            add_definition(
                e, trk_full_count(e->defs, TRK_REGIONS) + i,
                &(trk_def){ .words = words, .count = TRK_COUNT(words), .kind = TRK_DEF_REGION });
    }
}

static void add_all(encoder *e)
{
    trk_intern keys = { 0 };
    otf2_program_vec programs = { 0 };

    e->definitions.bytes.failed |=
        !trk_otf2_missing_programs(e->defs, &e->writer->written.programs, &keys, &programs);
    add_clock(e);
    add_table_until(e, TRK_STRINGS, trk_full_count(e->defs, TRK_STRINGS));
    add_programs(e, &programs, false);
    add_details(e, true);
    for (trk_table table = TRK_STRINGS + 1; table < TRK_DETAILS; table++) {
        add_table_until(e, table, trk_full_count(e->defs, table));
        if (table == TRK_REGIONS)
            add_programs(e, &programs, true);
    }
    add_details(e, false);
    trk_vec_free(&programs);
    trk_intern_free(&keys);
}

static trk_status write_file(const otf2_writer *w, const otf2_record_list *list, const char *suffix,
                             trk_error *err)
{
    return trk_otf2_write_file(w->out, trk_pathf("%s.%s", w->stem, suffix).text,
                               w->anchor.definition_chunk, list, err);
}

static trk_status write_files(encoder *e, trk_error *err)
{
    otf2_writer *w = e->writer;

    if (e->definitions.bytes.failed || e->markers.bytes.failed)
        return trk_fail_memory(err);
    if (trk_full_count(e->defs, TRK_IO_PARADIGMS) > UINT8_MAX)
        e->too_long = "io_paradigm";
    if (e->too_long)
        return trk_fail(err, TRK_E_UNSUPPORTED,
                        "%s: a list of %s definitions is past OTF2's limit of 255 entries",
                        w->out->path, e->too_long);
    if (e->largest > otf2_chunk_capacity(OTF2_LARGEST_CHUNK))
        return trk_fail(err, TRK_E_UNSUPPORTED,
                        "%s: a definition takes %zu bytes; OTF2's limit is 16 MiB", w->out->path,
                        e->largest);

    w->anchor.definition_chunk = OTF2_LEAST_CHUNK;
    while (e->largest > otf2_chunk_capacity(w->anchor.definition_chunk))
        w->anchor.definition_chunk *= 2;
    w->anchor.definitions = e->definitions.ends.count;
    w->anchor.locations = trk_full_count(e->defs, TRK_LOCATIONS);
    TRK_TRY(write_file(w, &e->definitions, "def", err));
    return e->markers.ends.count ? write_file(w, &e->markers, "marker", err) : TRK_OK;
}

trk_status trk_otf2_write_definitions(otf2_writer *writer, trk_error *err)
{
    encoder e = { .writer = writer, .defs = writer->defs };

    add_all(&e);

    trk_status st = write_files(&e, err);
    trk_buf_free(&e.definitions.bytes);
    trk_buf_free(&e.markers.bytes);
    trk_intern_free(&e.added);
    free(e.definitions.ends.items);
    free(e.markers.ends.items);
    return st;
}
