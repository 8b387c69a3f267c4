/* From events to the bytes of a block; see block.h. */
#include "formats/trk/block.h"

enum { KIND_BITS = TRK_WIDE | (TRK_WIDE - 1) };

typedef struct {
    uint32_t uses;
    uint32_t successors;            /* the steps that start here */
    uint32_t last_step;             /* the one of them that was taken last, or TRK_NONE */
    uint32_t first_number, numbers; /* in `positions` */
    size_t values;                  /* the offset of its next event's first number */
} shape;

typedef struct {
    uint32_t from, to;
    uint32_t choice; /* its number among the steps from its shape */
    uint32_t uses;
    uint32_t kind, data; /* of the event that first took it; the kind with TRK_WIDE */
    size_t next_time;    /* in `times` */
} step;

typedef struct {
    const trk_batch *batch;
    trk_buf sections[TRKF_SECTIONS];
    /* Shape 0 is the start of a location. The key of shape n is number n - 1: the kind, and then
     * the event's words with 0 for each plain number. */
    trk_intern keys;
    TRK_VEC(shape) shapes;
    trk_map call_shapes; /* by region and kind, for events that are not wide */
    TRK_VEC(step) steps;
    trk_map step_of; /* by both shapes */
    trk_u32_vec positions;
    trk_u64_vec key;
} encoder;

bool trk_trk_find_numbers(trk_event_kind kind, const uint64_t *words, trk_u32_vec *positions)
{
    const trk_schema *schema = &trk_event_schema[kind];
    uint32_t field_words = (uint32_t)words[0];
    size_t end = trk_wide_words(words[0]);

    if (!trk_vec_reserve(positions, end))
        return false;
    TRK_EACH_FIELD(walk, schema, field_words) {
        unsigned type = walk.field->type;
        if (type != TRK_F_ENUM && type != TRK_F_FLAGS && type != TRK_F_REF)
            positions->items[positions->count++] = 1 + (uint32_t)trk_walk_last(walk);
    }
    for (uint32_t at = 1 + field_words; at < end; at += TRK_ATTR_WORDS)
        if (trk_type_table(words[at + TRK_ATTR_TYPE]) == TRK_NO_TABLE)
            positions->items[positions->count++] = at + TRK_ATTR_VALUE;
    return true;
}

/* The number of a shape, which is added if it is new; 0 if memory runs out. */
static uint32_t shape_of_words(encoder *e, trk_event_kind kind, const uint64_t *words)
{
    size_t count = trk_wide_words(words[0]), first = e->positions.count;

    if (!trk_vec_reserve(&e->key, count + 1) || !trk_vec_reserve(&e->shapes, 1) ||
        !trk_trk_find_numbers(kind, words, &e->positions))
        return 0;
    e->key.items[0] = kind;
    memcpy(e->key.items + 1, words, count * sizeof *words);
    for (size_t i = first; i < e->positions.count; i++)
        e->key.items[1 + e->positions.items[i]] = 0;

    uint32_t number = trk_intern_add(&e->keys, e->key.items, (count + 1) * sizeof *words) + 1;
    if (number == e->shapes.count)
        e->shapes.items[e->shapes.count++] =
            (shape){ .last_step = TRK_NONE,
                     .first_number = (uint32_t)first,
                     .numbers = (uint32_t)(e->positions.count - first) };
    else
        e->positions.count = first;
    return number;
}

static uint32_t shape_of(encoder *e, const trk_event *ev)
{
    if (trk_is_wide(ev))
        return shape_of_words(e, trk_kind(ev), e->batch->arena.items + ev->data);

    uint64_t *known = trk_map_slot_for(&e->call_shapes, (uint64_t)ev->data << 8 | trk_kind(ev));
    if (known && *known == 0)
        *known =
            shape_of_words(e, trk_kind(ev), (const uint64_t[]){ trk_wide_sizes(1, 0), ev->data });
    return known ? (uint32_t)*known : 0;
}

/* The step from a shape to an event, which is added if it is new; TRK_NONE if memory runs out. */
static uint32_t find_step(encoder *e, uint32_t from, const trk_event *ev)
{
    uint32_t to = shape_of(e, ev);
    uint64_t *known = to ? trk_map_slot_for(&e->step_of, (uint64_t)from << 32 | to) : NULL;

    if (known && *known == 0 &&
        trk_vec_push(&e->steps, (step){ .from = from,
                                        .to = to,
                                        .choice = e->shapes.items[from].successors++,
                                        .kind = ev->head & KIND_BITS,
                                        .data = ev->data }))
        *known = e->steps.count;
    return known ? (uint32_t)*known - 1 : TRK_NONE;
}

