/* A definition may name a later one, so the lines of the header are kept and read twice: first for
 * the clock and the names, then for the rest. */
#include "formats/text/reader.h"

#include <inttypes.h>

#include "lib/base/number.h"

/* How many locations a few bytes of ranges may add. */
enum { MOST_UNDEFINED_LOCATIONS = 1 << 20 };

typedef struct {
    trk_substr text; /* what follows the first word */
    uint64_t number;
    unsigned kind;
    uint64_t id; /* of a definition, once it is declared */
} header_line;

typedef struct {
    trk_text_parser *parser;
    trk_source *source;
    trk_text_header *header;
    TRK_VEC(header_line) lines;
    trk_arena texts;
    bool seen[TRK_LINE_UNKNOWN];
} header_reader;

trk_status trk_text_locate(const trk_source *source, uint64_t line, trk_error *err)
{
    trk_error cause = *err;

    return trk_fail_line(err, cause.code, source->file.name, line, "%s", cause.message);
}

trk_status trk_text_fail_cut(const trk_source *source, trk_error *err)
{
    return trk_fail_at(err, TRK_E_TRUNCATED, source->file.name, source->base + source->len,
                       "the text ends without '#eof', so it was cut short; to read a part, take "
                       "whole lines and drop the line '#tracekit " TRK_TEXT_VERSION "'");
}

static trk_status collect_lines(header_reader *h, trk_error *err)
{
    trk_text_header *header = h->header;

    for (trk_substr line, word;; header->size += line.len, header->lines++) {
        TRK_TRY(trk_source_line(h->source, &line.at, &line.len, err));

        trk_substr rest = trk_text_trim(line);
        if (memchr(rest.at, '\r', rest.len))
            return trk_fail_line(err, TRK_E_CORRUPT, h->source->file.name, header->lines + 1,
                                 "a carriage return ends no line by itself; use line feeds");

        unsigned kind = trk_text_classify(&rest, &word);
        if (kind == TRK_LINE_EVENT || kind == TRK_LINE_EOF)
            return trk_source_seek(h->source, header->size, err);
        header->has_signature |= kind == TRK_LINE_SIGNATURE;
        if (header->has_signature && (line.len == 0 || line.at[line.len - 1] != '\n'))
            return trk_text_fail_cut(h->source, err);
        if (line.len == 0)
            return TRK_OK;
        if (kind == TRK_LINE_UNKNOWN)
            return trk_fail_line(err, TRK_E_CORRUPT, h->source->file.name, header->lines + 1,
                                 "'%.*s' is no kind of definition; a comment starts with '# '",
                                 TRK_SUBSTR_ARGS(word));
        if (kind == TRK_LINE_COMMENT)
            continue;

        char *copy = trk_arena_alloc(&h->texts, rest.len + 1);
        header_line entry = { { copy, rest.len }, header->lines + 1, kind, TRK_NO_ID };
        if (!copy || !trk_vec_push(&h->lines, entry))
            return trk_fail_memory(err);
        memcpy(copy, rest.at, rest.len);
    }
}

/* Leaves *value as it is if the field is omitted. */
static trk_status take_number(trk_text_fields *fields, const char *key, uint64_t least,
                              uint64_t most, uint64_t *value, trk_error *err)
{
    trk_substr text = trk_text_take(fields, key);

    if (!text.at || (trk_substr_number(text, value) && *value >= least && *value <= most))
        return TRK_OK;
    return trk_fail(err, TRK_E_CORRUPT,
                    "%s: '%.*s' is not a whole number from %" PRIu64 " to %" PRIu64, key,
                    TRK_SUBSTR_ARGS(text), least, most);
}

/* An omitted field is `no`. */
static trk_status take_switch(trk_text_fields *fields, const char *key, const char *no,
                              const char *yes, bool *value, trk_error *err)
{
    trk_substr text = trk_text_take(fields, key);

    *value = trk_substr_is(text, yes);
    if (!text.at || *value || trk_substr_is(text, no))
        return TRK_OK;
    return trk_fail(err, TRK_E_CORRUPT, "%s: '%.*s' is neither %s nor %s", key,
                    TRK_SUBSTR_ARGS(text), no, yes);
}

