#include "lib/io/source.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/vec.h"

/* A short file gets at least this much, since it may turn out to be compressed. */
#define LEAST_WINDOW (2 * TRK_KIB)

/* zstd's levels up to 19 need the usual window, so it is allowed with any budget. */
enum { USUAL_WINDOW_LOG = 23, DEFAULT_WINDOW_LOG = 27 };

struct trk_decoding {
    const trk_codec *codec;
    void *state;
    bool complete; /* the compressed stream may end after what has been consumed */
    /* The window over the compressed bytes. Their file stays with the outer source. */
    trk_source raw;
    TRK_VEC(trk_restart) restarts; /* the last one before the window, and those in it */
    bool resumed;
    uint64_t repeated; /* the bytes to drop, after the decoder has had to start over */
};

static trk_status resize(trk_source *source, size_t capacity, trk_error *err)
{
    uint8_t *data = realloc(source->data, capacity + TRK_SOURCE_PADDING);

    if (!data)
        return trk_fail_memory(err);
    memset(data + source->len, 0, TRK_SOURCE_PADDING);
    source->data = data;
    source->capacity = capacity;
    return TRK_OK;
}

trk_status trk_source_open(trk_source *source, const char *path, size_t piece, bool *missing,
                           trk_error *err)
{
    *source = (trk_source){ 0 };
    TRK_TRY(trk_file_open(&source->file, path, missing, err));
    if (source->file.length)
        piece = (size_t)TRK_MIN(piece, TRK_MAX(source->file.length + 1, LEAST_WINDOW));
    if ((missing && *missing) || resize(source, piece, err) == TRK_OK)
        return TRK_OK;
    trk_source_close(source);
    return TRK_ERROR;
}

trk_status trk_source_view(trk_source *source, const trk_file *file, size_t piece, trk_error *err)
{
    *source = (trk_source){ .file = *file };
    source->file.held = false;
    source->file.borrowed = true;
    return resize(source, piece, err);
}

static void stop_decoding(trk_source *source)
{
    struct trk_decoding *decoding = source->decoding;

    if (!decoding)
        return;
    if (decoding->state)
        decoding->codec->decoder.close(decoding->state);
    free(decoding->raw.data);
    free(decoding->restarts.items);
    free(decoding);
    source->decoding = NULL;
}

void trk_source_close(trk_source *source)
{
    stop_decoding(source);
    trk_file_close(&source->file);
    free(source->data);
    *source = (trk_source){ 0 };
}

static void empty_window(trk_source *source, uint64_t base)
{
    source->base = base;
    source->pos = source->len = 0;
    source->ended = false;
    if (source->data)
        memset(source->data, 0, TRK_SOURCE_PADDING);
}

static int window_log(const trk_source *source)
{
    int log = source->memory ? USUAL_WINDOW_LOG : DEFAULT_WINDOW_LOG;

    while (source->memory >> log > 1)
        log++;
    return log;
}

trk_status trk_source_decode(trk_source *source, const trk_codec *codec, trk_error *err)
{
    struct trk_decoding *decoding = calloc(1, sizeof *decoding);

    if (!decoding)
        return trk_fail_memory(err);
    *decoding = (struct trk_decoding){ codec, codec->decoder.open(window_log(source)), false,
                                       .raw = *source };
    source->decoding = decoding;
    source->data = NULL;
    empty_window(source, 0);
    return decoding->state ? resize(source, source->capacity, err) : trk_fail_memory(err);
}

trk_status trk_source_decompress(trk_source *source, trk_error *err)
{
    TRK_TRY(trk_source_need(source, 4, err));

    const trk_codec *codec = trk_codec_by_content(source->data, source->len);
    return codec ? trk_source_decode(source, codec, err) : TRK_OK;
}

/* Drops what has been consumed, and makes sure that there is room after the rest. */
static trk_status make_room(trk_source *source, trk_error *err)
{
    memmove(source->data, source->data + source->pos, trk_source_left(source));
    source->base += source->pos;
    source->len -= source->pos;
    source->pos = 0;
    return source->len < source->capacity ? TRK_OK : resize(source, source->capacity * 2, err);
}

static void extend(trk_source *source, size_t got)
{
    source->len += got;
    source->ended = got == 0;
    memset(source->data + source->len, 0, TRK_SOURCE_PADDING);
}

