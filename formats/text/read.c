/* A text with a complete header streams. Any other is surveyed first, for its definitions. */
#include "formats/text/text.h"

#include <inttypes.h>

#include "formats/text/reader.h"
#include "lib/base/number.h"

typedef struct {
    trk_input input;
    trk_source source;
    uint64_t file_size;
    trk_text_header header;
    trk_text_parser parser;
    uint8_t recent_kinds[256]; /* by a hash of the name */

    /* The state of a pass. */
    uint64_t line;
    bool past_eof;
    uint64_t latest;       /* time so far */
    trk_u64_vec latest_of; /* by location */
} reader;

typedef struct {
    uint64_t time;
    uint32_t location; /* its position in the table */
    trk_event_kind kind;
    trk_payload payload; /* valid until the next line is read */
} text_event;

static trk_status parse_location(reader *r, trk_substr word, uint32_t *location, trk_error *err)
{
    trk_text_catalog *c = &r->parser.catalog;
    uint64_t id;

    if (!trk_substr_number(word, &id) || id == TRK_NO_ID)
        return trk_fail(err, TRK_E_CORRUPT, "expected a location id in column 2, found '%.*s'",
                        TRK_SUBSTR_ARGS(word));
    *location = trk_ids_find(&c->ids, TRK_LOCATIONS, id);
    if (TRK_LIKELY(*location != TRK_NONE))
        return TRK_OK;
    if (c->linked)
        return trk_fail(err, TRK_E_CORRUPT,
                        "the header has no location %" PRIu64 "; define it, or drop the line "
                        "'#events' to have definitions made",
                        id);
    *location = trk_defs_count(c->defs, TRK_LOCATIONS);
    return trk_text_resolve_location(c, id, &id, err);
}

static trk_status parse_kind(reader *r, trk_substr word, trk_event_kind *kind, trk_error *err)
{
    size_t hash = word.len ? word.len * 29 + (uint8_t)word.at[word.len / 2] * 7u +
                                 (uint8_t)word.at[word.len - 1]
                           : 0;
    uint8_t *recent = &r->recent_kinds[hash % TRK_COUNT(r->recent_kinds)];

    *kind =
        trk_substr_is(word, trk_event_schema[*recent].name) ? *recent : trk_text_event_kind(word);
    if (*kind == TRK_EV_COUNT)
        return trk_fail(err, TRK_E_CORRUPT,
                        "expected a kind of event in column 3, such as enter, leave or mpi_send, "
                        "found '%.*s'; tracekit-text(5) lists them",
                        TRK_SUBSTR_ARGS(word));
    *recent = (uint8_t)*kind;
    return TRK_OK;
}

/* Reads the usual line in one sweep: a call as the writer spells it, of a region and on a location
 * that have been met before. The source's padding makes it safe to look past a short line. */
static bool scan_call(reader *r, trk_substr line, text_event *ev)
{
    static const char enter[] = TRK_TEXT_ENTER, leave[] = TRK_TEXT_LEAVE;
    const size_t skip = sizeof enter - 1;
    trk_text_parser *p = &r->parser;
    const char *at = trk_text_scan_time(&p->clock, line.at, &ev->time);
    const char *feed = trk_substr_end(line) - 1;
    uint64_t id;

    if (!at || *at++ != '\t' || *feed != '\n' || !trk_parse_u64(&at, &id))
        return false;
    ev->kind = at[1] == 'e' ? TRK_EV_ENTER : TRK_EV_LEAVE;
    if (memcmp(at, ev->kind == TRK_EV_ENTER ? enter : leave, skip) != 0)
        return false;

    const uint64_t *region =
        trk_text_recall(&p->catalog, TRK_REGIONS, trk_substr_between(at + skip, feed));
    ev->location = trk_ids_find(&p->catalog.ids, TRK_LOCATIONS, id);
    ev->payload = (trk_payload){ region, 1, NULL, 0 };
    return region && ev->location != TRK_NONE;
}

