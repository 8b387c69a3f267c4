/* --shift, --rebase and --anonymize: every point in time moves by the same number of ticks. */
#include <inttypes.h>

#include "lib/filter/filter.h"

typedef struct {
    trk_stage stage;
    const char *shift;  /* as the user typed it, or NULL */
    const char *rebase; /* the option that chooses an origin, or NULL */
    uint64_t origin;    /* what --rebase makes tick 0 */
    trk_i128 delta;
    const char *name;
    bool has_time[TRK_EV_COUNT];
} shift_stage;

/* UINT64_MAX is no time: it stands for "undefined". */
static bool fits(trk_i128 time)
{
    return time >= 0 && time < UINT64_MAX;
}

static trk_status move(const shift_stage *s, uint64_t *time, const char *what, trk_error *err)
{
    trk_i128 moved = *time + s->delta;

    if (!fits(moved))
        return trk_fail(err, TRK_E_USAGE, "%s: %s%s moves the %s at tick %" PRIu64 " %s", s->name,
                        s->shift ? "--shift " : s->rebase, s->shift ? s->shift : "", what, *time,
                        moved < 0 ? "below tick 0" : "past the last tick that 64 bits hold");
    *time = (uint64_t)moved;
    return TRK_OK;
}

static trk_status move_fields(const shift_stage *s, const trk_schema *schema, uint64_t *words,
                              size_t count, trk_error *err)
{
    TRK_EACH_FIELD(walk, schema, count)
        if (walk.field->type == TRK_F_TIME && words[walk.at] != UINT64_MAX)
            TRK_TRY(move(s, &words[walk.at], schema->name, err));
    return TRK_OK;
}

static trk_status shift_batch(trk_lane *lane, trk_batch *batch)
{
    const shift_stage *s = lane->self;

    for (trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        if (TRK_UNLIKELY(!fits(ev->time + s->delta)))
            return move(s, &ev->time, "event", lane->err);
        ev->time += (uint64_t)s->delta;
        if (s->has_time[trk_kind(ev)]) {
            const trk_schema *schema = &trk_event_schema[trk_kind(ev)];
            TRK_TRY(move_fields(s, schema, trk_fields(batch, ev), trk_schema_fixed_words(schema),
                                lane->err));
        }
    }
    return TRK_OK;
}

static uint64_t move_claim(const shift_stage *s, uint64_t time)
{
    return (uint64_t)TRK_CLAMP(time + s->delta, 0, (trk_i128)UINT64_MAX - 1);
}

static trk_status move_clock(const shift_stage *s, trk_clock *clock, trk_error *err)
{
    /* --rebase renames the ticks, and only --shift changes the date that an event has. */
    if (s->rebase)
        trk_clock_move_start(clock, s->origin);

    uint64_t start = clock->start;
    TRK_TRY(move(s, &start, "trace's start", err));
    clock->start -= s->origin;
    trk_clock_move_start(clock, start);
    clock->declared_start = s->rebase ? start : move_claim(s, clock->declared_start);
    if (clock->declared_end != UINT64_MAX)
        clock->declared_end = move_claim(s, clock->declared_end);
    return TRK_OK;
}

/* What lies before the origin has no tick after --rebase. */
static void trim_marker(const shift_stage *s, uint64_t *words)
{
    uint64_t early = s->origin - TRK_MIN(words[TRK_MARKER_TIME], s->origin);

    if (early == 0)
        return;
    words[TRK_MARKER_TIME] = s->origin;
    if (words[TRK_MARKER_DURATION] != UINT64_MAX)
        words[TRK_MARKER_DURATION] -= TRK_MIN(words[TRK_MARKER_DURATION], early);
    trk_note(s->stage.ctx, "%s moved markers from before the first event to the new start",
             s->rebase);
}