/* Whether two wide events differ in nothing but the plain numbers of this shape. */
static bool have_shape(const encoder *e, const shape *s, const uint64_t *a, const uint64_t *b)
{
    const uint32_t *number = e->positions.items + s->first_number;
    size_t count = trk_wide_words(a[0]), differing = 0;

    if (a[0] != b[0])
        return false;
    /* Counting takes no branch that depends on the words. */
    for (size_t at = 1; at < count; at++)
        differing += a[at] != b[at];
    for (size_t k = 0; k < s->numbers; k++)
        differing -= a[number[k]] != b[number[k]];
    return differing == 0;
}

static bool takes_step(const encoder *e, const step *s, const trk_event *ev)
{
    const uint64_t *arena = e->batch->arena.items;

    if (s->kind != (ev->head & KIND_BITS))
        return false;
    return trk_is_wide(ev)
               ? have_shape(e, &e->shapes.items[s->to], arena + s->data, arena + ev->data)
               : s->data == ev->data;
}

static bool starts_location(const trk_event *events, size_t i)
{
    return i == 0 || trk_location(&events[i]) != trk_location(&events[i - 1]);
}

/* The arena is in time order, so the words of one location's events lie far apart. */
static TRK_ALWAYS_INLINE void prefetch_words(const encoder *e, const trk_event *events, size_t i,
                                             size_t count)
{
    enum { DISTANCE = 12 };

    if (i + DISTANCE < count && trk_is_wide(&events[i + DISTANCE])) {
        const trk_u64_vec *arena = &e->batch->arena;
        size_t start = events[i + DISTANCE].data;
        __builtin_prefetch(arena->items + start);
        __builtin_prefetch(arena->items + TRK_MIN(start + 8, arena->count));
    }
}

/* Finds each event's step, and writes the sequence. False if memory runs out. */
static bool find_steps(encoder *e, const trk_event *events, size_t count, uint32_t *step_of_event)
{
    uint32_t from = 0;

    for (size_t i = 0; i < count; i++) {
        prefetch_words(e, events, i, count);
        if (starts_location(events, i))
            from = 0;

        uint32_t taken = e->shapes.items[from].last_step;
        if (taken == TRK_NONE || !takes_step(e, &e->steps.items[taken], &events[i]))
            taken = find_step(e, from, &events[i]);
        if (taken == TRK_NONE)
            return false;
        step *s = &e->steps.items[taken];
        s->uses++;
        step_of_event[i] = e->shapes.items[from].last_step = taken;
        trk_add_num(&e->sections[TRKF_SEQUENCE], s->choice);
        from = s->to;
    }
    return true;
}

static void add_locations(trk_buf *out, const trk_event *events, size_t count)
{
    for (size_t first = 0, next = 0, i = 1; i <= count; i++) {
        if (i < count && !starts_location(events, i))
            continue;
        trk_add_num(out, trk_location(&events[first]) - next);
        trk_add_num(out, i - first);
        next = trk_location(&events[first]) + 1;
        first = i;
    }
}

static void add_shapes(encoder *e)
{
    trk_buf *out = &e->sections[TRKF_STRUCTURE];

    trk_add_num(out, e->keys.keys.count);
    for (size_t i = 0; i < e->keys.keys.count; i++) {
        const uint64_t *key = (const uint64_t *)e->keys.keys.items[i].bytes;
        trk_add_num(out, key[0]);
        trk_add_num(out, (uint32_t)key[1]);
        trk_add_num(out, key[1] >> 32);
        for (size_t at = 1; at < trk_wide_words(key[1]); at++)
            trk_add_num(out, key[1 + at]);
    }
}

/* Writes the steps shape by shape, and fills `order` with them in that order. Gives each column its
 * place, and returns the number of values. */
static size_t add_steps(encoder *e, uint32_t *order)
{
    trk_buf *out = &e->sections[TRKF_STRUCTURE];
    size_t offset = 0, times = 0, values = 0;

    for (shape *s = e->shapes.items; s < e->shapes.items + e->shapes.count; s++) {
        trk_add_num(out, s->successors);
        s->values = offset;
        offset += s->successors;
    }
    for (uint32_t i = 0; i < e->steps.count; i++)
        order[e->shapes.items[e->steps.items[i].from].values + e->steps.items[i].choice] = i;
    for (size_t i = 0; i < e->steps.count; i++) {
        step *s = &e->steps.items[order[i]];
        trk_add_num(out, trk_zigzag((uint64_t)s->to - s->from));
        trk_add_num(out, s->uses);
        s->next_time = times;
        times += s->uses;
        e->shapes.items[s->to].uses += s->uses;
    }
    for (shape *s = e->shapes.items; s < e->shapes.items + e->shapes.count; s++) {
        s->values = values;
        values += (size_t)s->uses * s->numbers;
    }
    return values;
}

