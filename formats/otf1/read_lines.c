/* The lines of an events file: the current time and process, and where the file may end. */
#include <inttypes.h>

#include "formats/otf1/hex.h"
#include "formats/otf1/stream.h"

/* A complete file ends by repeating its last time and then a process. */
enum { TAIL_RECORD, TAIL_NEW_TIME, TAIL_SAME_TIME, TAIL_PROCESS, TAIL_CLOSED };

/* The length of the line at `at` if it has up to 15 digits and nothing else, or else -1. Where the
 * next line starts must not have to wait for the digits to be checked, so a quicker test finds the
 * end: of these characters only a line feed lacks both bits 4 and 6. */
static TRK_ALWAYS_INLINE int number_line(const char *at, uint64_t *value)
{
    uint64_t text = trk_load((const uint8_t *)at, 8, false), high = 0;
    uint64_t ends = ~(text | text >> 2) & OTF1_BYTES(0x10);
    unsigned len = 0;

    if (!ends) {
        if (otf1_get_hex8(at, &high) != 8)
            return -1;
        text = trk_load((const uint8_t *)at + (len = 8), 8, false);
        if (!(ends = ~(text | text >> 2) & OTF1_BYTES(0x10)))
            return -1;
    }

    unsigned count = (unsigned)__builtin_ctzll(ends) / 8;
    uint64_t nibbles = otf1_nibbles(text);
    *value = high << 4 * count | otf1_pack(nibbles, count);
    if (at[len + count] != '\n' ||
        (otf1_hex_characters(nibbles) ^ text) & ((ends ^ (ends - 1)) >> 5))
        return -1;
    return (int)(len + count);
}

/* Takes the lines that make up most of a trace, in their short form and while nothing else is
 * pending, and stops before any other. The zeros after the window stop it at a partial line. */
static void read_plain_lines(otf1_stream *s, trk_batch *batch)
{
    const otf1_catalog *catalog = &s->reader->catalog;
    trk_source *source = &s->lines.source;
    trk_stack *stack = &s->process->stack;
    const char *at = (const char *)source->data + source->pos;
    trk_event *ev = batch->events + batch->count, *const full = batch->events + batch->limit;
    const uint32_t head = trk_event_head(s->process->location, 0);
    uint64_t time = s->time, line = s->lines.line, number = 0;
    uint8_t tail = s->tail;

    for (; ev < full; line++) {
        bool enters = *at == 'E';
        if (enters || *at == 'L') {
            const trk_frame *top = trk_stack_top(stack);
            int len = number_line(at + 1, &number);
            if (len < enters || (!enters && !top))
                break;
            uint32_t region =
                enters || number ? otf1_position(catalog, OTF1_DEF_FUNCTION, number) : top->region;
            if (region == TRK_NONE)
                break;
            if (enters)
                trk_stack_enter(stack, time, region);
            else
                trk_stack_leave(stack, top->region);
            *ev++ = (trk_event){ time, head | (enters ? TRK_EV_ENTER : TRK_EV_LEAVE), region };
            tail = TAIL_RECORD;
            at += len + 2;
        } else {
            int len = number_line(at, &number);
            if (len <= 0 || number < time ||
                trk_load((const uint8_t *)at + len + 1, s->process_line_len, false) !=
                    s->process_line)
                break;
            tail = number == time ? TAIL_CLOSED : TAIL_PROCESS;
            time = number;
            at += (size_t)len + 1 + s->process_line_len;
            line++;
        }
    }
    batch->count = (size_t)(ev - batch->events);
    source->pos = (size_t)(at - (const char *)source->data);
    s->time = time;
    s->tail = tail;
    s->lines.line = line;
}

#define fail_here(s, code, ...) \
    trk_fail_line((s)->err, code, (s)->lines.source.file.name, (s)->lines.line, __VA_ARGS__)

static trk_status take_time(otf1_stream *s, const char *at)
{
    uint64_t time;

    if (!trk_otf1_number(&at, UINT64_MAX, &time) || *at != '\n')
        return fail_here(s, TRK_E_CORRUPT, "expected a time, as a hexadecimal number of 64 bits");
    if (time < s->time && s->lane.count > 1 && s->reader->input.order_matters && !s->scanning)
        return fail_here(s, TRK_E_CORRUPT,
                         "time %" PRIx64 " follows %" PRIx64
                         "; a file with several processes has to be in time order",
                         time, s->time);
    trk_otf1_end_due(s, time);
    s->tail = time == s->time ? TAIL_SAME_TIME : TAIL_NEW_TIME;
    s->time = time;
    s->timed = true;
    return TRK_OK;
}