static trk_status check_all_taken(const trk_text_fields *fields, const char *keys, trk_error *err)
{
    if (fields->count == 0)
        return TRK_OK;

    const trk_text_field *extra = &fields->items[0];
    return trk_fail(err, TRK_E_CORRUPT,
                    "'%.*s' is unknown or repeated; this line has the fields %s",
                    TRK_SUBSTR_ARGS(extra->key.at ? extra->key : extra->value), keys);
}

static trk_status read_clock(header_reader *h, trk_error *err)
{
    trk_text_fields *fields = &h->parser->fields;
    trk_clock *clock = &h->parser->catalog.defs->clock;

    TRK_TRY(take_number(fields, "resolution", 1, TRK_MAX_RESOLUTION, &clock->resolution, err));
    TRK_TRY(take_number(fields, "offset", 0, UINT64_MAX, &clock->start, err));
    TRK_TRY(take_number(fields, "date", 0, UINT64_MAX, &clock->date, err));
    return check_all_taken(fields, "resolution offset date", err);
}

static trk_status read_layout(header_reader *h, trk_error *err)
{
    trk_text_fields *fields = &h->parser->fields;

    TRK_TRY(take_switch(fields, "order", "location", "time", &h->header->ordered, err));
    TRK_TRY(take_switch(fields, "unit", "seconds", "ticks", &h->parser->clock.ticks, err));
    trk_text_take(fields, "locations");
    return check_all_taken(fields, "order unit locations", err);
}

static trk_status declare(header_reader *h, header_line *line, trk_error *err)
{
    const trk_schema *schema = &trk_def_schema[line->kind];
    trk_text_fields *fields = &h->parser->fields;
    bool location = line->kind == TRK_DEF_LOCATION;
    trk_def *def;

    TRK_TRY(take_number(fields, "id", 0, location ? TRK_NO_ID - 1 : UINT32_MAX, &line->id, err));
    if (location && line->id == TRK_NO_ID)
        return trk_fail(err, TRK_E_CORRUPT, "location needs the field 'id'");
    TRK_TRY(trk_text_declare(&h->parser->catalog, schema->table, line->id,
                             trk_text_find_name(fields, schema), &def, err));
    line->id = def->id;
    return TRK_OK;
}

static trk_status first_look(header_reader *h, header_line *line, trk_error *err)
{
    bool again = h->seen[line->kind];

    h->seen[line->kind] = true;
    if (line->kind < TRK_DEF_COUNT)
        return trk_def_schema[line->kind].table == TRK_DETAILS ? TRK_OK : declare(h, line, err);
    if (line->kind == TRK_LINE_STRING)
        return TRK_OK;
    if (again)
        return trk_fail(err, TRK_E_CORRUPT, "the header has such a line already");
    if (line->kind != TRK_LINE_SIGNATURE)
        return line->kind == TRK_LINE_CLOCK ? read_clock(h, err) : read_layout(h, err);

    trk_substr version = trk_text_word(&line->text);
    if (trk_substr_is(version, TRK_TEXT_VERSION))
        return TRK_OK;
    return trk_fail(err, TRK_E_UNSUPPORTED,
                    "the text has the version '%.*s'; this tracekit reads version %s",
                    TRK_SUBSTR_ARGS(version), TRK_TEXT_VERSION);
}

static trk_status add_locations(trk_text_catalog *c, trk_substr list, trk_error *err)
{
    uint64_t most = (uint64_t)trk_defs_count(c->defs, TRK_LOCATIONS) + MOST_UNDEFINED_LOCATIONS;
    uint64_t listed = 0, ref;

    for (const char *at = list.at; list.len && at < trk_substr_end(list); at++) {
        uint64_t first = 0, last;
        bool valid = trk_parse_u64(&at, &first);
        last = first;
        if (valid && *at == '-')
            at++, valid = trk_parse_u64(&at, &last);
        if (!valid || last < first || last == TRK_NO_ID ||
            (at < trk_substr_end(list) && *at != ','))
            return trk_fail(err, TRK_E_CORRUPT, "locations: '%.*s' is not a list such as 0-3,8",
                            TRK_SUBSTR_ARGS(list));
        if (last - first >= most - listed)
            return trk_fail(err, TRK_E_UNSUPPORTED, "locations: more than %d have no definition",
                            MOST_UNDEFINED_LOCATIONS);
        for (uint64_t id = first; id <= last; id++, listed++)
            TRK_TRY(trk_text_resolve_location(c, id, &ref, err));
    }
    return TRK_OK;
}