static trk_status read_more(trk_source *window, trk_file *file, trk_error *err)
{
    size_t got;

    TRK_TRY(make_room(window, err));
    TRK_TRY(trk_file_read(file, window->base + window->len, window->data + window->len,
                          window->capacity - window->len, &got, err));
    extend(window, got);
    return TRK_OK;
}

trk_status trk_source_check_expansion(const trk_source *source, uint64_t size, trk_error *err)
{
    uint64_t packed = trk_source_offset(source->decoding ? &source->decoding->raw : source);

    if (size <= TRK_FREE_EXPANSION || size / TRK_MAX_EXPANSION <= packed)
        return TRK_OK;
    return trk_fail_at(err, TRK_E_UNSUPPORTED, source->file.name, packed,
                       "the data expands past the limit of %d times its size; if it is a trace, "
                       "unpack it first",
                       TRK_MAX_EXPANSION);
}

static trk_status reopen_decoder(trk_source *source, trk_restart at, trk_error *err)
{
    struct trk_decoding *decoding = source->decoding;
    const trk_codec *codec = decoding->codec;

    empty_window(&decoding->raw, at.packed);
    decoding->complete = decoding->resumed = at.packed > 0;
    decoding->repeated = 0;
    if (decoding->state)
        codec->decoder.close(decoding->state);
    decoding->state = at.packed ? codec->resume() : codec->decoder.open(window_log(source));
    return decoding->state ? TRK_OK : trk_fail_memory(err);
}

static bool note_restart(trk_source *source, trk_restart restart)
{
    struct trk_decoding *decoding = source->decoding;
    trk_restart *known = decoding->restarts.items;

    while (decoding->restarts.count > 1 && known[1].offset <= source->base)
        memmove(known, known + 1, --decoding->restarts.count * sizeof *known);
    return trk_vec_push(&decoding->restarts, restart);
}

trk_restart trk_source_restart(const trk_source *source)
{
    const struct trk_decoding *decoding = source->decoding;

    for (size_t i = decoding ? decoding->restarts.count : 0; i-- > 0;)
        if (decoding->restarts.items[i].offset < trk_source_offset(source))
            return decoding->restarts.items[i];
    return (trk_restart){ 0 };
}

trk_status trk_source_resume(trk_source *source, trk_restart restart, trk_error *err)
{
    if (!restart.packed || !source->decoding || !source->decoding->codec->resume)
        return TRK_OK;
    empty_window(source, restart.offset);
    source->decoding->restarts.count = 0;
    return note_restart(source, restart) ? reopen_decoder(source, restart, err)
                                         : trk_fail_memory(err);
}

static trk_status decode_more(trk_source *source, trk_error *err)
{
    struct trk_decoding *decoding = source->decoding;
    trk_source *raw = &decoding->raw;

    TRK_TRY(make_room(source, err));
    for (;;) {
        /* tar pads what it writes to a pipe with zeros, even after it has compressed it. */
        while (decoding->complete && decoding->codec->magic && trk_source_left(raw) &&
               raw->data[raw->pos] == 0)
            raw->pos++;

        size_t room = source->capacity - source->len;
        room = decoding->repeated ? (size_t)TRK_MIN(room, decoding->repeated) : room;

        trk_codec_step step = { .in = raw->data + raw->pos,
                                .in_left = trk_source_left(raw),
                                .out = source->data + source->len,
                                .out_left = room };
        const char *fault = decoding->codec->decoder.step(decoding->state, &step);
        bool moved = step.in_left < trk_source_left(raw) || step.out_left < room;
        raw->pos = raw->len - step.in_left;
        /* What looked like a place to restart at may refer to the data before it. */
        if (fault && decoding->resumed) {
            TRK_TRY(reopen_decoder(source, (trk_restart){ 0 }, err));
            decoding->repeated = source->base + source->len;
            continue;
        }
        if (fault && step.needs_memory)
            return trk_fail_at(err, TRK_E_UNSUPPORTED, source->file.name, trk_source_offset(raw),
                               "the window of this %s data is larger than the %llu MiB that "
                               "--memory allows; zstd --long=31, the most, needs --memory 2G",
                               decoding->codec->name, (1ULL << window_log(source)) / TRK_MIB);
        if (fault)
            return trk_fail_at(err, TRK_E_CORRUPT, source->file.name, trk_source_offset(raw),
                               "damaged %s data: %s", decoding->codec->name, fault);
        if (moved)
            decoding->complete = step.complete;
        if (moved && decoding->repeated) {
            decoding->repeated -= room - step.out_left;
            continue;
        }
        if (moved && step.restarts &&
            !note_restart(source,
                          (trk_restart){ trk_source_offset(raw),
                                         source->base + source->len + room - step.out_left }))
            return trk_fail_memory(err);
        if (step.out_left < room || (!moved && raw->ended && decoding->complete)) {
            extend(source, room - step.out_left);
            return trk_source_check_expansion(source, source->base + source->len, err);
        }
        if (!moved && raw->ended)
            return trk_fail_at(err, TRK_E_TRUNCATED, source->file.name, raw->base + raw->len,
                               "the file ends inside its %s data", decoding->codec->name);
        if (!moved)
            TRK_TRY(read_more(raw, &source->file, err));
    }
}

