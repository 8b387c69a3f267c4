/* Threads parse the pieces of a file side by side. A piece is cut off where an event seems to
 * start, and is parsed as if one did. If the piece before it turns out to end otherwise, the parser
 * of that piece goes on instead. So the objects are those that one parser would find. */
#include "formats/chrome/parse.h"

#if TRK_WITH_YAJL

#include "lib/base/utf8.h"

#define PIECE_SIZE (128 * TRK_KIB)
#define SPACE " \t\r\n"
enum { MOST_PIECES = 8 };

/* How often a salvage may parse the bytes of a piece again, so that it takes linear time. */
enum { MOST_REPEATS = 16 };

typedef struct {
    trk_job job;
    trk_buf bytes;
    uint64_t offset;
    uint64_t last_brace; /* the offset behind the '}' before the cut, or UINT64_MAX */
    bool offered;
    chrome_shape shape;
    chrome_parser *parser;
} piece;

typedef struct {
    trk_context *ctx;
    trk_source *source;
    chrome_handler *handler;
    void *self;
    piece pieces[MOST_PIECES];
    chrome_parser parsers[MOST_PIECES + 1], *parser;
    bool before_event; /* the last piece has ended there */
    /* For a salvage: it looks for the next event, or it has only guessed where that starts. */
    bool seeking, guessing;
    uint64_t damaged, intact;
    trk_error first_damage;
} piece_reader;

static bool is_space(char c)
{
    return c && strchr(SPACE, c);
}

/* The position behind the last byte before `at` that is no blank. */
static size_t skip_back(const char *bytes, size_t at)
{
    while (at && is_space(bytes[at - 1]))
        at--;
    return at;
}

/* Ends the piece before the brace of its last "},{". */
static size_t find_cut(piece *next, const char *bytes, size_t size)
{
    for (size_t cut = size; cut-- > size / 2;) {
        size_t comma = bytes[cut] == '{' ? skip_back(bytes, cut) : 0;
        size_t brace = comma && bytes[comma - 1] == ',' ? skip_back(bytes, comma - 1) : 0;
        if (brace && bytes[brace - 1] == '}') {
            next->last_brace = next->offset + brace;
            return cut;
        }
    }
    return size;
}

static void parse_piece(trk_job *job, bool by_owner)
{
    piece *p = (piece *)job;

    (void)by_owner;
    trk_chrome_parser_start(p->parser, p->shape);
    trk_chrome_parse(p->parser, p->bytes.data, p->bytes.len, p->offset);
}

/* Returns TRK_END at the end of the file. The bytes before an error still make a piece. */
static trk_status read_piece(piece_reader *r, piece *next, trk_error *kept)
{
    trk_source *source = r->source;

    if (kept->code == TRK_E_NONE && trk_source_need(source, PIECE_SIZE, kept) != TRK_OK &&
        !trk_is_damage(kept))
        return TRK_END;

    const char *bytes = (const char *)source->data + source->pos;
    size_t size = TRK_MIN(trk_source_left(source), PIECE_SIZE);
    if (size == 0)
        return TRK_END;
    next->offset = trk_source_offset(source);
    next->last_brace = UINT64_MAX;
    next->bytes.len = 0;
    trk_buf_add(&next->bytes, bytes, size == PIECE_SIZE ? find_cut(next, bytes, size) : size);
    source->pos += next->bytes.len;
    trk_buf_string(&next->bytes); /* ends them, for seek_event */
    if (next->bytes.failed) {
        trk_error_set(kept, TRK_E_MEMORY, "out of memory");
        return TRK_END;
    }
    next->shape = r->parser->shape;
    next->offered = next->shape.has_events;
    if (next->offered) {
        next->job.run = parse_piece;
        trk_job_offer(&next->job);
    }
    return TRK_OK;
}

static bool drops(piece_reader *r, const trk_error *err)
{
    bool goes_on = trk_notes_damage(r->ctx, err);

    r->damaged += goes_on;
    if (goes_on)
        trk_error_keep(&r->first_damage, err);
    return goes_on;
}

