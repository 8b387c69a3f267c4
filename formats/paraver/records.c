/* From the lines after the header to sorted records. A line is checked as a whole before any of it
 * is kept, so that a salvage can go on with the next. */
#include <inttypes.h>

#include "formats/paraver/reader.h"
#include "lib/base/number.h"

/* The fields after a line's kind. */
enum { CPU, APPLICATION, TASK, THREAD, WHERE };
enum { STATE_BEGIN = WHERE, STATE_END, STATE_VALUE, STATE_FIELDS };
enum { EVENT_TIME = WHERE, EVENT_PAIRS };
enum {
    LOGICAL_SEND = WHERE,
    PHYSICAL_SEND,
    RECEIVER,
    LOGICAL_RECEIVE = RECEIVER + WHERE,
    PHYSICAL_RECEIVE,
    BYTES,
    TAG,
    MESSAGE_FIELDS
};
enum { COMM_APPLICATION, COMM_ID, COMM_SIZE, COMM_TASKS };

/* Only values, tags and the members of communicators may be negative. */
static bool may_be_negative(char kind, size_t field)
{
    return (kind == '2' && field > EVENT_PAIRS && (field - EVENT_PAIRS) % 2) ||
           (kind == '3' && field == TAG) || (kind == 'c' && field >= COMM_TASKS);
}

static trk_status bad_field(const prv_reader *r, const char *at, const char *end, trk_error *err)
{
    const char *colon = memchr(at, ':', (size_t)(end - at));

    return trk_prv_fail(r, err, "field %zu is '%.*s', and not a whole number from 0 to 2^64 - 1",
                        r->fields.count + 2, (int)TRK_MIN((colon ? colon : end) - at, 40), at);
}

static trk_status split(prv_reader *r, prv_line line, trk_error *err)
{
    char kind = *line.at;
    size_t most = kind == 'c' ? COMM_TASKS + TRK_MAX_LOCATIONS : EVENT_PAIRS + 2 * PRV_MOST_PAIRS;

    r->fields.count = 0;
    for (const char *at = line.at + 1; at < line.end;) {
        const char *start = ++at;
        bool negative = *at == '-' && may_be_negative(kind, r->fields.count);
        uint64_t value;

        at += negative;
        if (!trk_parse_u64(&at, &value) || (at < line.end && *at != ':'))
            return bad_field(r, start, line.end, err);
        if (r->fields.count == most)
            return trk_fail_line(err, TRK_E_UNSUPPORTED, r->file, r->line,
                                 "the line has more fields than the limit of %zu", most + 1);
        if (!trk_vec_push(&r->fields, negative ? 0 - value : value))
            return trk_fail_memory(err);
    }
    return TRK_OK;
}

static trk_status add_thread(prv_reader *r, uint64_t id, uint32_t *number, trk_error *err)
{
    uint64_t *slot = trk_map_slot_for(&r->thread_of, id);
    prv_thread added = { .id = id, .number = (uint32_t)r->threads.count };

    if (!slot || (!*slot && !trk_vec_push(&r->threads, added)))
        return trk_fail_memory(err);
    if (!*slot)
        *slot = r->threads.count;
    *number = (uint32_t)*slot - 1;
    return TRK_OK;
}

static trk_status check_range(const prv_reader *r, const char *noun, uint64_t number, size_t count,
                              trk_error *err)
{
    if (number - 1 < count)
        return TRK_OK;
    return trk_prv_fail(r, err, "the record names %s %" PRIu64 ", but the header declares %zu",
                        noun, number, count);
}

static trk_status find_thread(prv_reader *r, const uint64_t *where, uint32_t *number,
                              trk_error *err)
{
    TRK_TRY(check_range(r, "application", where[APPLICATION], r->applications.count, err));

    const prv_application *application = &r->applications.items[where[APPLICATION] - 1];
    TRK_TRY(check_range(r, "task", where[TASK], application->tasks, err));

    uint64_t task = application->first_task + where[TASK] - 1;
    TRK_TRY(check_range(r, "thread", where[THREAD], r->tasks.items[task].threads, err));
    return add_thread(r, (where[THREAD] - 1) << 32 | task, number, err);
}

static void note_calls(prv_reader *r, prv_thread *thread, bool mpi)
{
    prv_application *application =
        &r->applications.items[r->tasks.items[trk_prv_task_of(thread)].application];

    r->has_calls = thread->has_calls = application->has_calls = true;
    application->has_mpi |= mpi;
}

