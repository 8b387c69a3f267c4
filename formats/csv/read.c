/* From the rows of an events table, in any order, to a trace with the definitions they imply. */
#include <inttypes.h>
#include <stdio.h>

#include "formats/csv/csv.h"
#include "formats/csv/table.h"
#include "lib/model/ranks.h"
#include "lib/order/sort.h"

/* A process and thread that rows name. */
typedef struct {
    uint64_t process, thread, events;
    uint64_t id, latest;
    uint32_t number; /* in order of appearance, which is what the sorter knows */
    uint32_t group;
} place;

typedef struct {
    trk_input input;
    trk_sorter *sorter;
    trk_intern place_numbers;
    TRK_VEC(place) places;
    uint32_t *location_of; /* by a place's number */
    trk_intern region_names;
    bool shuffled;
} reader;

static trk_status find_place(reader *r, const trk_csv_event *event, uint32_t *number,
                             trk_error *err)
{
    uint64_t key[] = { event->process, event->thread };

    *number = trk_intern_add(&r->place_numbers, key, sizeof key);
    if (*number == TRK_MAX_LOCATIONS)
        return trk_fail(err, TRK_E_UNSUPPORTED, "the table has more than %u threads", *number);
    if (*number == TRK_NONE ||
        (*number == r->places.count &&
         !trk_vec_push(&r->places, (place){ key[0], key[1], .number = *number })))
        return trk_fail_memory(err);

    place *p = &r->places.items[*number];
    r->shuffled |= event->time < p->latest;
    p->latest = event->time;
    p->events++;
    return TRK_OK;
}

static trk_status add_event(reader *r, const trk_csv_event *event, trk_error *err)
{
    trk_defs *defs = r->input.defs;
    bool call = trk_is_call(event->kind);
    uint32_t number, name = call
                                ? trk_intern_add(&r->region_names, event->name, strlen(event->name))
                                : trk_defs_add_string(defs, event->name);
    uint64_t fields[] = { call ? name : 0, name };

    if (name == TRK_NONE)
        return trk_fail_memory(err);
    if (!call && trk_defs_count(defs, TRK_PARAMETERS) == 0)
        trk_defs_emit(defs, TRK_DEF_PARAMETER, 0, trk_defs_add_string(defs, TRK_CSV_INSTANT),
                      TRK_PARAMETER_IS_STRING);
    TRK_TRY(find_place(r, event, &number, err));
    return trk_sorter_add(r->sorter, event->time, number, event->kind,
                          (trk_payload){ fields, call ? 1 : 2, NULL, 0 }, err);
}

static trk_status add_events(reader *r, trk_source *source, trk_error *err)
{
    trk_csv_table table;
    trk_csv_event event;
    trk_status st = trk_csv_open(&table, r->input.ctx, source, err);

    while (st == TRK_OK && (st = trk_csv_next(&table, &event, err)) == TRK_OK)
        st = add_event(r, &event, err);
    if (r->shuffled)
        trk_note(r->input.ctx,
                 "%s: sorted the rows by time; those of one time and thread keep their order",
                 source->file.name);
    trk_csv_close(&table);
    return st;
}

static void define_regions(const reader *r, trk_defs *defs)
{
    for (size_t i = 0; i < r->region_names.keys.count; i++) {
        const char *text = r->region_names.keys.items[i].bytes;
        uint32_t name = trk_defs_add_string(defs, text);
        trk_defs_emit(defs, TRK_DEF_REGION, i, name, TRK_ROLE_FUNCTION,
                      strncmp(text, "MPI_", 4) == 0 ? TRK_PARADIGM_MPI : TRK_PARADIGM_USER,
                      TRK_NONE, 0, 0, name, trk_defs_add_string(defs, ""), 0);
    }
}

static uint32_t add_numbered_name(trk_defs *defs, const char *noun, uint64_t number)
{
    char name[64];

    snprintf(name, sizeof name, "%s %" PRIu64, noun, number);
    return trk_defs_add_string(defs, name);
}

static uint32_t define_process(trk_defs *defs, uint64_t process)
{
    uint32_t group = trk_defs_count(defs, TRK_LOCATION_GROUPS);

    trk_defs_emit(defs, TRK_DEF_LOCATION_GROUP, group, add_numbered_name(defs, "Process", process),
                  TRK_LOCATION_GROUP_IS_PROCESS, 0, TRK_NONE);
    if (process != group && process < TRK_NONE)
        trk_defs_emit(defs, TRK_DEF_LOCATION_GROUP_PROPERTY, 0, group,
                      trk_defs_add_string(defs, TRK_ORIGINAL_RANK_PROPERTY), TRK_TYPE_UINT64,
                      process);
    return group;
}