/* Returns TRK_END if what was guessed to be an event is none. */
static trk_status hand_over(piece_reader *r, trk_error *err)
{
    for (chrome_object object; trk_chrome_take_object(r->parser, &object);) {
        if (r->guessing && !object.members[CHROME_PH]) {
            r->parser->object.offset = r->parser->error_offset = object.offset;
            return TRK_END;
        }
        r->guessing = false;
        if (r->handler(r->self, &object, err) == TRK_OK)
            r->intact += object.kind == CHROME_EVENT;
        else if (object.kind == CHROME_DEFINITION || !drops(r, err))
            return TRK_ERROR;
    }
    return TRK_OK;
}

/* Parses on from the first brace, at that position or later, that may start an event. Returns the
 * position behind it. */
static size_t seek_event(piece_reader *r, const piece *p, size_t at)
{
    const char *bytes = p->bytes.data;

    for (; at < p->bytes.len; at++) {
        size_t before = bytes[at] == '{' ? skip_back(bytes, at) : 0;
        if (bytes[at] != '{' || (before && bytes[before - 1] == ':') ||
            bytes[at + 1 + strspn(bytes + at + 1, SPACE)] != '"')
            continue;

        chrome_shape shape = r->parser->shape;
        shape.has_events = true;
        trk_chrome_parser_start(r->parser, shape);
        r->seeking = false;
        r->guessing = true;
        /* A wrong guess shows in the first object, so the bytes go in by small parts. */
        for (size_t from = at, size = 64; from < p->bytes.len && !r->parser->objects.count;
             from += size, size *= 2) {
            size = TRK_MIN(size, p->bytes.len - from);
            trk_chrome_parse(r->parser, bytes + from, size, p->offset + from);
            if (r->parser->objects.count && r->parser->objects.items[0].members[CHROME_PH])
                trk_chrome_parse(r->parser, bytes + from + size, p->bytes.len - from - size,
                                 p->offset + from + size);
        }
        break;
    }
    return at + 1;
}

/* Hands over the objects of a piece that has been parsed, and gets past its damage. An event that
 * is cut off runs into the next one, so the search for that starts before the error. */
static trk_status finish_piece(piece_reader *r, const piece *p, trk_error *err)
{
    const chrome_parser *parser = r->parser;
    uint64_t repeated = 0;

    for (size_t from = 0;;) {
        if (r->seeking)
            from = seek_event(r, p, from);
        if (r->seeking)
            return TRK_OK;

        trk_status st = hand_over(r, err);
        if (st == TRK_ERROR || (st == TRK_OK && parser->error.code == TRK_E_NONE))
            return st;

        bool in_object = parser->container >= CHROME_IN_OBJECT;
        bool counts = !r->guessing || (in_object && parser->object.members[CHROME_PH]);
        if (st == TRK_OK && (counts || !trk_is_damage(&parser->error)) && !drops(r, &parser->error))
            return trk_error_repeat(&parser->error, TRK_ERROR, err);

        uint64_t resume =
            in_object || st == TRK_END ? parser->object.offset + 1 : parser->object_end;
        repeated += parser->error_offset - TRK_CLAMP(resume, p->offset, parser->error_offset);
        if (repeated > MOST_REPEATS * PIECE_SIZE)
            resume = parser->error_offset;
        from = TRK_MAX(from, (size_t)(resume - TRK_MIN(resume, p->offset)));
        r->seeking = true;
    }
}

static trk_status take_piece(piece_reader *r, piece *p, trk_error *err)
{
    if (p->offered && r->before_event) {
        chrome_parser *before = r->parser;
        trk_job_finish(&p->job);
        r->parser = p->parser;
        p->parser = before;
    } else {
        if (p->offered)
            trk_job_withdraw(&p->job);
        if (!r->seeking)
            trk_chrome_parse(r->parser, p->bytes.data, p->bytes.len, p->offset);
    }
    p->offered = false;
    TRK_TRY(finish_piece(r, p, err));
    r->before_event = !r->seeking && r->parser->container == CHROME_IN_LIST &&
                      r->parser->list == CHROME_EVENT && r->parser->object_end == p->last_brace;
    return TRK_OK;
}