static trk_status parse_event(reader *r, trk_substr time, trk_substr rest, text_event *ev,
                              trk_error *err)
{
    trk_text_parser *p = &r->parser;

    TRK_TRY(trk_text_parse_time(&p->clock, time, &ev->time, err));
    TRK_TRY(parse_location(r, trk_text_word(&rest), &ev->location, err));
    TRK_TRY(parse_kind(r, trk_text_word(&rest), &ev->kind, err));
    TRK_TRY(trk_text_split(&p->fields, rest, err));
    TRK_TRY(trk_text_parse_record(p, &trk_event_schema[ev->kind], err));
    ev->payload = (trk_payload){ p->words.items, p->words.count, p->attributes.items,
                                 p->attributes.count / TRK_ATTR_WORDS };
    return TRK_OK;
}

/* Reads one line, and sets *found if it is an event. Returns TRK_END at the end of the text. */
static trk_status read_line(reader *r, text_event *ev, bool *found, trk_error *err)
{
    trk_substr line, word;
    trk_status st = trk_source_line(&r->source, &line.at, &line.len, err);
    bool needs_eof = r->header.has_signature && !r->past_eof;

    if (st != TRK_OK)
        return st == TRK_END && needs_eof ? trk_text_fail_cut(&r->source, err) : st;
    r->line++;
    *found = !r->past_eof && scan_call(r, line, ev);
    if (*found)
        return TRK_OK;

    trk_substr rest = trk_text_trim(line);
    unsigned kind = trk_text_classify(&rest, &word);
    if (kind == TRK_LINE_EOF || kind == TRK_LINE_COMMENT) {
        r->past_eof |= kind == TRK_LINE_EOF && needs_eof;
        return TRK_OK;
    }
    if (needs_eof && line.at[line.len - 1] != '\n')
        return trk_text_fail_cut(&r->source, err);
    if (r->past_eof)
        st = trk_fail(err, TRK_E_CORRUPT, "the text goes on after '#eof'");
    else if (kind != TRK_LINE_EVENT)
        st = trk_fail(err, TRK_E_CORRUPT, "'%.*s' belongs before the first event",
                      TRK_SUBSTR_ARGS(word));
    else
        st = parse_event(r, word, rest, ev, err);
    *found = st == TRK_OK;
    return *found ? TRK_OK : trk_text_locate(&r->source, r->line, err);
}

static trk_status begin_pass(reader *r, trk_error *err)
{
    r->line = r->header.lines;
    r->past_eof = false;
    r->latest = r->latest_of.count = 0;
    return trk_source_seek(&r->source, r->header.size, err);
}

/* Sets *late if a merge would have put this event before an earlier line. Where a location's own
 * time falls, its events count as being at the latest time that it has reached. */
static trk_status track_order(reader *r, const text_event *ev, bool *late, trk_error *err)
{
    while (TRK_UNLIKELY(r->latest_of.count <= ev->location))
        if (!trk_vec_push(&r->latest_of, 0))
            return trk_fail_memory(err);

    uint64_t *own = &r->latest_of.items[ev->location];
    *own = TRK_MAX(*own, ev->time);
    *late |= *own < r->latest;
    r->latest = TRK_MAX(r->latest, *own);
    return TRK_OK;
}

static trk_status text_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    reader *r = stream->self;
    bool found, late = false;
    text_event ev;

    while (!trk_batch_full(batch) && !(batch->count && trk_source_line_pending(&r->source))) {
        uint64_t line = r->line;
        trk_status st = read_line(r, &ev, &found, err);
        if (st != TRK_OK) {
            stream->ended = r->line == line; /* there is no next line to resume at */
            return st;
        }
        if (!found)
            continue;
        if (r->input.order_matters && !r->input.unordered)
            TRK_TRY(track_order(r, &ev, &late, err));
        if (late)
            return trk_fail_line(err, TRK_E_CORRUPT, r->source.file.name, r->line,
                                 "this event is earlier than one above it; drop 'order=time' from "
                                 "the line '#events' to have the locations merged");
        trk_batch_add(batch, ev.time, ev.location, ev.kind, ev.payload);
    }
    return TRK_OK;
}

static trk_status text_open(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                            trk_error *err)
{
    (void)index;
    (void)memory;
    TRK_TRY(begin_pass((reader *)input, err));
    *out = NULL;
    return trk_stream_wrap(out, text_fill, input, err);
}

