/* --drop and --keep: events by kind or class. */
#include "lib/filter/filter.h"

static const char calls_note[] = "enters and leaves go together; --raw keeps one without the other";

typedef struct {
    bool seen[TRK_CUT + TRK_EV_COUNT]; /* by kind, plus TRK_CUT if it came marked */
} findings;

static const trk_reduction reductions[] = { TRK_REDUCE(TRK_UNION, findings, seen), { 0 } };

typedef struct {
    trk_stage stage;
    uint32_t marks[TRK_EV_COUNT]; /* TRK_CUT or 0 */
    bool splits_calls;            /* the options do */
    findings found;
} kinds_stage;

/* MPI_SEND, MpiSend and mpi-send all name mpi_send. */
static bool spells(const char *word, size_t len, const char *name)
{
    for (const char *end = word + len; word < end; word++) {
        name += *name == '_';
        int lower = *word >= 'A' && *word <= 'Z' ? *word - 'A' + 'a' : *word; /* in any locale */
        if (*word != '_' && *word != '-' && (!*name || lower != *name++))
            return false;
    }
    return !*name;
}

static bool add_name(const char *word, size_t len, bool *set)
{
    unsigned classes = 0;
    bool known = false;

    for (unsigned bit = 0; bit < TRK_CLASS_COUNT; bit++)
        classes |= (unsigned)spells(word, len, trk_class_names[bit]) << bit;
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if (trk_event_schema[kind].classes & classes ||
            spells(word, len, trk_event_schema[kind].name))
            known = set[kind] = true;
    return known;
}

static trk_status reject_name(const char *source, const char *word, size_t len, trk_error *err)
{
    trk_error_set(err, TRK_E_USAGE, "%s: '%.*s' is not a class or kind of event; the classes are",
                  source, (int)TRK_MIN(len, 64), word);
    for (unsigned bit = 0; bit < TRK_CLASS_COUNT; bit++)
        trk_error_append(err, " %s", trk_class_names[bit]);
    trk_error_append(err, ", and the kinds are");
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        trk_error_append(err, " %s", trk_event_schema[kind].name);
    return TRK_ERROR;
}

trk_status trk_parse_kinds(const char *source, const char *list, bool *set, trk_error *err)
{
    static const char separators[] = ", \t\r\n";

    list += strspn(list, separators);
    do {
        size_t len = strcspn(list, separators);
        if (!add_name(list, len, set))
            return reject_name(source, list, len, err);
        list += len + strspn(list + len, separators);
    } while (*list);
    return TRK_OK;
}

static trk_status kinds_batch(trk_lane *lane, trk_batch *batch)
{
    const kinds_stage *k = lane->self;
    findings *found = lane->results;

    for (trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        uint32_t head = ev->head;
        found->seen[head & (TRK_CUT | (TRK_WIDE - 1))] = true;
        ev->head = head | k->marks[head & (TRK_WIDE - 1)];
    }
    return TRK_OK;
}

static trk_status kinds_conclude(trk_stage *stage, trk_error *err)
{
    const kinds_stage *k = (kinds_stage *)stage;
    bool any = false;

    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++) {
        if (k->found.seen[kind] && !k->marks[kind])
            return TRK_OK;
        any |= k->found.seen[kind];
    }
    if (!any)
        return TRK_OK;
    trk_error_set(err, TRK_E_USAGE, "--%s leaves no events; the kinds to choose from are",
                  trk_settings_get(&stage->ctx->settings, "keep") ? "keep" : "drop");
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if (k->found.seen[kind])
            trk_error_append(err, " %s", trk_event_schema[kind].name);
    if (k->splits_calls)
        trk_error_append(err, "; %s", calls_note);
    return TRK_ERROR;
}

static const trk_stage_ops kinds_ops = {
    .size = sizeof(kinds_stage),
    .results = TRK_RESULTS(kinds_stage, found, reductions),
    .batch = kinds_batch,
    .conclude = kinds_conclude,
};

/* Returns whether that changes anything. */
static bool drop_together(bool *drop, trk_event_kind enter, trk_event_kind leave)
{
    bool split = drop[enter] != drop[leave];

    drop[enter] = drop[leave] = drop[enter] || drop[leave];
    return split;
}

static trk_status add_kinds(trk_filtering *filtering, trk_error *err)
{
    const trk_settings *settings = &filtering->pipeline->ctx->settings;
    bool keep[TRK_EV_COUNT] = { 0 }, drop[TRK_EV_COUNT] = { 0 };
    bool keeping = trk_settings_get(settings, "keep");

    TRK_EACH_SETTING(list, settings, "keep")
        TRK_TRY(trk_parse_kinds("--keep", list->text, keep, err));
    TRK_EACH_SETTING(list, settings, "drop")
        TRK_TRY(trk_parse_kinds("--drop", list->text, drop, err));
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        drop[kind] |= keeping && !keep[kind];

    kinds_stage k = { 0 };
    if (!trk_settings_get(settings, "raw")) {
        k.splits_calls = drop_together(drop, TRK_EV_ENTER, TRK_EV_LEAVE);
        k.splits_calls |=
            drop_together(drop, TRK_EV_CALLING_CONTEXT_ENTER, TRK_EV_CALLING_CONTEXT_LEAVE);
    }
    if (k.splits_calls)
        trk_note(filtering->pipeline->ctx, "%s", calls_note);
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++) {
        if (drop[kind]) {
            k.marks[kind] = TRK_CUT;
            filtering->cuts[kind] = TRK_CUTS_ALL;
        }
    }
    return trk_pipeline_add(filtering->pipeline, &kinds_ops, &k, err);
}

static const trk_option options[] = {
    { "keep", "KINDS", "keep these kinds or classes of event, as in region,p2p", 0 },
    { "drop", "KINDS", "drop them, as in metric,mpi_request_test", 0 },
    { 0 },
};

const trk_filter trk_filter_kinds = { "By kind", options, add_kinds };