static int by_process(const void *a, const void *b)
{
    const place *x = a, *y = b;
    int order = trk_compare_u64(&x->process, &y->process);

    return order ? order : trk_compare_u64(&x->thread, &y->thread);
}

static int by_id(const void *a, const void *b)
{
    return trk_compare_u64(&((const place *)a)->id, &((const place *)b)->id);
}

/* Ids are thread << 32 | process, as Score-P has them, or count up if those don't fit. */
static void define_locations(reader *r, trk_defs *defs)
{
    place *places = r->places.items;
    size_t count = r->places.count;
    bool fit = true;

    if (count == 0)
        return;
    for (size_t i = 0; i < count; i++)
        fit &= places[i].process < UINT32_MAX && places[i].thread < UINT32_MAX;
    qsort(places, count, sizeof *places, by_process);
    for (size_t i = 0; i < count; i++) {
        bool sibling = i && places[i].process == places[i - 1].process;
        places[i].group = sibling ? places[i - 1].group : define_process(defs, places[i].process);
        places[i].id = fit ? places[i].thread << 32 | places[i].process : i;
    }
    qsort(places, count, sizeof *places, by_id);
    for (const place *p = places; p < places + count; p++)
        r->location_of[p->number] = trk_defs_emit(defs, TRK_DEF_LOCATION, p->id,
                                                  add_numbered_name(defs, "Thread", p->thread),
                                                  TRK_LOCATION_IS_CPU_THREAD, p->events, p->group);
}

static trk_status define_all(reader *r, trk_error *err)
{
    trk_defs *defs = r->input.defs;
    uint32_t machine = trk_defs_add_string(defs, "machine");

    r->location_of = trk_nones(r->places.count);
    if (!r->location_of)
        return trk_fail_memory(err);
    defs->clock.start = 0;
    defs->clock.settled = true;
    trk_defs_emit(defs, TRK_DEF_NODE, 0, machine, machine, TRK_NONE);
    define_regions(r, defs);
    define_locations(r, defs);
    return trk_defs_seal(defs, err);
}

typedef struct {
    trk_stream stream;
    const reader *reader;
    trk_stream *sorted;
} events;

static trk_status fill_events(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    const events *e = (events *)stream;
    trk_status st = e->sorted->fill(e->sorted, batch, err);

    for (size_t i = 0; i < batch->count; i++)
        trk_set_location(&batch->events[i],
                         e->reader->location_of[trk_location(&batch->events[i])]);
    return st;
}

static void close_events(trk_stream *stream)
{
    trk_stream_close(((events *)stream)->sorted);
    free(stream);
}

static trk_status open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                              trk_error *err)
{
    reader *r = (reader *)input;
    events *e = malloc(sizeof *e);

    (void)index, (void)memory;
    if (!e)
        return trk_fail_memory(err);
    *e = (events){ .stream = { .fill = fill_events, .close = close_events }, .reader = r };
    if (trk_sorter_open(r->sorter, &e->sorted, err) != TRK_OK) {
        close_events(&e->stream);
        return TRK_ERROR;
    }
    *out = &e->stream;
    return TRK_OK;
}

static void release(trk_input *input)
{
    reader *r = (reader *)input;

    trk_sorter_free(r->sorter);
    trk_intern_free(&r->place_numbers);
    trk_intern_free(&r->region_names);
    trk_vec_free(&r->places);
    free(r->location_of);
    trk_defs_free(input->defs);
}

trk_status trk_csv_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                        trk_error *err)
{
    static const trk_input_ops ops = { open_events, release, NULL };
    reader *r = trk_input_new(sizeof *r, &ops, ctx);

    (void)path;
    if (!r)
        return trk_fail_memory(err);
    *out = &r->input;
    r->input.unordered = true;
    r->input.defs = trk_defs_new();
    if (!r->input.defs)
        return trk_fail_memory(err);
    TRK_TRY(trk_sorter_new(ctx, NULL, &r->sorter, err));
    TRK_TRY(add_events(r, source, err));
    TRK_TRY(define_all(r, err));
    return trk_input_set_one_stream(&r->input, err);
}