/* A line that is too long for a word gets a value that none has. */
static void remember_process_line(otf1_stream *s)
{
    char line[24] = "*", *end = otf1_put_hex(line + 1, s->process_id);
    size_t len = (size_t)(end - line) + 1;

    *end = '\n';
    s->process_line_len = len <= 8 ? (unsigned)len : 0;
    s->process_line = len <= 8 ? trk_load((const uint8_t *)line, s->process_line_len, false) : 1;
}

void trk_otf1_enter_process(otf1_stream *s)
{
    const trk_input *input = &s->reader->input;
    uint32_t location = otf1_position(&s->reader->catalog, OTF1_DEF_PROCESS, s->process_id);
    bool ours = location != TRK_NONE && input->stream_of[location] == s->lane.index;

    s->process = ours ? &s->processes[input->slot_of[location]] : NULL;
    remember_process_line(s);
}

static trk_status take_process(otf1_stream *s, const char *at)
{
    if (!trk_otf1_number(&at, UINT32_MAX, &s->process_id) || *at != '\n')
        return fail_here(s, TRK_E_CORRUPT,
                         "expected a process after *, as a hexadecimal number of 32 bits");
    trk_otf1_enter_process(s);
    s->tail = s->tail == TAIL_SAME_TIME ? TAIL_CLOSED : TAIL_PROCESS;
    return TRK_OK;
}

/* Counts a record that makes no event. Its pairs go with it. */
static void skip_record(otf1_stream *s, otf1_read_loss loss)
{
    s->lost[loss]++;
    s->attributes.count = 0;
}

static trk_status take_line(otf1_stream *s, const char *text)
{
    const char *at = otf1_skip_blanks(text);
    otf1_record record;

    if (*at == '*')
        return take_process(s, at + 1);
    if ((*at >= '0' && *at <= '9') || (*at >= 'a' && *at <= 'f'))
        return take_time(s, at);
    TRK_TRY(trk_otf1_parse(&s->lines, text, &record, s->err));
    if (record.kind == OTF1_BLANK)
        return TRK_OK;
    s->tail = TAIL_RECORD;
    if (record.kind == OTF1_PAIR) {
        trk_otf1_take_pair(s, &record);
    } else if (record.kind >= OTF1_EVENT_KINDS) {
        skip_record(s, record.kind == OTF1_SNAPSHOT ? OTF1_LOST_SNAPSHOT : OTF1_LOST_UNKNOWN);
    } else if (!s->process || !s->timed) {
        skip_record(s, OTF1_LOST_UNPLACED);
    } else if (trk_otf1_take_record(s, &record)) {
        s->lines.source.pos = (size_t)(text - (const char *)s->lines.source.data);
        s->lines.line--;
    }
    return s->failed ? TRK_ERROR : TRK_OK;
}

/* Tools copy old events files beside new definitions, so the lack of the closing lines alone is
 * no proof of a cut. */
static trk_status check_end(otf1_stream *s)
{
    bool unfinished = s->tail != TAIL_RECORD;

    if (!s->timed)
        return fail_here(s, TRK_E_TRUNCATED, "the file ends before its first time");
    if (s->attributes.count || s->bytes.len)
        return fail_here(s, TRK_E_TRUNCATED, "the file ends after a key; expected its record");
    if (s->tail == TAIL_NEW_TIME || s->tail == TAIL_SAME_TIME)
        return fail_here(s, TRK_E_TRUNCATED, "the file ends after a time; expected a process");
    if (s->tail == TAIL_CLOSED || !s->reader->closed_files)
        return TRK_OK;
    for (uint32_t i = 0; i < s->lane.count; i++)
        unfinished |= s->processes[i].running || trk_stack_depth(&s->processes[i].stack);
    if (unfinished)
        return fail_here(s, TRK_E_TRUNCATED,
                         "the file ends in mid-run; expected the last time and process once more");
    trk_note(s->reader->input.ctx,
             "an events file lacks the closing lines of OTF 1.12, and may have been cut short");
    return TRK_OK;
}

static trk_status finish(otf1_stream *s)
{
    TRK_TRY(check_end(s));
    trk_otf1_end_due(s, UINT64_MAX);
    for (uint32_t i = 0; i < s->lane.count; i++) {
        s->lost[OTF1_LOST_UNENDED] +=
            s->endings[i * OTF1_ENDINGS + OTF1_COLLECTIVE_ENDING].kind != 0;
        if (s->processes[i].stack.failed)
            return trk_fail_memory(s->err);
    }
    return TRK_END;
}

