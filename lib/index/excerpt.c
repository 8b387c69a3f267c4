#include "lib/index/excerpt.h"

/* How many events lie between two positions. A window decodes half as many in vain. */
enum { POSITION_SPACING = 512 };

void trk_cutout_offer(trk_cutout *c, const trk_entry *e)
{
    bool needed = trk_is_checkpoint_entry(e) ? e->slab == c->first
                                             : e->first < c->end && e->last >= c->first &&
                                                   (e->slab < c->first || e->slab >= c->end);

    c->unusable |= e->type == TRK_ENTRY_INCOMPLETE || (needed && e->type == TRK_ENTRY_NO_STATE);
    if (!needed || e->type > TRK_ENTRY_POSITION || c->unusable)
        return;
    if (sizeof *e + e->size > c->room) {
        c->unusable = true;
        return;
    }
    c->room -= sizeof *e + e->size;

    trk_entry copy = *e;
    uint8_t *content = trk_arena_alloc(&c->arena, e->size + 1);
    if (content)
        copy.content = memcpy(content, e->content, e->size);
    c->failed |= !content || !trk_vec_push(&c->entries, copy);
}

void trk_cutout_free(trk_cutout *c)
{
    trk_vec_free(&c->entries);
    trk_arena_free(&c->arena);
    *c = (trk_cutout){ 0 };
}

static int by_location(const void *a, const void *b)
{
    const trk_entry *x = a, *y = b;

    TRK_ORDER_BY(x->stream, y->stream);
    TRK_ORDER_BY(x->location, y->location);
    TRK_ORDER_BY(x->number, y->number);
    return 0;
}

/* The position comes first. Stand-ins must not come between the events of a group, so they are
 * outermost. */
static unsigned phase_of(const trk_entry *e)
{
    if (e->type == TRK_ENTRY_POSITION)
        return 0;
    return e->type != TRK_ENTRY_STAND_IN ? 2 : e->slab == e->first ? 1 : 3;
}

static int by_time(const void *a, const void *b)
{
    const trk_entry *x = a, *y = b;

    TRK_ORDER_BY(x->stream, y->stream);
    TRK_ORDER_BY(phase_of(x), phase_of(y));
    TRK_ORDER_BY(x->time, y->time);
    return by_location(a, b);
}

/* A frame has no time of its own, and gets that of the grouped event before it. */
static void arrange(trk_cutout *c)
{
    trk_entry *entries = c->entries.items;
    uint64_t time = 0;

    trk_vec_sort(&c->entries, by_location);
    for (size_t i = 0; i < c->entries.count; i++) {
        if (i && entries[i].location != entries[i - 1].location)
            time = 0;
        if (entries[i].type == TRK_ENTRY_FRAME)
            entries[i].time = time;
        else if (entries[i].type == TRK_ENTRY_EVENT && entries[i].kind != TRK_EV_METRIC)
            time = entries[i].time;
    }
    trk_vec_sort(&c->entries, by_time);
}

trk_status trk_excerpt_narrow(trk_excerpt_input *input, trk_cutout *c, bool both_ends,
                              trk_error *err)
{
    trk_cutout back = { c->slabs, c->first, c->end, .room = SIZE_MAX };
    size_t kept = 0;

    for (size_t i = 0; i < c->entries.count; i++) {
        const trk_entry *e = &c->entries.items[i];
        if (e->slab <= c->first)
            c->entries.items[kept++] = *e;
        else if (both_ends)
            trk_cutout_offer(&back, e);
    }
    c->entries.count = kept;

    bool failed = c->failed || back.failed;
    if (both_ends) {
        arrange(&back);
        trk_cutout_free(&input->back);
        input->back = back;
        input->until = trk_slab_start(c->slabs, c->end);
    }
    arrange(c);
    trk_cutout_free(&input->front);
    input->front = *c;
    input->from = trk_slab_start(c->slabs, c->first);
    *c = (trk_cutout){ 0 };
    return failed ? trk_fail_memory(err) : TRK_OK;
}

typedef struct {
    trk_stream stream;
    const trk_seeking *seeking;
    uint64_t from, until;
    trk_buf *position; /* or NULL */
    size_t due;        /* the events until the next position */
} slab_stream;

static void note_position(slab_stream *s)
{
    size_t old = s->position->len;

    s->due = POSITION_SPACING;
    if (s->seeking->tell(s->stream.source, s->position) && !s->position->failed)
        memmove(s->position->data, s->position->data + old, s->position->len -= old);
}

static trk_status fill_slabs(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    slab_stream *s = (slab_stream *)stream;
    size_t limit = batch->limit, first = 0, end;

    if (s->position && s->due == 0)
        note_position(s);
    if (s->position || s->from || s->until != UINT64_MAX)
        batch->limit = TRK_MIN(limit, s->position ? s->due : POSITION_SPACING);

    trk_status st = trk_stream_next(stream->source, batch, err);
    batch->limit = limit;
    batch->failed |= s->position && s->position->failed;
    if (st != TRK_OK)
        return st;
    s->due -= TRK_MIN(s->due, batch->count);
    while (first < batch->count && batch->events[first].time < s->from)
        first++;
    s->from = first < batch->count ? 0 : s->from;
    end = s->until == UINT64_MAX ? batch->count : first;
    while (end < batch->count && batch->events[end].time < s->until)
        end++;
    st = end < batch->count ? TRK_END : TRK_OK;
    batch->count = end - first;
    if (first)
        memmove(batch->events, batch->events + first, batch->count * sizeof *batch->events);
    return st;
}

