/* Pajé: calls as states, messages and launches as links and metrics as variables.
 *
 * Its lines have to be in time order, but only later events show that a send has a receive, or
 * that a thread has ended. So the lines go through the sorter as records. */
#include <inttypes.h>
#include <math.h>

#include "lib/base/map.h"
#include "lib/base/number.h"
#include "lib/export/names.h"
#include "lib/export/omissions.h"
#include "lib/export/slices.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"
#include "lib/open/format.h"
#include "lib/order/sort.h"

/* The numbers that start the lines. */
typedef enum {
    CONTAINER_TYPE,
    STATE_TYPE,
    LINK_TYPE,
    VARIABLE_TYPE,
    STATE_VALUE,
    CREATE,
    DESTROY,
    PUSH,
    POP,
    START_LINK,
    END_LINK,
    SET_VARIABLE,
    LINE_COUNT
} line_kind;

/* clang-format off */
#define FIELD(name, type) "%\t" name " " type "\n"
#define WORD(name)        FIELD(name, "string")
#define DEFINES           WORD("Alias") WORD("Type")
#define HAPPENS           FIELD("Time", "date") WORD("Type")
#define NAME_AND_COLOR    WORD("Name") FIELD("Color", "color")

static const struct {
    const char *name, *fields;
} declarations[LINE_COUNT] = {
    { "DefineContainerType", DEFINES WORD("Name") },
    { "DefineStateType", DEFINES WORD("Name") },
    { "DefineLinkType", DEFINES WORD("StartContainerType") WORD("EndContainerType") WORD("Name") },
    { "DefineVariableType", DEFINES NAME_AND_COLOR },
    { "DefineEntityValue", DEFINES NAME_AND_COLOR },
    { "CreateContainer", HAPPENS WORD("Alias") WORD("Container") WORD("Name") },
    { "DestroyContainer", HAPPENS WORD("Name") },
    { "PushState", HAPPENS WORD("Container") WORD("Value") },
    { "PopState", HAPPENS WORD("Container") },
    { "StartLink", HAPPENS WORD("StartContainer") WORD("Container") WORD("Key") WORD("Value") },
    { "EndLink", HAPPENS WORD("EndContainer") WORD("Container") WORD("Key") WORD("Value") },
    { "SetVariable", HAPPENS WORD("Container") FIELD("Value", "double") },
};
/* clang-format on */

/* The words of a record. The subject is the number of a state's value, of a variable or of a link,
 * and the amount is a variable's value or a link's bytes. A link's number is doubled, and odd for
 * a launch. */
enum { KIND, LOCATION, SUBJECT, AMOUNT, RECORD_WORDS };

/* The entries of a table that are in use. Those of one name are one. */
typedef struct {
    trk_used_names spelled;
    trk_map number_of;
    trk_intern names;
} name_table;

/* The container of a location. */
typedef struct {
    uint64_t last; /* the time of its latest event */
    bool created;
} container;

typedef struct {
    const trk_defs *defs;
    trk_sorter sorter;
    container *containers;  /* by location */
    uint32_t *live_threads; /* by process: those that are yet to end */
    bool *begun;            /* by process */
    uint64_t *processes;
    name_table regions, members;
    trk_buf text;
    trk_omissions omissions;
    uint64_t lone_ends, not_finite;
    bool has_launches;
} writer;

static trk_status record(writer *w, uint64_t time, line_kind kind, uint64_t location,
                         uint64_t subject, uint64_t amount, trk_error *err)
{
    uint64_t words[RECORD_WORDS] = { kind, location, subject, amount };

    return trk_sorter_add(&w->sorter, time, 0, TRK_EV_SLICE,
                          (trk_payload){ words, RECORD_WORDS, NULL, 0 }, err);
}

static void spell_name(const void *defs, trk_buf *out, trk_table table, uint64_t ref)
{
    trk_plain_text(out, defs, table, ref, '"', '\'');
}

