/* From the rows of an events table, in any order, to a trace with the definitions they imply. */
#include "formats/csv/csv.h"
#include "formats/csv/table.h"
#include "lib/model/builder.h"
#include "lib/model/ranks.h"
#include "lib/order/sort.h"

/* A process and thread that rows name. */
typedef struct {
    uint64_t id; /* of its location */
    uint64_t process, thread, events, latest;
    uint32_t group, type;
    uint32_t number; /* in order of appearance, which is what the sorter knows */
} csv_thread;

typedef struct {
    trk_input input;
    trk_builder build;
    trk_sorter sorter;
    trk_intern thread_numbers;
    TRK_VEC(csv_thread) threads;
    uint32_t *location_of; /* by a thread's number */
    trk_intern region_names;
    bool shuffled;
} reader;

static trk_status find_thread(reader *r, const trk_csv_event *event, uint32_t *number,
                              trk_error *err)
{
    uint64_t key[] = { event->process, event->thread };

    *number = trk_intern_add(&r->thread_numbers, key, sizeof key);
    if (*number == TRK_MAX_LOCATIONS)
        return trk_fail(err, TRK_E_UNSUPPORTED, "the table has more than %u threads", *number);
    if (*number == TRK_NONE ||
        (*number == r->threads.count &&
         !trk_vec_push(&r->threads, (csv_thread){ .process = key[0],
                                                  .thread = key[1],
                                                  .type = TRK_LOCATION_IS_CPU_THREAD,
                                                  .number = *number })))
        return trk_fail_memory(err);

    csv_thread *t = &r->threads.items[*number];
    r->shuffled |= event->time < t->latest;
    t->latest = event->time;
    t->type = event->location_type == TRK_NONE ? t->type : event->location_type;
    t->events++;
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
        trk_defs_emit(defs, TRK_DEF_PARAMETER, 0, trk_defs_add_string(defs, TRK_INSTANT_PARAMETER),
                      TRK_PARAMETER_IS_STRING);
    TRK_TRY(find_thread(r, event, &number, err));
    return trk_sorter_add(&r->sorter, event->time, number, event->kind,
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
    trk_csv_row_free(&table.row);
    return st;
}

static void define_regions(reader *r)
{
    for (size_t i = 0; i < r->region_names.keys.count; i++) {
        const char *name = r->region_names.keys.items[i].bytes;
        uint64_t paradigm = strncmp(name, "MPI_", 4) == 0 ? TRK_PARADIGM_MPI : TRK_PARADIGM_USER;
        trk_build_region(
            &r->build, i,
            (trk_region_fields){ name, .role = TRK_ROLE_FUNCTION, .paradigm = paradigm });
    }
}

static int by_process(const void *a, const void *b)
{
    const csv_thread *x = a, *y = b;

    TRK_ORDER_BY(x->process, y->process);
    TRK_ORDER_BY(x->thread, y->thread);
    return 0;
}

/* Ids are thread << 32 | process, as Score-P has them, or count up if those don't fit. */
static void define_processes(reader *r, uint64_t machine)
{
    csv_thread *threads = r->threads.items;
    bool fit = true;

    for (size_t i = 0; i < r->threads.count; i++)
        fit &= threads[i].process < UINT32_MAX && threads[i].thread < UINT32_MAX;
    trk_vec_sort(&r->threads, by_process);
    for (size_t i = 0; i < r->threads.count; i++) {
        uint64_t process = threads[i].process,
                 group = trk_defs_count(r->input.defs, TRK_LOCATION_GROUPS);
        if (i == 0 || process != threads[i - 1].process) {
            trk_build_process(&r->build, group, trk_name_by_number("Process", process).text,
                              machine);
            if (process != group && process < TRK_NONE)
                trk_build_property(&r->build, TRK_DEF_LOCATION_GROUP_PROPERTY, group,
                                   TRK_ORIGINAL_RANK_PROPERTY, TRK_TYPE_UINT64, process);
        }
        threads[i].group = trk_defs_count(r->input.defs, TRK_LOCATION_GROUPS) - 1;
        threads[i].id = fit ? threads[i].thread << 32 | process : i;
    }
}

static void define_threads(reader *r)
{
    trk_vec_sort(&r->threads, trk_compare_u64);
    for (uint32_t i = 0; i < r->threads.count; i++) {
        const csv_thread *t = &r->threads.items[i];
        trk_build_location(&r->build, t->id, trk_name_by_number("Thread", t->thread).text, t->type,
                           t->group);
        if (!r->input.defs->failed)
            trk_built(&r->build, TRK_LOCATIONS, i)->words[TRK_LOCATION_EVENTS] = t->events;
        r->location_of[t->number] = i;
    }
}

static trk_status define_all(reader *r, trk_error *err)
{
    trk_defs *defs = r->input.defs;
    uint64_t machine = trk_build_machine(&r->build, 0, "machine");

    r->location_of = trk_nones(r->threads.count);
    if (!r->location_of)
        return trk_fail_memory(err);
    defs->clock.start = 0;
    defs->clock.settled = true;
    define_regions(r);
    define_processes(r, machine);
    define_threads(r);
    return trk_defs_seal(defs, err);
}

static trk_status set_locations(trk_stream *stream, trk_batch *batch, trk_error *err)
{
    const uint32_t *location_of = ((reader *)stream->self)->location_of;
    trk_status st = trk_stream_next(stream->source, batch, err);

    for (size_t i = 0; i < batch->count; i++)
        trk_set_location(&batch->events[i], location_of[trk_location(&batch->events[i])]);
    return st;
}

static trk_status open_events(trk_input *input, uint32_t index, size_t memory, trk_stream **out,
                              trk_error *err)
{
    (void)index, (void)memory;
    TRK_TRY(trk_sorter_open(&((reader *)input)->sorter, out, err));
    return trk_stream_wrap(out, set_locations, input, err);
}

static void release(trk_input *input)
{
    reader *r = (reader *)input;

    trk_sorter_free(&r->sorter);
    trk_intern_free(&r->thread_numbers);
    trk_intern_free(&r->region_names);
    trk_vec_free(&r->threads);
    free(r->location_of);
}

trk_status trk_csv_read(trk_context *ctx, const char *path, trk_source *source, trk_input **out,
                        trk_error *err)
{
    static const trk_input_ops ops = { open_events, release, NULL };
    reader *r = trk_input_new_reader(sizeof *r, &ops, ctx, out);

    (void)path;
    if (!r)
        return trk_fail_memory(err);
    r->input.unordered = true;
    r->build.defs = r->input.defs;
    r->sorter = trk_sorter_new(ctx, NULL);
    TRK_TRY(add_events(r, source, err));
    TRK_TRY(define_all(r, err));
    return trk_input_set_one_stream(&r->input, err);
}