/* Stores the words after the head in *body. */
static trk_status add_record(prv_reader *r, const prv_thread *thread, uint64_t time,
                             prv_record_kind kind, size_t words, uint64_t **body, trk_error *err)
{
    uint64_t *record;

    TRK_TRY(trk_external_sort_add(&r->records, PRV_BODY + words, &record, err));
    record[PRV_TIME] = time;
    record[PRV_PLACE] = thread->id * PRV_RECORD_KINDS + kind;
    record[PRV_HEAD] = (prv_head){ { thread->number, (uint32_t)words / 2 } }.word;
    *body = record + PRV_BODY;
    return TRK_OK;
}

static trk_status check_count(const prv_reader *r, const char *noun, size_t count, trk_error *err)
{
    if (r->fields.count == count)
        return TRK_OK;
    return trk_prv_fail(r, err, "%s has %zu fields, but this one has %zu", noun, count + 1,
                        r->fields.count + 1);
}

static trk_status read_state(prv_reader *r, trk_error *err)
{
    const uint64_t *f = r->fields.items;
    uint32_t number;

    TRK_TRY(check_count(r, "a state record", STATE_FIELDS, err));
    if (f[STATE_END] < f[STATE_BEGIN])
        return trk_prv_fail(r, err, "the state ends at %" PRIu64 ", before its begin at %" PRIu64,
                            f[STATE_END], f[STATE_BEGIN]);
    TRK_TRY(find_thread(r, f, &number, err));

    prv_thread *thread = &r->threads.items[number];
    r->lost.states++;
    r->latest = TRK_MAX(r->latest, f[STATE_END]);
    thread->last_state = TRK_MAX(thread->last_state, f[STATE_END]);
    for (uint32_t ends = 0; ends < 2 && !r->has_calls; ends++) {
        uint64_t *body;
        TRK_TRY(add_record(r, thread, f[STATE_BEGIN + ends], PRV_PAIRS, 2, &body, err));
        memcpy(body, &(prv_pair){ PRV_STATES, ends, f[STATE_VALUE] }, sizeof(prv_pair));
    }
    return TRK_OK;
}

/* Counters mostly come in the same order, so the search starts after the one before. */
static uint32_t counter_slot(prv_reader *r, prv_thread *thread, uint32_t type, uint32_t *next)
{
    uint32_t count = (uint32_t)thread->counters.count;

    for (uint32_t i = 0, slot = *next; i < count; i++, slot++) {
        slot = slot < count ? slot : 0;
        if (thread->counters.items[slot] == type) {
            *next = slot + 1;
            return slot;
        }
    }
    if (count < PRV_MOST_COUNTERS && trk_prv_expect(r, trk_vec_push(&thread->counters, type)))
        return count;
    r->lost.counters++;
    return TRK_NONE;
}

static trk_status read_event(prv_reader *r, trk_error *err)
{
    const uint64_t *f = r->fields.items;
    size_t count = r->fields.count;
    uint32_t number, next_slot = 0;
    uint64_t *body;

    if (count < EVENT_PAIRS + 2 || (count - EVENT_PAIRS) % 2)
        return trk_prv_fail(r, err,
                            "an event record has 6 fields and then pairs of a type and a value, "
                            "but this one has %zu fields",
                            count + 1);
    TRK_TRY(find_thread(r, f, &number, err));

    prv_thread *thread = &r->threads.items[number];
    thread->last = TRK_MAX(thread->last, f[EVENT_TIME]);
    r->latest = TRK_MAX(r->latest, f[EVENT_TIME]);
    TRK_TRY(add_record(r, thread, f[EVENT_TIME], PRV_PAIRS, count - EVENT_PAIRS, &body, err));
    for (size_t i = EVENT_PAIRS; i < count; i += 2) {
        prv_pair pair = { trk_prv_find_type(r, f[i]), 0, f[i + 1] };
        if (pair.type == TRK_NONE)
            return trk_fail_memory(err);

        prv_type *type = &r->types.items[pair.type];
        if (!type->classified)
            trk_prv_classify(r, type);
        if (type->meaning == PRV_INCREASE)
            pair.slot = counter_slot(r, thread, pair.type, &next_slot);
        else if (type->meaning == PRV_RUN)
            r->running += pair.value ? 1 : -1;
        else if (trk_prv_is_call(type->meaning) &&
                 type->paradigm != TRK_PARADIGM_MEASUREMENT_SYSTEM)
            note_calls(r, thread, type->meaning == PRV_MPI);
        memcpy(body + i - EVENT_PAIRS, &pair, sizeof pair);
    }
    return TRK_OK;
}

static trk_status add_end(prv_reader *r, uint32_t own, uint32_t peer, uint64_t time,
                          prv_record_kind kind, trk_error *err)
{
    prv_thread *thread = &r->threads.items[own];
    const uint64_t *f = r->fields.items;
    const uint64_t words[] = { r->message_count, r->threads.items[peer].id, (uint32_t)f[TAG],
                               f[BYTES], f[LOGICAL_SEND] };
    uint64_t *body;

    r->applications.items[r->tasks.items[trk_prv_task_of(thread)].application].has_mpi = true;
    thread->last = TRK_MAX(thread->last, time);
    r->latest = TRK_MAX(r->latest, time);
    TRK_TRY(add_record(r, thread, time, kind, TRK_COUNT(words), &body, err));
    memcpy(body, words, sizeof words);
    return TRK_OK;
}