static trk_status find_number(writer *w, trk_table table, uint64_t ref, uint64_t *number,
                              trk_error *err)
{
    name_table *v = table == TRK_REGIONS ? &w->regions : &w->members;
    const uint64_t *known = trk_map_find(&v->number_of, ref);

    if (known) {
        *number = *known;
        return TRK_OK;
    }
    w->text.len = 0;
    trk_buf_name(&w->text, &v->spelled, ref);
    *number = w->text.failed ? TRK_NONE : trk_intern_add(&v->names, w->text.data, w->text.len);
    return *number != TRK_NONE && trk_map_put(&v->number_of, ref, *number) ? TRK_OK
                                                                           : trk_fail_memory(err);
}

static trk_status record_samples(writer *w, const trk_event *ev, trk_payload metric, trk_error *err)
{
    for (size_t i = 0; i < trk_plain_samples(metric); i++) {
        uint64_t member = trk_plain_member(w->defs, metric, i), variable;
        double value = trk_plain_double(metric.fields + TRK_METRIC_VALUES + 2 * i) *
                       trk_plain_scale(w->defs, member);
        if (!isfinite(value)) {
            w->not_finite++;
            continue;
        }
        TRK_TRY(find_number(w, TRK_METRIC_MEMBERS, member, &variable, err));
        TRK_TRY(record(w, ev->time, SET_VARIABLE, trk_location(ev), variable,
                       trk_double_to_bits(value), err));
    }
    return TRK_OK;
}

static trk_status record_link(writer *w, const uint64_t *message, bool launch, trk_error *err)
{
    uint64_t number = 2 * message[TRK_MESSAGE_NUMBER] + launch, bytes = message[TRK_MESSAGE_BYTES];

    if (!trk_has_both_ends(message)) {
        w->lone_ends++;
        return TRK_OK;
    }
    w->has_launches |= launch;
    TRK_TRY(record(w, message[TRK_MESSAGE_SENT], START_LINK, message[TRK_MESSAGE_FROM], number,
                   bytes, err));
    return record(w, message[TRK_MESSAGE_RECEIVED], END_LINK, message[TRK_MESSAGE_TO], number,
                  bytes, err);
}

static trk_status record_event(writer *w, const trk_event *ev, trk_payload event, trk_error *err)
{
    uint32_t location = trk_location(ev);
    uint64_t value;

    if (trk_kind(ev) == TRK_EV_MESSAGE || trk_kind(ev) == TRK_EV_LAUNCH)
        return record_link(w, event.fields, trk_kind(ev) == TRK_EV_LAUNCH, err);
    if (!w->containers[location].created) {
        w->live_threads[w->defs->ranks->process_of[location]]++;
        TRK_TRY(record(w, ev->time, CREATE, location, 0, 0, err));
    }
    w->containers[location] = (container){ ev->time, true };
    if (trk_kind(ev) == TRK_EV_SLICE)
        return record(w, ev->time, POP, location, 0, 0, err);
    if (trk_kind(ev) == TRK_EV_METRIC)
        return record_samples(w, ev, event, err);
    if (trk_kind(ev) != TRK_EV_ENTER)
        return TRK_OK;
    TRK_TRY(find_number(w, TRK_REGIONS, event.fields[0], &value, err));
    return record(w, ev->time, PUSH, location, value, 0, err);
}

static trk_status record_batch(trk_lane *lane, trk_batch *batch)
{
    writer *w = lane->self;

    trk_omissions_count(&w->omissions, batch);
    for (size_t i = 0; i < batch->count; i++)
        TRK_TRY(record_event(w, &batch->events[i],
                             trk_event_payload(batch, &batch->events[i], &(uint64_t){ 0 }),
                             lane->err));
    return TRK_OK;
}