trk_status trk_source_more(trk_source *source, trk_error *err)
{
    return source->decoding ? decode_more(source, err) : read_more(source, &source->file, err);
}

static trk_status rewind_source(trk_source *source, trk_error *err)
{
    struct trk_decoding *decoding = source->decoding;

    if (!source->file.seekable)
        return trk_fail(err, TRK_E_USAGE, "%s: a pipe can be read only once", source->file.name);
    empty_window(source, 0);
    if (!decoding)
        return TRK_OK;
    decoding->restarts.count = 0;
    return reopen_decoder(source, (trk_restart){ 0 }, err);
}

trk_status trk_source_seek(trk_source *source, uint64_t offset, trk_error *err)
{
    /* No file is this long, and the system refuses a read that would end past INT64_MAX. */
    offset = TRK_MIN(offset, INT64_MAX / 2);
    if (offset < source->base)
        TRK_TRY(rewind_source(source, err));
    /* Landing one byte early shows whether the file reaches that far. If it does not, its size
     * is found by reading on from the old place. */
    if (offset > source->base + source->len && source->file.seekable && !source->decoding) {
        uint64_t known = source->base + source->len;
        empty_window(source, offset - 1);
        TRK_TRY(trk_source_more(source, err));
        if (source->ended)
            empty_window(source, known);
    }
    while (offset > source->base + source->len && !source->ended) {
        source->pos = source->len;
        TRK_TRY(trk_source_more(source, err));
    }
    source->pos = (size_t)TRK_MIN(offset - source->base, source->len);
    return TRK_OK;
}

static trk_status copy_rest(trk_source *source, trk_file *copy, trk_error *err)
{
    /* The copy has to reach this far, even if nothing follows. */
    if (source->base)
        TRK_TRY(trk_file_write(copy, source->base - 1, "", 1, err));
    for (;;) {
        TRK_TRY(trk_file_write(copy, source->base, source->data, source->len, err));
        source->pos = source->len;
        if (source->ended)
            return TRK_OK;
        TRK_TRY(trk_source_more(source, err));
    }
}

trk_status trk_source_retain(trk_source *source, trk_error *err)
{
    trk_file copy;

    if (source->file.seekable)
        return TRK_OK;
    TRK_TRY(trk_file_scratch(&copy, err));
    if (copy_rest(source, &copy, err) != TRK_OK) {
        trk_file_close(&copy);
        return TRK_ERROR;
    }
    copy.length = trk_source_offset(source);

    /* Messages go on naming the pipe. */
    char *scratch_name = copy.name;
    copy.name = source->file.name;
    source->file.name = scratch_name;
    stop_decoding(source);
    trk_file_close(&source->file);
    source->file = copy;
    empty_window(source, 0);
    return TRK_OK;
}

trk_status trk_source_line(trk_source *source, const char **line, size_t *len, trk_error *err)
{
    for (size_t searched = 0;;) {
        const uint8_t *start = source->data + source->pos;
        const uint8_t *feed = memchr(start + searched, '\n', trk_source_left(source) - searched);
        searched = trk_source_left(source);
        if (feed || source->ended) {
            *line = (const char *)start;
            *len = feed ? (size_t)(feed - start) + 1 : searched;
            source->pos += *len;
            return *len ? TRK_OK : TRK_END;
        }
        if (searched >= TRK_MAX_LINE)
            return trk_fail_at(err, TRK_E_UNSUPPORTED, source->file.name, trk_source_offset(source),
                               "a line is longer than the limit of %zu MiB",
                               TRK_MAX_LINE / TRK_MIB);
        TRK_TRY(trk_source_more(source, err));
    }
}

bool trk_source_line_pending(const trk_source *source)
{
    return !source->file.seekable && !source->ended &&
           !memchr(source->data + source->pos, '\n', trk_source_left(source));
}
