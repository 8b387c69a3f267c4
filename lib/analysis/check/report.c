/* Counting faults, and keeping their first places. */
#include <stdarg.h>
#include <stdio.h>

#include "lib/analysis/check/checker.h"
#include "lib/base/utf8.h"

#define FAULT(fault, name, meaning) [TRK_FAULT_##fault] = { name, meaning }

const trk_fault_text trk_fault_texts[TRK_FAULT_COUNT] = {
    FAULT(TIME_ORDER, "time-order", "events earlier than the one before on their location"),
    FAULT(REFERENCE, "reference", "references to missing definitions"),
    FAULT(RANK, "rank", "ranks outside their communicator"),
    FAULT(STRAY_LEAVE, "stray-leave", "leaves without an open call"),
    FAULT(NESTING, "nesting", "calls that end while inner ones are open"),
    FAULT(OPEN_CALL, "open-call", "calls that are never left"),
    FAULT(UNWIND, "unwind-distance", "unwind distances that do not fit the stack"),
    FAULT(METRIC_VALUES, "metric-values", "metrics whose values do not fit their class"),
    FAULT(METRIC_SYNC, "metric-sync", "synchronous metrics and calls that lack each other"),
    FAULT(UNMATCHED_SEND, "unmatched-send", "sends without a receive"),
    FAULT(UNMATCHED_RECEIVE, "unmatched-receive", "receives without a send"),
    FAULT(UNKNOWN_REQUEST, "unknown-request", "events that name no open request"),
    FAULT(OPEN_REQUEST, "open-request", "requests that never complete"),
    FAULT(COLLECTIVE_PAIR, "collective-pair", "collective begins and ends that lack each other"),
    FAULT(UNMATCHED_COLLECTIVE, "unmatched-collective", "collectives that a member does not join"),
    FAULT(COLLECTIVE_MISMATCH, "collective-mismatch",
          "collective calls whose operation or root differs from another member's"),
    FAULT(FORK_JOIN, "fork-join", "forks and joins that lack each other"),
    FAULT(TEAM, "thread-team", "team begins and ends that lack each other"),
    FAULT(THREAD, "thread", "thread events without their counterpart"),
    FAULT(TASK, "task", "task events without their counterpart"),
    FAULT(LOCK, "lock", "lock acquisitions and releases that lack each other"),
    FAULT(IO_HANDLE, "io-handle", "uses of I/O handles that are not open"),
    FAULT(IO_OPERATION, "io-operation", "events of I/O operations without their counterpart"),
    FAULT(PROGRAM, "program", "program begins and ends that lack each other"),
    FAULT(CLOCK_SKEW, "clock-skew", "messages received before they are sent"),
    FAULT(MESSAGE_LENGTH, "message-length", "messages whose two ends differ in length"),
    FAULT(DECLARED_COUNT, "declared-count", "locations that declare a wrong number of events"),
    FAULT(DECLARED_RANGE, "declared-range", "events outside the declared time range"),
    FAULT(FAR_TIME, "far-time", "events with timestamps far outside the rest"),
};

static int compare_spots(trk_spot spot, const trk_place *place)
{
    /* The addition puts TRK_NONE first. */
    uint32_t a = spot.location + 1, b = place->location + 1;

    TRK_ORDER_BY(spot.time, place->time);
    return (a > b) - (a < b);
}

/* The text breaks ties, since the order of discovery may depend on how a format numbers groups. */
static int compare_places(const void *left, const void *right)
{
    const trk_place *a = left, *b = right;
    int order = compare_spots((trk_spot){ a->time, a->location }, b);

    return order ? order : strcmp(a->text, b->text);
}

void trk_check_trim(trk_checker *c, trk_fault fault)
{
    trk_finding *finding = &c->verdict->findings[fault];

    trk_vec_sort(&finding->places, compare_places);
    while (finding->places.count > c->places)
        free(finding->places.items[--finding->places.count].text);
}

