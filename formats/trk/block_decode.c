/* From the bytes of a block to its events; see block.h. */
#include "formats/trk/block.h"

typedef struct trkf_shape {
    uint32_t head, data; /* of its events; data is the offset of a wide one's template */
    uint32_t first_step, successors;
    uint32_t first_number, numbers; /* in `positions` */
    size_t uses;
    size_t values; /* the offset of its next event's first number */
} shape;

/* With all that the loop over the sequence needs of the shape that it leads to. */
typedef struct trkf_step {
    uint32_t next_time, end_time; /* in `times` */
    uint32_t head, data;
    struct trkf_step *choices;
    uint32_t successors, to;
} step;

static bool room_for(trkf_decoder *d, trk_cursor *c, bool reserved)
{
    d->failed |= !reserved;
    c->failed |= !reserved;
    return !c->failed;
}

static void get_locations(trkf_decoder *d, trk_cursor *c, uint64_t events)
{
    uint32_t locations = trk_defs_count(d->defs, TRK_LOCATIONS);

    for (uint64_t next = 0; events && !c->failed; next++) {
        next += trkf_get_up_to(c, locations);
        trkf_run r = { (uint32_t)next, (uint32_t)trkf_get_up_to(c, events) };
        c->failed |= next >= locations || r.events == 0;
        events -= r.events;
        room_for(d, c, trk_vec_push(&d->runs, r));
    }
}

static void get_shape(trkf_decoder *d, trk_cursor *c)
{
    trk_event_kind kind = (trk_event_kind)trkf_get_up_to(c, TRK_EV_COUNT - 1);
    size_t field_words = trkf_get_count(c), attributes = trkf_get_count(c);
    uint64_t sizes = trk_wide_sizes(field_words, attributes);
    size_t count = trk_wide_words(sizes), first_number = d->positions.count;

    c->failed |= count > TRKF_MOST_WORDS - d->templates.count;
    if (c->failed ||
        !room_for(d, c, trk_vec_reserve(&d->templates, count) && trk_vec_reserve(&d->shapes, 1)))
        return;

    uint64_t *words = d->templates.items + d->templates.count;
    words[0] = sizes;
    for (size_t at = 1; at < count; at++)
        words[at] = trk_get_num(c);
    c->failed |= !trk_accept_event(d->defs, d->late, kind, words);
    if (c->failed || !room_for(d, c, trk_trk_find_numbers(kind, words, &d->positions)))
        return;

    bool wide = !trk_is_call(kind) || attributes;
    d->shapes.items[d->shapes.count++] = (shape){
        .head = kind | (wide ? TRK_WIDE : 0),
        .data = (uint32_t)(wide ? d->templates.count : words[1]),
        .first_number = (uint32_t)first_number,
        .numbers = (uint32_t)(d->positions.count - first_number),
    };
    d->templates.count += count;
}

static void get_steps(trkf_decoder *d, trk_cursor *c, uint64_t events)
{
    shape *shapes = d->shapes.items;
    uint32_t count = 0, times = 0;

    for (size_t i = 0; i < d->shapes.count; i++) {
        shapes[i].first_step = count;
        count += shapes[i].successors = (uint32_t)trkf_get_up_to(c, events - count);
    }
    if (!room_for(d, c, trk_vec_reserve(&d->steps, count + 1)))
        return;
    for (size_t from = 0; from < d->shapes.count; from++) {
        for (uint32_t i = 0; i < shapes[from].successors; i++) {
            uint64_t to = from + trk_unzigzag(trk_get_num(c));
            uint32_t uses = (uint32_t)trkf_get_up_to(c, events - times);
            c->failed |= to == 0 || to >= d->shapes.count;
            if (c->failed)
                return;
            shape *s = &shapes[to];
            d->steps.items[d->steps.count++] = (step){
                times,         times + uses, s->head, s->data, d->steps.items + s->first_step,
                s->successors, (uint32_t)to
            };
            s->uses += uses;
            times += uses;
        }
    }
    c->failed |= times != events;
}