trk_status trk_open_slabs(trk_input *reader, const trk_entry *position, uint64_t from,
                          uint64_t until, size_t memory, trk_stream **out, trk_error *err)
{
    trk_cursor c = { .data = position->content, .len = position->size };
    trk_stream *source;

    /* A large buffer would be filled with what lies behind a short stretch. */
    if (until != UINT64_MAX)
        memory = TRK_MIN(memory, 32 * TRK_KIB + reader->overhead);
    TRK_TRY(reader->ops->open(reader, position->stream, memory, &source, err));

    slab_stream *s = trk_stream_over(&source, sizeof *s, fill_slabs, NULL);
    if (!s)
        return trk_fail_memory(err);
    s->seeking = reader->seeking;
    s->from = from;
    s->until = until;
    s->due = POSITION_SPACING;

    trk_status st = c.len ? s->seeking->seek(s->stream.source, &c, err) : TRK_OK;
    if (st == TRK_OK && c.failed)
        st = trk_fail(err, TRK_E_CORRUPT, "the index has a malformed position; run tindex again");
    return trk_stream_opened(&s->stream, st, out);
}

typedef struct {
    const trk_entry *next, *end;
} entry_range;

typedef struct {
    trk_stream stream; /* its source is NULL once that has ended */
    entry_range before, after;
    uint64_t made; /* of the stand-ins of the next entry */
    uint64_t time, until;
} excerpt_stream;

static entry_range entries_of(const trk_cutout *c, uint32_t stream)
{
    size_t low = 0;

    if (c->entries.count == 0)
        return (entry_range){ 0 };
    TRK_BISECT(low, c->entries.count, i, c->entries.items[i].stream < stream);

    size_t high = low;
    TRK_BISECT(high, c->entries.count, i, c->entries.items[i].stream == stream);
    return (entry_range){ c->entries.items + low, c->entries.items + high };
}

/* An opening event has no field, or a request, or the team that its closing event names. */
static void add_stand_in(const trk_entry *e, uint64_t time, trk_batch *batch)
{
    trk_event_kind opener = trk_event_schema[e->kind].opener;
    uint64_t field = 0;

    if (opener == TRK_EV_THREAD_TEAM_BEGIN)
        field = trk_get_num(&(trk_cursor){ .data = e->content, .len = e->size });
    if (opener)
        trk_batch_add(
            batch, time, e->location, opener,
            (trk_payload){ &field, trk_schema_fixed_words(&trk_event_schema[opener]), NULL, 0 });
    trk_entry_event(e, time, batch);
}

static void add_entries(excerpt_stream *s, entry_range *range, trk_batch *batch)
{
    while (range->next != range->end && !trk_batch_full(batch)) {
        const trk_entry *e = range->next;
        s->time = TRK_MAX(s->time, e->time);
        if (e->type == TRK_ENTRY_STAND_IN)
            add_stand_in(e, s->time, batch);
        else
            trk_entry_event(e, e->kind == TRK_EV_METRIC ? e->time : s->time, batch);
        if (++s->made >= e->count) {
            s->made = 0;
            range->next++;
        }
    }
}

static trk_status fill_excerpt(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    excerpt_stream *s = (excerpt_stream *)stream;

    if (s->before.next != s->before.end) {
        add_entries(s, &s->before, batch);
        return TRK_OK;
    }
    if (!stream->source->ended) {
        trk_status st = trk_stream_next(stream->source, batch, err);
        if (st != TRK_END)
            return st;
    }
    s->time = TRK_MAX(s->time, s->until);
    add_entries(s, &s->after, batch);
    return s->after.next == s->after.end ? TRK_END : TRK_OK;
}

static trk_status open_excerpt(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                               trk_error *err)
{
    const trk_excerpt_input *x = (trk_excerpt_input *)input;
    entry_range before = entries_of(&x->front, index);
    trk_entry position = { .stream = index };
    trk_stream *source;

    if (before.next != before.end && before.next->type == TRK_ENTRY_POSITION)
        position = *before.next++;
    TRK_TRY(trk_open_slabs(input->upstream, &position, x->from, x->until, memory, &source, err));
    if (x->positions) {
        ((slab_stream *)source)->position = &x->positions[index];
        x->positions[index].len = 0;
        trk_buf_add(&x->positions[index], position.content, position.size);
    }

    excerpt_stream *s = trk_stream_over(&source, sizeof *s, fill_excerpt, NULL);
    if (!s)
        return trk_fail_memory(err);
    s->before = before;
    s->after = entries_of(&x->back, index);
    s->time = x->from ? TRK_MIN(input->defs->clock.start, x->from - 1) : 0;
    s->until = x->until;
    *out = &s->stream;
    return TRK_OK;
}

static void release_excerpt(trk_input *input)
{
    trk_cutout_free(&((trk_excerpt_input *)input)->front);
    trk_cutout_free(&((trk_excerpt_input *)input)->back);
}

trk_status trk_excerpt_input_new(trk_input *reader, trk_excerpt_input **out, trk_error *err)
{
    static const trk_input_ops ops = { .open = open_excerpt, .release = release_excerpt };
    trk_excerpt_input *x = *out = trk_input_over(sizeof *x, &ops, reader);

    if (!x)
        return trk_fail_memory(err);
    x->until = UINT64_MAX;
    return trk_input_keep_streams(&x->input, err);
}
