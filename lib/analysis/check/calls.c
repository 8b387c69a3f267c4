/* The nesting of calls, and the metrics that go with them. */
#include "lib/analysis/check/checker.h"
#include "lib/calls/walker.h"

static trk_label label_region(const trk_checker *c, uint32_t region)
{
    return trk_label_def(c->defs, TRK_REGIONS, region);
}

/* The innermost of the closed frames that wanted a leave. */
static const trk_frame *unclosed_frame(trk_step step)
{
    const trk_frame *frame = step.closed + step.closed_count - 1;

    while (frame > step.closed && frame->implied)
        frame--;
    return frame;
}

void trk_check_nesting(trk_checker *c, const trk_event *ev, uint32_t region, trk_step step)
{
    const trk_frame *top = trk_stack_top(&c->locations[trk_location(ev)].stack);
    bool leaves = trk_is_leave(trk_kind(ev));

    if (step.fault == TRK_NESTING_STRAY)
        trk_check_report(c, TRK_FAULT_STRAY_LEAVE, trk_spot_of(ev), "%s of %s %s%s",
                         trk_kind_name(ev), label_region(c, region).text,
                         top ? "inside " : "with nothing open",
                         top ? label_region(c, top->region).text : "");
    else if (step.fault == TRK_NESTING_UNCLOSED)
        trk_check_report(c, TRK_FAULT_NESTING, trk_spot_of(ev), "%s%s%s while %s is open",
                         trk_kind_name(ev), leaves ? " of " : "",
                         leaves ? label_region(c, region).text : "",
                         label_region(c, unclosed_frame(step)->region).text);
    else
        trk_check_report(c, TRK_FAULT_UNWIND, trk_spot_of(ev), "%s in %s", trk_kind_name(ev),
                         label_region(c, top->region).text);
}

uint32_t trk_mistyped_member(const trk_defs *defs, const trk_def *class, const uint64_t *fields)
{
    for (size_t i = 0; i < class->count - TRK_METRIC_CLASS_MEMBERS; i++) {
        uint64_t ref = class->words[TRK_METRIC_CLASS_MEMBERS + i];
        const trk_def *member = trk_defs_get(defs, TRK_METRIC_MEMBERS, ref);
        if (member && !member->placeholder &&
            member->words[TRK_MEMBER_VALUE_TYPE] != fields[TRK_METRIC_VALUES + 2 * i])
            return (uint32_t)ref;
    }
    return TRK_NONE;
}

static void check_values(trk_checker *c, const trk_event *ev, trk_payload metric,
                         const trk_def *class)
{
    size_t values = (metric.field_words - TRK_METRIC_VALUES) / 2;
    size_t members = class->count - TRK_METRIC_CLASS_MEMBERS;
    uint32_t member;

    if (values != members)
        trk_check_report(c, TRK_FAULT_METRIC_VALUES, trk_spot_of(ev),
                         "%zu values for a class of %zu members", values, members);
    else if ((member = trk_mistyped_member(c->defs, class, metric.fields)) != TRK_NONE)
        trk_check_report(c, TRK_FAULT_METRIC_VALUES, trk_spot_of(ev),
                         "the value of %s is not of the declared type",
                         trk_label_def(c->defs, TRK_METRIC_MEMBERS, member).text);
}

/* A location that records a strict class at all has to do so for each call. */
static void note_strict_class(trk_checker *c, const trk_event *ev, uint32_t metric)
{
    trk_checked_location *at = &c->locations[trk_location(ev)];
    trk_u32_vec *classes = &at->strict_classes;
    size_t i = 0;

    while (i < classes->count && classes->items[i] != metric)
        i++;
    if (i == classes->count) {
        if (!trk_vec_push(classes, metric)) {
            c->failed = true;
            return;
        }
        if (at->has_calls)
            trk_check_report(c, TRK_FAULT_METRIC_SYNC, trk_spot_of(ev),
                             "earlier calls lack this strictly synchronous metric");
    }
    /* Those that the next call has stand first, so a class that is repeated counts once. */
    if (i >= at->strict_metrics) {
        classes->items[i] = classes->items[at->strict_metrics];
        classes->items[at->strict_metrics++] = metric;
    }
}

static void take_metric(trk_checker *c, const trk_batch *batch, const trk_event *ev)
{
    uint64_t unused;
    trk_payload metric = trk_event_payload(batch, ev, &unused);
    const trk_def *class = trk_metric_class(c->defs, metric.fields[TRK_METRIC_REF]);

    if (!class || class->placeholder)
        return;
    check_values(c, ev, metric, class);

    uint64_t occurrence = class->words[TRK_METRIC_CLASS_OCCURRENCE];
    if (occurrence == TRK_OCCURRENCE_SYNCHRONOUS_STRICT)
        note_strict_class(c, ev, (uint32_t)metric.fields[TRK_METRIC_REF]);
    c->locations[trk_location(ev)].metrics += occurrence <= TRK_OCCURRENCE_SYNCHRONOUS;
}

static void report_lone_metrics(trk_checker *c, uint32_t location)
{
    trk_checked_location *at = &c->locations[location];
    trk_spot spot = { at->time, location };

    if (at->metrics && trk_check_count(c, TRK_FAULT_METRIC_SYNC, spot, at->metrics))
        trk_check_place(c, TRK_FAULT_METRIC_SYNC, spot,
                        "no enter or leave follows a synchronous metric at the same time");
    at->metrics = at->strict_metrics = 0;
}

void trk_check_metrics(trk_checker *c, const trk_batch *batch, const trk_event *ev)
{
    trk_checked_location *at = &c->locations[trk_location(ev)];
    trk_event_kind kind = trk_kind(ev);

    if (at->metrics &&
        (ev->time != at->time || (kind != TRK_EV_METRIC && !trk_check_is_call(kind))))
        report_lone_metrics(c, trk_location(ev));
    if (kind == TRK_EV_METRIC)
        take_metric(c, batch, ev);
    if (!trk_check_is_call(kind))
        return;
    if (at->strict_metrics < at->strict_classes.count && kind != TRK_EV_CALLING_CONTEXT_SAMPLE)
        trk_check_report(c, TRK_FAULT_METRIC_SYNC, trk_spot_of(ev),
                         "%s lacks a strictly synchronous metric", trk_kind_name(ev));
    at->metrics = at->strict_metrics = 0;
}

typedef struct {
    trk_checker *checker;
    uint32_t location;
} ending;

static void report_open_call(void *self, const trk_frame *frame, bool left)
{
    const ending *e = self;

    if (!left && !frame->implied)
        trk_check_report(e->checker, TRK_FAULT_OPEN_CALL, ((trk_spot){ frame->time, e->location }),
                         "enter of %s", label_region(e->checker, frame->region).text);
}

void trk_check_calls_end(trk_checker *c, uint32_t location)
{
    static const trk_walker walker = { .close = report_open_call };

    report_lone_metrics(c, location);
    trk_walk_end(&walker, &(ending){ c, location }, &c->locations[location].stack);
}