static trk_status record_all(writer *w, trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops consumer = { .order = TRK_BY_TIME, .batch = record_batch };
    uint32_t locations = trk_defs_count(w->defs, TRK_LOCATIONS);

    w->containers = trk_zeroed(locations, sizeof *w->containers);
    w->live_threads = trk_zeroed(w->defs->ranks->process_count, sizeof *w->live_threads);
    w->begun = trk_zeroed(w->defs->ranks->process_count, sizeof *w->begun);
    w->processes = trk_plain_processes(w->defs);
    if (!w->containers || !w->live_threads || !w->begun || !w->processes)
        return trk_fail_memory(err);
    TRK_TRY(trk_names_init(&w->regions.spelled, w->defs, TRK_REGIONS, spell_name, w->defs, err));
    TRK_TRY(
        trk_names_init(&w->members.spelled, w->defs, TRK_METRIC_MEMBERS, spell_name, w->defs, err));
    w->sorter = trk_sorter_new(pipeline->ctx, NULL);
    TRK_TRY(trk_pipeline_run(pipeline, &consumer, w, err));
    for (uint32_t location = 0; location < locations; location++)
        if (w->containers[location].created)
            TRK_TRY(record(w, w->containers[location].last, DESTROY, location, 0, 0, err));
    return TRK_OK;
}

/* A name has the same colour in every trace. */
static void put_name_table(trk_buf *out, const name_table *v, line_kind kind, char prefix,
                           const char *type)
{
    for (size_t i = 0; i < v->names.keys.count; i++) {
        const char *name = v->names.keys.items[i].bytes;
        uint64_t hash = 0;
        for (const char *at = name; *at; at++)
            hash = trk_hash_u64(hash + (uint8_t)*at);
        trk_buf_printf(out, "%u %c%zu %s \"%s\" \"0.%u 0.%u 0.%u\"\n", kind, prefix, i, type, name,
                       2 + (unsigned)(hash & 7), 2 + (unsigned)(hash >> 3 & 7),
                       2 + (unsigned)(hash >> 6 & 7));
    }
}

static void put_header(const writer *w, trk_buf *out)
{
    for (line_kind kind = 0; kind < LINE_COUNT; kind++)
        trk_buf_printf(out, "%%EventDef Paje%s %u\n%s%%EndEventDef\n", declarations[kind].name,
                       kind, declarations[kind].fields);
    trk_buf_printf(out, "%u P 0 Process\n%u T P Thread\n%u S T Region\n%u L 0 T T Message\n",
                   CONTAINER_TYPE, CONTAINER_TYPE, STATE_TYPE, LINK_TYPE);
    if (w->has_launches)
        trk_buf_printf(out, "%u K 0 T T Launch\n", LINK_TYPE);
    put_name_table(out, &w->members, VARIABLE_TYPE, 'v', "T");
    put_name_table(out, &w->regions, STATE_VALUE, 'r', "S");
}

static void put_word(trk_buf *out, const char *prefix, uint64_t number)
{
    trk_buf_text(out, prefix);
    trk_buf_u64(out, number);
}

static void begin_line(const writer *w, trk_buf *out, uint64_t kind, uint64_t time)
{
    const trk_clock *clock = &w->defs->clock;
    char *at = trk_buf_room(out, TRK_NUMBER_MAX + TRK_SECONDS_MAX);

    if (!at)
        return;
    at = trk_put_u64(at, kind);
    *at++ = ' ';
    trk_buf_commit(out, trk_put_seconds(at, time - TRK_MIN(time, clock->start), clock->resolution,
                                        trk_seconds_decimals(clock->resolution)));
}

/* A process begins with the first of its threads. */
static void put_creation(writer *w, trk_buf *out, uint64_t time, uint32_t location)
{
    uint32_t process = w->defs->ranks->process_of[location];

    if (!w->begun[process]) {
        begin_line(w, out, CREATE, time);
        trk_buf_printf(out, " P p%u 0 \"Process %" PRIu64 "\"\n", process, w->processes[location]);
        w->begun[process] = true;
    }
    begin_line(w, out, CREATE, time);
    trk_buf_printf(out, " T t%u p%u \"%" PRIu64 ".%u ", location, process, w->processes[location],
                   w->defs->ranks->thread_of[location]);
    spell_name(w->defs, out, TRK_LOCATIONS, location);
    trk_buf_text(out, "\"\n");
}