static trk_status read_message(prv_reader *r, trk_error *err)
{
    const uint64_t *f = r->fields.items;
    uint32_t sender, receiver;

    TRK_TRY(check_count(r, "a message record", MESSAGE_FIELDS, err));
    if (f[TAG] > UINT32_MAX && f[TAG] < (uint64_t)INT32_MIN)
        return trk_prv_fail(r, err, "the tag %" PRIu64 " has more than MPI's 32 bits", f[TAG]);
    TRK_TRY(find_thread(r, f, &sender, err));
    TRK_TRY(find_thread(r, f + RECEIVER, &receiver, err));
    r->message_count++;
    TRK_TRY(add_end(r, sender, receiver, f[LOGICAL_SEND], PRV_SEND, err));
    if (f[LOGICAL_RECEIVE] < f[PHYSICAL_RECEIVE])
        TRK_TRY(add_end(r, receiver, sender, f[LOGICAL_RECEIVE], PRV_POSTING, err));
    return add_end(r, receiver, sender, f[PHYSICAL_RECEIVE], PRV_RECEIVE, err);
}

static trk_status read_comm(prv_reader *r, trk_error *err)
{
    const uint64_t *f = r->fields.items;
    size_t count = r->fields.count;

    if (count < COMM_TASKS || f[COMM_SIZE] != count - COMM_TASKS)
        return trk_prv_fail(r, err,
                            "a communicator has an application, an id, a size and that many "
                            "tasks, but this one has %zu numbers",
                            count);
    TRK_TRY(check_range(r, "application", f[COMM_APPLICATION], r->applications.count, err));
    if (!trk_vec_reserve(&r->comm_lines, count))
        return trk_fail_memory(err);
    memcpy(r->comm_lines.items + r->comm_lines.count, f, count * sizeof *f);
    r->comm_lines.count += count;
    return TRK_OK;
}

static trk_status read_line(prv_reader *r, prv_line line, trk_error *err)
{
    char kind = *line.at;

    if (line.at == line.end || kind == '#')
        return TRK_OK;
    if (line.at[1] != ':' || !kind || !strchr("1234ci", kind))
        return trk_prv_fail(r, err, "the line starts with '%.*s', and not with 1:, 2:, 3: or c:",
                            (int)TRK_MIN(line.end - line.at, 10), line.at);
    if (kind == '4' || kind == 'i') {
        ++*(kind == '4' ? &r->lost.old_collectives : &r->lost.intercomms);
        return TRK_OK;
    }
    TRK_TRY(split(r, line, err));
    return kind == '1'   ? read_state(r, err)
           : kind == '2' ? read_event(r, err)
           : kind == '3' ? read_message(r, err)
                         : read_comm(r, err);
}

/* The format has no mark at its end. Paraver's own filters leave whole traces that stop before the
 * declared duration, so that alone is no damage. */
static trk_status check_end(prv_reader *r, bool whole_line, trk_error *err)
{
    if (r->latest >= r->duration)
        return TRK_OK;

    uint64_t resolution = r->input.defs->clock.resolution;
    trk_error_place(err, TRK_E_TRUNCATED, r->file, "line", r->line,
                    "the records end at %s, but the header declares %s",
                    trk_describe_duration(r->latest, resolution).text,
                    trk_describe_duration(r->duration, resolution).text);
    if (whole_line && r->running <= 0 && r->threads.count) {
        trk_note(r->input.ctx, "%s", err->message);
        return TRK_OK;
    }
    trk_error_append(err, "; the file is cut short");
    return trk_salvages(r->input.ctx, err) ? TRK_OK : TRK_ERROR;
}

trk_status trk_prv_read_records(prv_reader *r, trk_source *source, trk_error *err)
{
    prv_line line;
    bool whole_line = true;
    trk_status st;

    while ((st = trk_prv_next_line(source, &line, err)) == TRK_OK) {
        r->line++;
        whole_line = line.whole;
        if (read_line(r, line, err) != TRK_OK && !trk_salvages(r->input.ctx, err))
            return TRK_ERROR;
    }
    if (st == TRK_END)
        TRK_TRY(check_end(r, whole_line, err));
    else if (!trk_salvages(r->input.ctx, err))
        return TRK_ERROR;
    /* Each task is a process, and so needs a thread. */
    for (uint32_t task = 0, number; task < r->tasks.count; task++)
        TRK_TRY(add_thread(r, task, &number, err));
    return TRK_OK;
}
