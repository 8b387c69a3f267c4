/* Begins and ends become slices. Unlike calls on a stack, they may cross: an end closes its own
 * begin and no other. */
#include <math.h>
#include <stdio.h>

#include "formats/chrome/reader.h"
#include "lib/base/number.h"

/* How many open begins an end looks at, so that ends without one take no quadratic time. */
enum { REACH = 1 << 14 };

typedef struct {
    chrome_time time;
    uint64_t run, family, *attributes;
    size_t attribute_count;
    uint32_t region, name, category, slice_track;
    double thread_time;
} endpoint;

typedef struct {
    chrome_reader *reader;
    uint32_t track;
    TRK_VEC(endpoint) open;
    uint64_t strays, unfinished;
} pairing;

static bool is_async(const pairing *p)
{
    return p->reader->tracks.items[p->track].kind != CHROME_THREAD;
}

/* The innermost begin of the end's name and category, as far as it has them. On a thread, any
 * other will do if there is none. A begin that has the end's time but stands elsewhere in the file
 * more likely starts the next call, so it is the second choice. */
static size_t find_begin(const pairing *p, const endpoint *end)
{
    bool async = is_async(p);
    size_t best = SIZE_MAX;
    unsigned best_score = 0;

    for (size_t at = p->open.count; at-- > 0 && p->open.count - at <= REACH && best_score < 4;) {
        const endpoint *begin = &p->open.items[at];
        bool named = (end->name == TRK_NONE || end->name == begin->name) &&
                     (end->category == TRK_NONE || end->category == begin->category);
        unsigned score = 1U + 2U * named + (begin->time != end->time || begin->run == end->run);
        if (begin->family == end->family && (named || !async) && score > best_score) {
            best = at;
            best_score = score;
        }
    }
    return best;
}

static void add_thread_duration(chrome_reader *r, double microseconds)
{
    char text[TRK_NUMBER_MAX];

    if (!(fabs(microseconds) < 1e15))
        return;

    int len = snprintf(text, sizeof text, "%.3f", microseconds);
    if (strcmp(text + len - 4, ".000") == 0)
        text[len - 4] = '\0';
    trk_chrome_add_attribute(r, CHROME_PREFIX,
                             (chrome_value){ "tdur", text, CHROME_NUMBER, CHROME_MEMBER });
}

/* The end's arguments join those of the begin, as they do in a viewer. */
static trk_status close_begin(pairing *p, size_t at, chrome_time end, const trk_payload *payload,
                              trk_error *err)
{
    chrome_reader *r = p->reader;
    endpoint begin = p->open.items[at];
    chrome_head head = { .id = begin.region,
                         .depth = (end > begin.time ? TRK_MIN(at, 0xfff) : 0) & 0xfff };

    memmove(p->open.items + at, p->open.items + at + 1, (--p->open.count - at) * sizeof begin);
    r->attributes.count = 0;
    for (size_t i = 0; i < begin.attribute_count; i++)
        trk_chrome_set_attribute(r, begin.attributes + i * TRK_ATTR_WORDS);
    for (size_t i = 0; payload && i < payload->attribute_count; i++)
        trk_chrome_set_attribute(r, payload->attributes + i * TRK_ATTR_WORDS);
    if (payload)
        add_thread_duration(r, trk_bits_to_double(payload->fields[CHROME_THREAD_TIME]) -
                                   begin.thread_time);
    free(begin.attributes);
    return trk_chrome_add_slice(r, begin.slice_track, head, begin.time, end, begin.family, err);
}

static trk_status close_unfinished(pairing *p, trk_error *err)
{
    p->unfinished += p->open.count;
    while (p->open.count)
        TRK_TRY(close_begin(p, p->open.count - 1, p->reader->last, NULL, err));
    return TRK_OK;
}

static trk_status take_endpoint(pairing *p, const trk_batch *batch, const trk_event *ev,
                                trk_error *err)
{
    uint64_t scratch;
    trk_payload payload = trk_event_payload(batch, ev, &scratch);
    size_t size = payload.attribute_count * TRK_ATTR_WORDS * sizeof(uint64_t);
    chrome_head head = { .word = payload.fields[CHROME_HEAD] };
    endpoint e = { .time = trk_chrome_endpoint_time(payload.fields),
                   .run = payload.fields[CHROME_RUN],
                   .family = payload.fields[CHROME_FAMILY],
                   .attribute_count = payload.attribute_count,
                   .region = head.id,
                   .name = (uint32_t)(payload.fields[CHROME_NAMES] >> 32),
                   .category = (uint32_t)payload.fields[CHROME_NAMES],
                   .slice_track = (uint32_t)payload.fields[CHROME_SLICE_TRACK],
                   .thread_time = trk_bits_to_double(payload.fields[CHROME_THREAD_TIME]) };

    if (trk_location(ev) != p->track ||
        (p->open.count && is_async(p) && p->open.items[0].family != e.family))
        TRK_TRY(close_unfinished(p, err));
    p->track = trk_location(ev);
    if (trk_kind(ev) == CHROME_END) {
        size_t at = find_begin(p, &e);
        p->strays += at == SIZE_MAX;
        return at == SIZE_MAX ? TRK_OK : close_begin(p, at, e.time, &payload, err);
    }
    if (!trk_vec_reserve(&p->open, 1) || (size && !(e.attributes = malloc(size))))
        return trk_fail_memory(err);
    if (size)
        memcpy(e.attributes, payload.attributes, size);
    p->open.items[p->open.count++] = e;
    return TRK_OK;
}

trk_status trk_chrome_pair_endpoints(chrome_reader *r, trk_error *err)
{
    pairing p = { .reader = r };
    trk_batch batch = { .limit = 1024 };
    trk_stream *stream = NULL;
    trk_status st = trk_sorter_open(&r->endpoints, &stream, err);

    while (st == TRK_OK && (st = trk_stream_next(stream, &batch, err)) == TRK_OK)
        for (size_t i = 0; i < batch.count && st == TRK_OK; i++)
            st = take_endpoint(&p, &batch, &batch.events[i], err);
    if (st == TRK_END)
        st = close_unfinished(&p, err);
    trk_lose(r->input.ctx, p.strays, "ends of slices that have no begin");
    if (p.unfinished)
        trk_note(r->input.ctx, "%llu slices have no end, and last until that of the trace",
                 (unsigned long long)p.unfinished);
    for (size_t i = 0; i < p.open.count; i++)
        free(p.open.items[i].attributes);
    trk_vec_free(&p.open);
    trk_stream_close(stream);
    trk_batch_free(&batch);
    return st;
}