static void put_record(writer *w, trk_buf *out, uint64_t time, const uint64_t *words)
{
    uint32_t location = (uint32_t)words[LOCATION], process = w->defs->ranks->process_of[location];

    if (words[KIND] == CREATE) {
        put_creation(w, out, time, location);
        return;
    }
    begin_line(w, out, words[KIND], time);
    switch (words[KIND]) {
    case DESTROY:
        put_word(out, " T t", location);
        if (--w->live_threads[process] == 0) {
            trk_buf_char(out, '\n');
            begin_line(w, out, DESTROY, time);
            put_word(out, " P p", process);
        }
        break;
    case PUSH:
        put_word(out, " S t", location);
        put_word(out, " r", words[SUBJECT]);
        break;
    case POP:
        put_word(out, " S t", location);
        break;
    case SET_VARIABLE:
        put_word(out, " v", words[SUBJECT]);
        put_word(out, " t", location);
        trk_buf_char(out, ' ');
        trk_plain_number(out, (const uint64_t[]){ TRK_TYPE_DOUBLE, words[AMOUNT] });
        break;
    default:
        put_word(out, words[SUBJECT] % 2 ? " K t" : " L t", location);
        put_word(out, " 0 ", words[SUBJECT] / 2);
        put_word(out, " ", words[AMOUNT]);
    }
    trk_buf_char(out, '\n');
}

static trk_status put_all(writer *w, trk_sink *sink, trk_error *err)
{
    trk_batch batch = { .limit = 4096 };
    trk_stream *stream = NULL;
    trk_status st = trk_sorter_open(&w->sorter, &stream, err);

    w->text.len = 0;
    put_header(w, &w->text);
    while (st == TRK_OK && (st = trk_sink_drain(sink, &w->text, err)) == TRK_OK &&
           (st = trk_stream_next(stream, &batch, err)) == TRK_OK)
        for (size_t i = 0; i < batch.count; i++)
            put_record(w, &w->text, batch.events[i].time, trk_fields(&batch, &batch.events[i]));
    trk_stream_close(stream);
    trk_batch_free(&batch);
    return st == TRK_END ? trk_sink_finish(sink, err) : st;
}

static bool is_shown(trk_event_kind kind)
{
    return trk_event_schema[kind].classes & (TRK_CLASS_REGION | TRK_CLASS_METRIC) ||
           trk_has_envelope(kind);
}

static void close_name_table(name_table *v, trk_context *ctx)
{
    trk_names_close(&v->spelled, ctx);
    trk_map_free(&v->number_of);
    trk_intern_free(&v->names);
}

static trk_status write_paje(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    TRK_TRY(trk_pipeline_slice(
        pipeline, TRK_WANT_SLICES | TRK_WANT_ENTERS | TRK_WANT_MESSAGES | TRK_WANT_LAUNCHES, err));

    writer w = { .defs = pipeline->input->defs };
    trk_sink sink = { 0 };
    trk_status st = record_all(&w, pipeline, err);
    if (st == TRK_OK)
        st = trk_output_create(out, NULL, &sink, err);
    if (st == TRK_OK)
        st = put_all(&w, &sink, err);
    trk_omissions_lose(&w.omissions, pipeline, is_shown, "events");
    trk_lose(pipeline->ctx, w.lone_ends, "messages that lack their send or their receive");
    trk_lose(pipeline->ctx, w.not_finite, "metric values that are not finite");
    trk_sink_close(&sink);
    trk_sorter_free(&w.sorter);
    close_name_table(&w.regions, pipeline->ctx);
    close_name_table(&w.members, pipeline->ctx);
    trk_buf_free(&w.text);
    free(w.containers);
    free(w.live_threads);
    free(w.begun);
    free(w.processes);
    return st;
}

const trk_format trk_format_paje = {
    .name = "paje",
    .summary = "states, links and variables, for ViTE and PajeNG",
    .suffixes = { ".paje" },
    .write = write_paje,
};