static void fill_columns(encoder *e, const trk_event *events, trkf_extent extent,
                         const uint32_t *step_of_event, uint64_t *times, uint64_t *values)
{
    for (size_t i = 0; i < extent.events; i++) {
        prefetch_words(e, events, i, extent.events);

        step *taken = &e->steps.items[step_of_event[i]];
        times[taken->next_time++] =
            events[i].time - (taken->from ? events[i - 1].time : extent.earliest);
        if (!trk_is_wide(&events[i]))
            continue;

        shape *s = &e->shapes.items[taken->to];
        const uint64_t *words = e->batch->arena.items + events[i].data;
        for (size_t k = 0, at = s->values++; k < s->numbers; k++, at += s->uses)
            values[at] = words[e->positions.items[s->first_number + k]];
    }
}

static void end_column(encoder *e, trkf_encoder_arrays *arrays, unsigned section)
{
    e->sections[section].failed |= !trk_vec_push(&arrays->ends[section], e->sections[section].len);
}

static void add_columns(encoder *e, const trk_event *events, trkf_extent extent,
                        trkf_encoder_arrays *arrays)
{
    uint32_t *order = trk_zeroed(e->steps.count, sizeof *order);
    size_t numbers = order ? extent.events + add_steps(e, order) : 0;

    e->sections[TRKF_STRUCTURE].failed |= !order || !trk_vec_reserve(&arrays->columns, numbers);
    if (!e->sections[TRKF_STRUCTURE].failed) {
        uint64_t *column = arrays->columns.items;
        fill_columns(e, events, extent, arrays->steps.items, column, column + extent.events);
        for (size_t i = 0; i < e->steps.count; column += e->steps.items[order[i++]].uses) {
            trk_trk_add_times(e->sections, column, e->steps.items[order[i]].uses);
            end_column(e, arrays, TRKF_HIGH_BITS);
        }
        end_column(e, arrays, TRKF_VALUES);
        for (const shape *s = e->shapes.items; s < e->shapes.items + e->shapes.count; s++) {
            for (size_t k = 0; k < s->numbers; k++, column += s->uses) {
                trk_trk_add_values(e->sections, column, s->uses);
                end_column(e, arrays, TRKF_VALUES);
            }
        }
    }
    free(order);
}

static trkf_extent measure(const trk_event *events, size_t count)
{
    trkf_extent extent = { count, UINT64_MAX, 0 };

    for (size_t i = 0; i < count; i++) {
        extent.earliest = TRK_MIN(extent.earliest, events[i].time);
        extent.latest = TRK_MAX(extent.latest, events[i].time);
    }
    return extent;
}

void trk_trk_free_arrays(trkf_encoder_arrays *arrays)
{
    trk_vec_free(&arrays->steps);
    trk_vec_free(&arrays->columns);
    for (size_t i = 0; i < TRKF_SECTIONS; i++)
        trk_vec_free(&arrays->ends[i]);
    trk_trk_free_packer(&arrays->packer);
}

void trk_trk_add_block(trk_buf *out, const trk_batch *batch, const trk_event *events, size_t count,
                       int level, trkf_encoder_arrays *arrays)
{
    /* Noise has no repetition for a higher level to find. */
    const int levels[TRKF_SECTIONS] = { level, level, 1, TRKF_STORE, level };
    encoder e = { .batch = batch };
    trkf_extent extent = measure(events, count);

    out->failed |= !trk_vec_reserve(&arrays->steps, count) ||
                   !trk_vec_push(&e.shapes, (shape){ .last_step = TRK_NONE }) ||
                   !find_steps(&e, events, count, arrays->steps.items);
    if (!out->failed) {
        add_locations(&e.sections[TRKF_STRUCTURE], events, count);
        add_shapes(&e);
        add_columns(&e, events, extent, arrays);
    }
    trkf_add_extent(out, extent);
    for (size_t i = 0; i < TRKF_SECTIONS; i++) {
        trk_trk_add_columns(out, &e.sections[i], &arrays->ends[i], levels[i], &arrays->packer);
        arrays->ends[i].count = 0;
    }
    trk_intern_free(&e.keys);
    trk_map_free(&e.call_shapes);
    trk_map_free(&e.step_of);
    free(e.shapes.items);
    free(e.steps.items);
    free(e.positions.items);
    free(e.key.items);
}