/* A damaged line may have swallowed a time or a process, so the next records wait for new ones. */
static trk_status await_time(otf1_stream *s)
{
    s->timed = false;
    if (s->lane.count > 1)
        s->process = NULL;
    s->attributes.count = s->bytes.len = 0;
    return TRK_ERROR;
}

static trk_status stream_fill(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    otf1_stream *s = (otf1_stream *)stream;

    s->batch = batch;
    s->err = err;
    if (!trk_batch_reserve(batch, batch->limit, 0))
        return trk_fail_memory(err);
    while (!trk_batch_full(batch)) {
        const char *text;
        if (s->process && s->timed && !s->attributes.count && s->next_due == UINT64_MAX)
            read_plain_lines(s, batch);
        if (batch->count >= batch->limit)
            break;
        trk_status st = trk_otf1_next_line(&s->lines, &text, err);
        stream->ended = st == TRK_ERROR; /* there is no next line to resume at */
        if (st != TRK_OK)
            return st == TRK_END ? finish(s) : st;
        if (take_line(s, text) != TRK_OK)
            return await_time(s);
    }
    return TRK_OK;
}

static void release_stream(trk_stream *stream)
{
    static const char *const losses[OTF1_READ_LOSSES] = {
        [OTF1_LOST_SNAPSHOT] = "OTF1 snapshot records",
        [OTF1_LOST_UNKNOWN] = "unknown OTF1 records",
        [OTF1_LOST_UNPLACED] = "OTF1 records without a time, or without a process of their stream",
        [OTF1_LOST_PAIR] = "key-value pairs whose key is undefined, repeated or of another type",
        [OTF1_LOST_PEER] = "references to undefined OTF1 processes",
        [OTF1_LOST_UNENDED] = "arguments of OTF1 collectives that never end",
        [OTF1_LOST_COUNTER] = "values of OTF1 counters that lack the rest of their metric class",
    };
    otf1_stream *s = (otf1_stream *)stream;

    trk_otf1_free_far_ends(&s->far);
    for (uint32_t i = 0; s->processes && i < s->lane.count; i++) {
        trk_stack_free(&s->processes[i].stack);
        trk_map_free(&s->processes[i].transfers);
        trk_map_free(&s->processes[i].file_ops);
        /* A stream that is closed early may stop within an event. */
        if (stream->ended)
            trk_abandon_metric(&s->processes[i].metric);
        trk_vec_free(&s->processes[i].metric.fields);
        s->lost[OTF1_LOST_COUNTER] += s->processes[i].metric.strays;
    }
    for (size_t i = 0; i < OTF1_READ_LOSSES && !s->scanning; i++)
        trk_lose(s->reader->input.ctx, s->lost[i], "%s", losses[i]);
    trk_otf1_lines_close(&s->lines);
    free(s->processes);
    free(s->endings);
    free(s->earliest);
    trk_vec_free(&s->attributes);
    trk_buf_free(&s->bytes);
}

static trk_status prepare(otf1_stream *s, size_t memory, trk_error *err)
{
    const otf1_catalog *catalog = &s->reader->catalog;
    size_t endings = (size_t)s->lane.count * OTF1_ENDINGS;

    s->processes = trk_zeroed(s->lane.count, sizeof *s->processes);
    s->endings = trk_zeroed(endings, sizeof *s->endings);
    s->earliest = trk_zeroed(endings, sizeof *s->earliest);
    if (!s->processes || !s->endings || !s->earliest)
        return trk_fail_memory(err);
    for (uint32_t i = 0; i < s->lane.count; i++)
        s->processes[i].location = s->lane.locations[i];
    /* Any ending below a node will do while none is scheduled. */
    for (size_t node = endings; node-- > 1;)
        s->earliest[node] =
            2 * node < endings ? s->earliest[2 * node] : (uint32_t)(2 * node - endings);

    otf1_file file = catalog->streams.items[s->lane.index];
    return trk_otf1_open_lines(catalog, file, trk_buffer_size(memory >> file.compressed), &s->lines,
                               err);
}

trk_status trk_otf1_open_stream(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                                trk_error *err)
{
    otf1_stream *s = trk_stream_new(sizeof *s, stream_fill, release_stream);

    if (!s)
        return trk_fail_memory(err);
    s->reader = (otf1_reader *)input;
    s->lane = trk_input_lane(input, index, 0);
    s->next_due = UINT64_MAX;
    return trk_stream_opened(&s->stream, prepare(s, memory, err), out);
}

void trk_otf1_enlist(trk_stream *stream)
{
    ((otf1_stream *)stream)->scanning = true;
}