/* Returns the words that the events take in an arena. */
static size_t get_columns(trkf_decoder *d, trk_cursor *sections, uint64_t events)
{
    trk_cursor *c = &sections[TRKF_STRUCTURE];
    size_t words = 0, values = 0;

    for (shape *s = d->shapes.items; s < d->shapes.items + d->shapes.count; s++) {
        s->values = values;
        values += s->uses * s->numbers;
        if (s->head & TRK_WIDE)
            words += s->uses * trk_wide_words(d->templates.items[s->data]);
    }
    c->failed |= words > TRKF_MOST_WORDS;
    if (c->failed ||
        !room_for(d, c,
                  trk_vec_reserve(&d->times, events) && trk_vec_reserve(&d->values, values + 1)))
        return 0;
    for (const step *s = d->steps.items; s < d->steps.items + d->steps.count; s++)
        trk_trk_get_times(sections, d->times.items + s->next_time, s->end_time - s->next_time);
    for (const shape *s = d->shapes.items; s < d->shapes.items + d->shapes.count; s++)
        for (size_t k = 0; k < s->numbers; k++)
            trk_trk_get_values(sections, d->values.items + s->values + k * s->uses, s->uses);
    return words;
}

/* Returns the event's offset in the arena, which has room. */
static uint32_t add_words(trkf_decoder *d, shape *s, trk_batch *batch)
{
    const uint64_t *template = d->templates.items + s->data;
    size_t offset = batch->arena.count, count = trk_wide_words(template[0]);
    uint64_t *words = batch->arena.items + offset;

    memcpy(words, template, count * sizeof *words);
    for (size_t k = 0; k < s->numbers; k++)
        words[d->positions.items[s->first_number + k]] = d->values.items[s->values + k * s->uses];
    s->values++;
    batch->arena.count += count;
    return (uint32_t)offset;
}

static bool replay_run(trkf_decoder *d, trkf_run r, uint64_t time, trk_cursor *sequence,
                       trk_batch *batch)
{
    const uint32_t location = trk_event_head(r.location, 0);
    const uint64_t *times = d->times.items;
    trk_cursor c = *sequence;
    step *choices = d->steps.items;
    uint32_t successors = d->shapes.items[0].successors;

    for (trk_event *out = batch->events + batch->count, *end = out + r.events; out < end; out++) {
        uint64_t choice = trk_get_num(&c);
        if (TRK_UNLIKELY(choice >= successors ||
                         choices[choice].next_time == choices[choice].end_time))
            return false;

        step *s = &choices[choice];
        time += times[s->next_time++];
        *out = (trk_event){ time, location | s->head, s->data };
        if (TRK_UNLIKELY(s->head & TRK_WIDE))
            out->data = add_words(d, &d->shapes.items[s->to], batch);
        choices = s->choices;
        successors = s->successors;
    }
    batch->count += r.events;
    *sequence = c;
    return true;
}

bool trk_trk_get_block(trkf_decoder *d, trk_cursor *c, trk_batch *batch)
{
    trkf_extent extent = trkf_get_extent(c);
    trk_cursor sections[TRKF_SECTIONS], *structure = &sections[TRKF_STRUCTURE];

    for (size_t i = 0; i < TRKF_SECTIONS; i++) {
        sections[i] = trk_trk_get_section(c, &d->rooms[i]);
        d->failed |= d->rooms[i].failed;
    }
    d->runs.count = d->shapes.count = d->steps.count = d->templates.count = d->positions.count = 0;
    if (c->failed || !room_for(d, structure, trk_vec_push(&d->shapes, (shape){ 0 })))
        return false;

    get_locations(d, structure, extent.events);
    for (size_t left = (size_t)trkf_get_up_to(structure, extent.events); left && !structure->failed;
         left--)
        get_shape(d, structure);
    if (!structure->failed)
        get_steps(d, structure, extent.events);

    size_t words = structure->failed ? 0 : get_columns(d, sections, extent.events);
    if (structure->failed ||
        !room_for(d, structure, trk_batch_reserve(batch, extent.events, words)))
        return false;
    for (size_t i = 0; i < d->runs.count; i++)
        if (!replay_run(d, d->runs.items[i], extent.earliest, &sections[TRKF_SEQUENCE], batch))
            return false;
    return !sections[TRKF_SEQUENCE].failed && !sections[TRKF_VALUES].failed;
}

void trk_trk_free_decoder(trkf_decoder *d)
{
    for (size_t i = 0; i < TRKF_SECTIONS; i++)
        trk_buf_free(&d->rooms[i]);
    free(d->runs.items);
    free(d->shapes.items);
    free(d->steps.items);
    free(d->templates.items);
    free(d->times.items);
    free(d->values.items);
    free(d->positions.items);
}
