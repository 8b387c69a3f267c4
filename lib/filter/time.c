/* --time: from what the user typed to a window. */
#include "lib/base/number.h"
#include "lib/filter/window.h"

bool trk_parse_moment(const char **text, trk_moment *moment)
{
    const char *at = *text;
    uint64_t ticks;

    *moment = (trk_moment){ .from_end = *at == '-' };
    if (*at == '@') {
        at++;
        if (!trk_parse_u64(&at, &ticks))
            return false;
        *moment = (trk_moment){ TRK_IN_TICKS, false, { ticks, 0 } };
    } else {
        const char *number = at += moment->from_end;
        if (!trk_parse_decimal(&at, &moment->amount))
            return false;
        if (*at == '%') {
            moment->unit = TRK_IN_PERCENT;
            at++;
        } else {
            at = number;
            trk_parse_seconds(&at, &moment->amount);
        }
    }
    *text = at;
    return true;
}

uint64_t trk_moment_ticks(trk_moment moment, const trk_clock *clock, uint64_t last_event)
{
    uint64_t length = last_event - TRK_MIN(clock->start, last_event), ticks;
    bool percent = moment.unit == TRK_IN_PERCENT;

    if (moment.unit == TRK_IN_TICKS)
        return (uint64_t)moment.amount.digits;
    moment.amount.exponent -= percent ? 2 : 0;
    if (!trk_decimal_scale(moment.amount, percent ? length : clock->resolution, &ticks))
        ticks = UINT64_MAX;
    if (moment.from_end)
        ticks = length - TRK_MIN(ticks, length);
    return clock->start + TRK_MIN(ticks, UINT64_MAX - clock->start);
}

enum { FROM, TO };

typedef struct {
    trk_moment ends[2];
    bool given[2];
} range;

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

static trk_status parse_range(const char *text, range *out, trk_error *err)
{
    const char *at = text;

    *out = (range){ 0 };
    for (int end = FROM; end <= TO; end++, at++) {
        at = skip_spaces(at);
        out->given[end] = trk_parse_moment(&at, &out->ends[end]);
        at = skip_spaces(at);
        if (*at != (end == FROM ? ':' : '\0'))
            return trk_fail(err, TRK_E_USAGE,
                            "--time '%s': expected FROM:TO, such as 1.5s:2s, 130ms:, :500us, "
                            "10%%:20%%, -2s: or @TICKS:@TICKS",
                            text);
    }
    return TRK_OK;
}

static trk_status measure(trk_filtering *filtering, trk_error *err)
{
    if (filtering->measured)
        return TRK_OK;
    TRK_TRY(trk_pipeline_measure(filtering->pipeline, TRK_LAST_EVENT, err));
    filtering->measured = true;
    filtering->last_event = filtering->pipeline->input->extent.last;
    return TRK_OK;
}

trk_status trk_measure_for_time(trk_filtering *filtering, trk_error *err)
{
    const trk_settings *settings = &filtering->pipeline->ctx->settings;
    size_t position = 0;
    bool needed = false;
    range r;

    for (const char *text; (text = trk_settings_next(settings, "time", &position));) {
        TRK_TRY(parse_range(text, &r, err));
        for (int end = FROM; end <= TO; end++)
            needed |= r.given[end] && (r.ends[end].from_end || r.ends[end].unit == TRK_IN_PERCENT);
    }
    return needed ? measure(filtering, err) : TRK_OK;
}

static trk_window resolve(const trk_filtering *filtering, const range *r)
{
    const trk_clock *clock = &filtering->pipeline->input->defs->clock;
    trk_window window = { 0, UINT64_MAX };

    if (r->given[FROM])
        window.from = trk_moment_ticks(r->ends[FROM], clock, filtering->last_event);
    if (r->given[TO])
        window.to = trk_moment_ticks(r->ends[TO], clock, filtering->last_event);
    /* 100% is all of the trace, so it holds the last event. */
    if (r->ends[TO].unit == TRK_IN_PERCENT && window.to >= filtering->last_event)
        window.to = UINT64_MAX;
    return window;
}

/* A typing error is not worth reading a large trace for, if that declares its end. */
static trk_status reject(trk_filtering *filtering, const char *text, const char *problem,
                         trk_error *err)
{
    const trk_clock *clock = &filtering->pipeline->input->defs->clock;
    bool declared = !filtering->measured && clock->declared_end != UINT64_MAX &&
                    clock->declared_end > clock->start;

    if (!declared)
        TRK_TRY(measure(filtering, err));

    uint64_t end = TRK_MAX(declared ? clock->declared_end : filtering->last_event, clock->start);
    return trk_fail(err, TRK_E_USAGE, "--time '%s': %s; %s runs from 0s to %s%s", text, problem,
                    filtering->pipeline->name,
                    trk_describe_duration(end - clock->start, clock->resolution).text,
                    declared ? ", by its own account" : "");
}

trk_status trk_read_time(trk_filtering *filtering, trk_window *window, trk_error *err)
{
    const trk_settings *settings = &filtering->pipeline->ctx->settings;
    trk_window all = { 0, UINT64_MAX };
    size_t position = 0;
    range r;

    TRK_TRY(trk_measure_for_time(filtering, err));
    TRK_TRY(trk_pipeline_settle_start(filtering->pipeline, err));
    for (const char *text; (text = trk_settings_next(settings, "time", &position));) {
        TRK_TRY(parse_range(text, &r, err));
        trk_window one = resolve(filtering, &r);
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
    { "time", "FROM:TO", "keep a window, as in 1.5s:2s, :500us, 10%:20%, -2s:", 0 },
    { 0 },
};

const trk_filter trk_filter_time = { "By time", options, add_time };