static void text_release(trk_input *input)
{
    reader *r = (reader *)input;

    trk_text_catalog_free(&r->parser.catalog);
    trk_vec_free(&r->parser.fields);
    trk_buf_free(&r->parser.fields.unquoted);
    trk_vec_free(&r->parser.words);
    trk_vec_free(&r->parser.attributes);
    trk_buf_free(&r->parser.scratch);
    trk_source_close(&r->source);
    free(r->latest_of.items);
}

static uint64_t text_size(const trk_input *input, uint32_t index)
{
    (void)index;
    return ((const reader *)input)->file_size;
}

static const trk_input_ops text_ops = { text_open, text_release, text_size };

/* Returns TRK_OK if the lines have to be read again, because the clock or the type of a definition
 * has changed, and otherwise TRK_END. One pass takes the changes of any number of types. */
static trk_status survey_pass(reader *r, trk_text_survey *survey, trk_error *err)
{
    trk_text_parser *p = &r->parser;
    trk_status st = begin_pass(r, err);
    text_event ev;
    bool found;

    p->retyped = p->clock.changed = r->input.unordered = false;
    while (st == TRK_OK && !p->clock.changed) {
        uint64_t line = r->line;
        st = read_line(r, &ev, &found, err);
        if (st == TRK_ERROR && trk_is_damage(err)) {
            /* The pass over the events comes to the same damage, and reports it. */
            r->input.ctx->salvage_helps = r->latest_of.count > 0;
            if (r->input.ctx->salvage)
                st = r->line > line && err->code == TRK_E_CORRUPT ? TRK_OK : TRK_END;
            continue;
        }
        if (st != TRK_OK || !found)
            continue;
        TRK_TRY(track_order(r, &ev, &r->input.unordered, err));
        if (!trk_is_call(ev.kind))
            st =
                trk_text_observe(survey, &p->catalog, ev.location, ev.kind, ev.payload.fields, err);
    }
    return st == TRK_END && p->retyped ? TRK_OK : st;
}

static trk_status survey_events(reader *r, trk_error *err)
{
    trk_text_survey survey = { 0 };
    trk_status st = trk_source_retain(&r->source, err);

    while (st == TRK_OK)
        st = survey_pass(r, &survey, err);
    if (st == TRK_END && trk_defs_count(r->input.defs, TRK_LOCATIONS) == 0)
        st = trk_fail_at(err, TRK_E_TRUNCATED, r->source.file.name, trk_source_offset(&r->source),
                         "the text ends without an event");
    if (st == TRK_END)
        st = trk_text_invent(&survey, &r->parser.catalog, err);
    free(survey.comms.items);
    free(survey.locations.items);
    trk_map_free(&survey.users);
    r->parser.clock.adapts = false;
    return st;
}

static void set_clock(reader *r)
{
    const trk_text_clock *spelled = &r->parser.clock;
    trk_clock *clock = &r->input.defs->clock;

    clock->resolution = spelled->resolution;
    /* Seconds count from the start. Ticks without an offset leave it to the first event. */
    if (!spelled->ticks)
        clock->start = spelled->origin;
    clock->settled = r->header.complete && clock->start != UINT64_MAX;
}

trk_status trk_text_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                         trk_error *err)
{
    reader *r = trk_input_new_reader(sizeof *r, &text_ops, ctx, out);

    if (!r)
        return trk_fail_memory(err);
    r->file_size = strcmp(path, "-") == 0 ? 0 : trk_file_size(path);
    r->source = *source;
    *source = (trk_source){ 0 };
    r->parser.catalog = (trk_text_catalog){
        .ctx = ctx, .defs = r->input.defs, .build = { r->input.defs, .ids = &r->parser.catalog.ids }
    };

    TRK_TRY(trk_text_read_header(&r->parser, &r->source, &r->header, err));
    r->input.unordered = !r->header.ordered;
    r->input.resumes = true;
    if (!r->header.complete)
        TRK_TRY(survey_events(r, err));
    r->input.once = !r->source.file.seekable;
    set_clock(r);
    TRK_TRY(trk_text_link(&r->parser.catalog, err));
    return trk_input_set_one_stream(&r->input, err);
}