static trk_status move_definitions(const shift_stage *s, trk_defs *defs, trk_error *err)
{
    TRK_TRY(move_clock(s, &defs->clock, err));
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        for (size_t i = 0; i < defs->tables[table].count; i++) {
            trk_def *def = &defs->tables[table].items[i];
            if (def->kind == TRK_DEF_MARKER)
                trim_marker(s, def->words);
            TRK_TRY(move_fields(s, &trk_def_schema[def->kind], def->words, def->count, err));
        }
    }
    return TRK_OK;
}

static trk_status prepare_move(shift_stage *s, trk_i128 shift, trk_error *err)
{
    s->name = s->stage.pipeline->name;
    s->delta = shift - s->origin;
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        for (const trk_field *field = trk_event_schema[kind].fields; field->name; field++)
            s->has_time[kind] |= field->type == TRK_F_TIME;
    TRK_TRY(trk_stage_copy_defs(&s->stage, err));
    return move_definitions(s, s->stage.defs, err);
}

static trk_status shift_prepare(trk_stage *stage, trk_error *err)
{
    shift_stage *s = (shift_stage *)stage;
    trk_pipeline *pipeline = stage->pipeline;
    trk_setting shift = trk_settings_last(&stage->ctx->settings, "shift");
    uint64_t ticks;

    s->shift = shift.text;
    s->rebase = trk_settings_get(&stage->ctx->settings, "rebase") ? "--rebase" : NULL;
    if (!trk_decimal_scale(shift.time.amount, stage->input_defs->clock.resolution, &ticks))
        return trk_fail(err, TRK_E_USAGE, "--shift %s: that is more ticks than 64 bits hold",
                        s->shift);
    TRK_TRY(trk_pipeline_settle_start(pipeline, err));
    if (s->rebase) {
        TRK_TRY(trk_pipeline_measure(pipeline, TRK_FIRST_EVENT, err));
        uint64_t first = pipeline->input->extent.first;
        s->origin = first == UINT64_MAX ? stage->input_defs->clock.start : first;
    }
    return prepare_move(s, shift.time.negative ? -(trk_i128)ticks : (trk_i128)ticks, err);
}

/* If the first event lies more than a year after the start, the clock counts from a date such as
 * 1970. The first event then becomes tick 0, since the distance would reveal its date. */
static trk_status reset_prepare(trk_stage *stage, trk_error *err)
{
    enum { YEAR = 365 * 24 * 3600 };
    shift_stage *s = (shift_stage *)stage;
    const trk_clock *clock = &stage->input_defs->clock;

    TRK_TRY(trk_pipeline_settle_start(stage->pipeline, err));
    TRK_TRY(trk_pipeline_measure(stage->pipeline, TRK_FIRST_EVENT, err));

    uint64_t first = stage->pipeline->input->extent.first;
    bool dated = first != UINT64_MAX && (first - clock->start) / clock->resolution > YEAR;
    s->rebase = "--anonymize";
    s->origin = dated ? first : clock->start;
    return prepare_move(s, 0, err);
}

trk_status trk_add_clock_reset(trk_filtering *filtering, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(shift_stage),
                                       .prepare = reset_prepare,
                                       .batch = shift_batch };

    return trk_pipeline_add(filtering->pipeline, &ops, NULL, err);
}

static trk_status add_shift(trk_filtering *filtering, trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(shift_stage),
                                       .prepare = shift_prepare,
                                       .batch = shift_batch };

    return trk_pipeline_add(filtering->pipeline, &ops, NULL, err);
}

static bool parse_shift(trk_setting *setting)
{
    const char *at = setting->text + (*setting->text == '-' || *setting->text == '+');

    setting->time.negative = *setting->text == '-';
    return trk_parse_seconds(&at, &setting->time.amount) && !*at;
}

static const trk_option_type signed_time = { parse_shift, "a time such as 2s or -150ms", 0, 0 };

static const trk_option options[] = {
    { "shift", "TIME", "add TIME, such as 2s or -150ms, to the clock and all timestamps",
      &signed_time },
    { "rebase", NULL, "make the first event that stays tick 0 and the trace's start", 0 },
    { 0 },
};

const trk_filter trk_filter_shift = { "Changing what stays", options, add_shift };