/* The format lets a bare array stay open, so that a program may die while it is traced. */
static trk_status check_end(const piece_reader *r, trk_error *err)
{
    const chrome_parser *p = r->parser;
    uint64_t end = trk_source_offset(r->source);

    if (r->damaged && !r->intact)
        return trk_error_repeat(&r->first_damage, TRK_ERROR, err);
    if (r->seeking)
        return TRK_OK;
    if (p->container >= CHROME_IN_OBJECT)
        return trk_fail_at(err, TRK_E_TRUNCATED, p->shape.name, end,
                           "the file ends inside the event that starts at byte %llu",
                           (unsigned long long)p->object.offset);
    if (p->container != CHROME_OUTSIDE && !p->shape.bare)
        return trk_fail_at(err, TRK_E_TRUNCATED, p->shape.name, end,
                           "the file ends before its last '}'");
    if (!p->shape.has_events)
        return trk_fail_at(err, TRK_E_CORRUPT, p->shape.name, 0,
                           "this is no Chrome trace: it has no array \"" CHROME_EVENTS "\"");
    return TRK_OK;
}

static trk_status read_all(piece_reader *r, size_t ahead, trk_error *err)
{
    trk_source *source = r->source;
    trk_error kept = { 0 };

    TRK_TRY(trk_source_need(source, 3, err));
    source->pos += trk_bom_length(source->data + source->pos, trk_source_left(source));
    trk_chrome_parser_start(r->parser, (chrome_shape){ .name = source->file.name });
    for (size_t read = 0, taken = 0;; taken++) {
        while (read < taken + ahead && read_piece(r, &r->pieces[read % ahead], &kept) == TRK_OK)
            read++;
        if (taken == read)
            return kept.code == TRK_E_NONE ? check_end(r, err)
                                           : trk_error_repeat(&kept, TRK_OK, err);
        TRK_TRY(take_piece(r, &r->pieces[taken % ahead], err));
    }
}

trk_status trk_chrome_read_objects(trk_context *ctx, trk_source *source, chrome_handler *handler,
                                   void *self, trk_error *err)
{
    piece_reader *r = calloc(1, sizeof *r);
    size_t ahead =
        TRK_CLAMP(ctx->memory / (16 * PIECE_SIZE), 1, ctx->threads > 1 ? MOST_PIECES : 1);
    trk_thread_pool pool;

    if (!r)
        return trk_fail_memory(err);
    r->ctx = ctx;
    r->source = source;
    r->handler = handler;
    r->self = self;
    r->parser = &r->parsers[MOST_PIECES];
    for (size_t i = 0; i < MOST_PIECES; i++)
        r->pieces[i].parser = &r->parsers[i];
    trk_thread_pool_begin(&pool, ctx->threads);

    trk_status st = read_all(r, ahead, err);
    for (piece *p = r->pieces; p < r->pieces + MOST_PIECES; p++) {
        if (p->offered)
            trk_job_withdraw(&p->job);
        trk_buf_free(&p->bytes);
    }
    trk_thread_pool_end(&pool);
    for (size_t i = 0; i <= MOST_PIECES; i++)
        trk_chrome_parser_free(&r->parsers[i]);
    trk_lose(ctx, r->damaged, "damaged events");
    free(r);
    return st;
}

#else

trk_status trk_chrome_read_objects(trk_context *ctx, trk_source *source, chrome_handler *handler,
                                   void *self, trk_error *err)
{
    (void)ctx, (void)handler, (void)self;
    return trk_fail(err, TRK_E_UNSUPPORTED,
                    "%s: this build cannot read Chrome JSON; install yajl and build again",
                    source->file.name);
}

#endif