static trk_status define(trk_text_parser *p, const header_line *line, trk_error *err)
{
    const trk_schema *schema = &trk_def_schema[line->kind];
    bool placeholder;

    if (schema->table == TRK_DETAILS) {
        TRK_TRY(trk_text_parse_record(p, schema, err));
        trk_defs_add(p->catalog.defs, line->kind, 0, p->words.items, p->words.count);
        return TRK_OK;
    }
    trk_text_take(&p->fields, "id");
    TRK_TRY(take_switch(&p->fields, "placeholder", "false", "true", &placeholder, err));
    TRK_TRY(trk_text_parse_record(p, schema, err));

    trk_def *def = trk_built(&p->catalog.build, schema->table, line->id);
    def->kind = (uint8_t)line->kind;
    def->placeholder = placeholder;
    if (p->words.count > def->count)
        def->words = trk_arena_alloc(&p->catalog.defs->arena, p->words.count * sizeof *def->words);
    if (!def->words)
        return trk_fail_memory(err);
    memcpy(def->words, p->words.items, p->words.count * sizeof *def->words);
    def->count = (uint32_t)p->words.count;
    return line->kind == TRK_DEF_METRIC_CLASS ? trk_text_name_class(p, def, err) : TRK_OK;
}

static trk_status second_look(header_reader *h, header_line *line, trk_error *err)
{
    static const trk_schema string = { .name = "string",
                                       .fields = { { "value", TRK_F_REF, TRK_STRINGS, 0 } } };
    trk_text_parser *p = h->parser;

    if (line->kind == TRK_LINE_STRING)
        return trk_text_parse_record(p, &string, err);
    if (line->kind == TRK_LINE_EVENTS)
        return add_locations(&p->catalog, trk_text_take(&p->fields, "locations"), err);
    return line->kind < TRK_DEF_COUNT ? define(p, line, err) : TRK_OK;
}

static trk_status look_at_lines(header_reader *h,
                                trk_status (*look)(header_reader *, header_line *, trk_error *),
                                trk_error *err)
{
    for (size_t i = 0; i < h->lines.count; i++) {
        header_line *line = &h->lines.items[i];
        trk_substr fields = line->kind == TRK_LINE_SIGNATURE ? trk_substr_of("") : line->text;
        if (trk_text_split(&h->parser->fields, fields, err) != TRK_OK ||
            look(h, line, err) != TRK_OK)
            return trk_text_locate(h->source, line->number, err);
    }
    return TRK_OK;
}

static trk_status read_lines(header_reader *h, trk_error *err)
{
    trk_text_parser *p = h->parser;
    const trk_clock *clock = &p->catalog.defs->clock;

    TRK_TRY(collect_lines(h, err));
    TRK_TRY(look_at_lines(h, first_look, err));
    h->header->complete =
        h->header->has_signature && h->seen[TRK_LINE_CLOCK] && h->seen[TRK_LINE_EVENTS];
    p->catalog.inventing = !h->header->complete;
    p->clock.origin = clock->start == UINT64_MAX ? 0 : clock->start;
    p->clock.resolution = clock->resolution;
    p->clock.decimals = trk_seconds_decimals(clock->resolution);
    TRK_TRY(look_at_lines(h, second_look, err));
    /* A marker is in ticks by now. */
    p->clock.adapts = !h->seen[TRK_LINE_CLOCK] && !h->seen[TRK_DEF_MARKER];
    return TRK_OK;
}

trk_status trk_text_read_header(trk_text_parser *p, trk_source *source, trk_text_header *header,
                                trk_error *err)
{
    header_reader h = { .parser = p, .source = source, .header = header };
    trk_status st = read_lines(&h, err);

    free(h.lines.items);
    trk_arena_free(&h.texts);
    return st;
}