/* Once a fault has c->places places, so many at the front are sorted. Newer ones follow unsorted
 * until the next trim. */
bool trk_check_count(trk_checker *c, trk_fault fault, trk_spot spot, uint64_t count)
{
    trk_finding *finding = &c->verdict->findings[fault];

    pthread_mutex_lock(&c->lock);
    finding->count += count;

    bool early = finding->places.count < c->places ||
                 (c->places && compare_spots(spot, &finding->places.items[c->places - 1]) <= 0);
    pthread_mutex_unlock(&c->lock);
    return early;
}

void trk_check_place(trk_checker *c, trk_fault fault, trk_spot spot, const char *format, ...)
{
    trk_finding *finding = &c->verdict->findings[fault];
    char line[4 * sizeof(trk_label)];
    va_list args;

    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    trk_utf8_tame(line);

    pthread_mutex_lock(&c->lock);

    char *text = trk_vec_reserve(&finding->places, 1) ? strdup(line) : NULL;
    if (text)
        finding->places.items[finding->places.count++] =
            (trk_place){ spot.time, spot.location, text };
    else
        c->failed = true;
    if (text && finding->places.count % c->places == 0)
        trk_check_trim(c, fault);
    pthread_mutex_unlock(&c->lock);
}

void trk_combine_findings(void *self, trk_reduce_buffer *buffer)
{
    trk_checker *c = self;

    if (buffer->use == TRK_ADOPTING)
        trk_verdict_free(c->verdict);
    for (trk_fault fault = 0; fault < TRK_FAULT_COUNT; fault++) {
        trk_finding *finding = &c->verdict->findings[fault];
        trk_check_trim(c, fault);
        trk_combine_number(buffer, TRK_SUM, &finding->count);
        for (uint64_t i = 0, count = trk_transfer_word(buffer, finding->places.count); i < count;
             i++) {
            trk_place place =
                buffer->use == TRK_PACKING ? finding->places.items[i] : (trk_place){ 0 };
            const char *text = trk_transfer_text(buffer, place.text);
            if (trk_transfer(buffer, &place, sizeof place))
                trk_check_place(c, fault, (trk_spot){ place.time, place.location }, "%s", text);
        }
    }
    buffer->failed |= c->failed;
}

void trk_verdict_free(trk_verdict *verdict)
{
    for (size_t fault = 0; fault < TRK_FAULT_COUNT; fault++) {
        trk_finding *finding = &verdict->findings[fault];
        for (size_t i = 0; i < finding->places.count; i++)
            free(finding->places.items[i].text);
        trk_vec_free(&finding->places);
        finding->count = 0;
    }
}

trk_label trk_label_def(const trk_defs *defs, trk_table table, uint64_t ref)
{
    enum { LONGEST = 120 };
    const char *name = trk_defs_name(defs, table, ref), *what = trk_table_names[table];
    const trk_def *def = table == TRK_STRINGS ? NULL : trk_defs_get(defs, table, ref);
    trk_label label;

    if (name && *name)
        snprintf(label.text, sizeof label.text, "%s \"%.*s%s\"", what, LONGEST, name,
                 strlen(name) > LONGEST ? "..." : "");
    else if (def)
        snprintf(label.text, sizeof label.text, "%s %" PRIu64, what, def->id);
    else
        snprintf(label.text, sizeof label.text, "an undefined %s", what);
    return label;
}

trk_label trk_label_process(const trk_defs *defs, uint32_t process)
{
    const trk_process *known = process == TRK_NONE ? NULL : &defs->ranks->processes[process];
    trk_label label = { "an unknown process" };

    if (known && known->rank != TRK_NONE)
        snprintf(label.text, sizeof label.text, "rank %" PRIu32, known->rank);
    else if (known)
        snprintf(label.text, sizeof label.text, "the process of location %" PRIu64,
                 trk_location_id(defs, known->master));
    return label;
}
