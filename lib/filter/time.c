/* --time: from what the user typed to a window. */
#include "lib/base/number.h"
#include "lib/filter/window.h"

/* Reads a time, if there is one, and the spaces around it. */
static bool parse_time(const char **text, trk_time_value *time)
{
    const char *at = *text + strspn(*text, " \t"), *number = at + (*at == '-' || *at == '@');
    uint64_t ticks = 0;
    bool ok = true;

    *time = (trk_time_value){ .negative = *at == '-' };
    if (*at == '@') {
        at = number;
        ok = trk_parse_u64(&at, &ticks);
        *time = (trk_time_value){ TRK_IN_TICKS, false, { ticks, 0 } };
    } else if (*at && *at != ':') {
        at = number;
        time->unit =
            trk_parse_decimal(&at, &time->amount) && *at++ == '%' ? TRK_IN_PERCENT : TRK_IN_SECONDS;
        if (time->unit == TRK_IN_SECONDS) {
            at = number;
            ok = trk_parse_seconds(&at, &time->amount);
        }
    }
    *text = at + strspn(at, " \t");
    return ok;
}

static bool parse_range(trk_setting *range)
{
    const char *at = range->text;

    return parse_time(&at, &range->time) && *at++ == ':' && parse_time(&at, &range->until) && !*at;
}

const trk_option_type trk_time_range = {
    parse_range, "FROM:TO, such as 1.5s:2s, 130ms:, :500us, 10%:20%, -2s: or @TICKS:@TICKS", 0, 0
};

static trk_status measure(trk_filtering *filtering, trk_error *err)
{
    if (!filtering->extent) {
        TRK_TRY(trk_pipeline_measure(filtering->pipeline, TRK_LAST_EVENT, err));
        filtering->extent = &filtering->pipeline->input->extent;
    }
    return TRK_OK;
}

static bool needs_end(trk_time_value time)
{
    return time.negative || time.unit == TRK_IN_PERCENT;
}

trk_status trk_measure_for_time(trk_filtering *filtering, trk_error *err)
{
    TRK_EACH_SETTING(range, &filtering->pipeline->ctx->settings, "time")
        if (needs_end(range->time) || needs_end(range->until))
            return measure(filtering, err);
    return TRK_OK;
}

/* Its timestamp, at most UINT64_MAX. */
static uint64_t ticks_of(trk_time_value time, const trk_clock *clock, uint64_t last_event)
{
    uint64_t length = last_event - TRK_MIN(clock->start, last_event), ticks;
    bool percent = time.unit == TRK_IN_PERCENT;

    if (time.unit == TRK_IN_TICKS)
        return (uint64_t)time.amount.digits;
    time.amount.exponent -= percent ? 2 : 0;
    if (!trk_decimal_scale(time.amount, percent ? length : clock->resolution, &ticks))
        ticks = UINT64_MAX;
    if (time.negative)
        ticks = length - TRK_MIN(ticks, length);
    return clock->start + TRK_MIN(ticks, UINT64_MAX - clock->start);
}

static trk_window resolve(const trk_filtering *filtering, const trk_setting *range)
{
    const trk_clock *clock = &filtering->pipeline->input->defs->clock;
    uint64_t last_event = filtering->extent ? filtering->extent->last : 0;
    trk_window window = { range->time.unit ? ticks_of(range->time, clock, last_event) : 0,
                          range->until.unit ? ticks_of(range->until, clock, last_event)
                                            : UINT64_MAX };

    /* 100% is all of the trace, so it holds the last event. */
    if (range->until.unit == TRK_IN_PERCENT && window.to >= last_event)
        window.to = UINT64_MAX;
    return window;
}

/* Fails with the extent of the trace. A declared end spares reading the trace for this message. */
static trk_status reject(trk_filtering *filtering, const char *text, const char *problem,
                         trk_error *err)
{
    const trk_clock *clock = &filtering->pipeline->input->defs->clock;
    bool declared = !filtering->extent && clock->declared_end != UINT64_MAX &&
                    clock->declared_end > clock->start;

    if (!declared)
        TRK_TRY(measure(filtering, err));

    uint64_t end = TRK_MAX(declared ? clock->declared_end : filtering->extent->last, clock->start);
    return trk_fail(err, TRK_E_USAGE, "--time '%s': %s; %s runs from 0s to %s%s", text, problem,
                    filtering->pipeline->name,
                    trk_describe_duration(end - clock->start, clock->resolution).text,
                    declared ? ", by its own account" : "");
}

trk_status trk_read_time(trk_filtering *filtering, trk_window *window, trk_error *err)
{
    trk_window all = { 0, UINT64_MAX };

    TRK_TRY(trk_measure_for_time(filtering, err));
    TRK_TRY(trk_pipeline_settle_start(filtering->pipeline, err));
    TRK_EACH_SETTING(range, &filtering->pipeline->ctx->settings, "time") {
        const char *text = range->text;
        trk_window one = resolve(filtering, range);
        all = (trk_window){ TRK_MAX(all.from, one.from), TRK_MIN(all.to, one.to) };
        if (one.from == UINT64_MAX)
            return reject(filtering, text, "the window starts after the last event", err);
        if (one.from > one.to)
            return reject(filtering, text, "the window ends before it starts", err);
        if (one.from == one.to)
            return reject(filtering, text, "the window is empty", err);
        if (all.from >= all.to)
            return reject(filtering, text, "it has nothing in common with the earlier --time", err);
    }
    *window = all;
    return TRK_OK;
}

static trk_status add_time(trk_filtering *filtering, trk_error *err)
{
    trk_window window;

    if (!trk_settings_get(&filtering->pipeline->ctx->settings, "time"))
        return TRK_OK;
    TRK_TRY(trk_read_time(filtering, &window, err));
    return trk_window_add(filtering, window, "--time", err);
}

static const trk_option options[] = {
    { "time", "FROM:TO", "keep a window, as in 1.5s:2s, :500us, 10%:20%, -2s:", &trk_time_range },
    { "index", "FILE", "find the index of tindex in FILE, and not beside the trace", 0 },
    { 0 },
};

const trk_filter trk_filter_time = { "By time", options, add_time };
