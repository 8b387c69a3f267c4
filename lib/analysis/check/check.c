/* The pass of the check, and the rules about time and declarations. */
#include "lib/analysis/check/checker.h"

static trk_duration_text between(const trk_checker *c, uint64_t a, uint64_t b)
{
    return trk_describe_duration(a > b ? a - b : b - a, c->defs->clock.resolution);
}

static void end_period(trk_checker *c, trk_checked_location *at)
{
    trk_period period = { at->period_start, at->time, at->events - at->period_event,
                          (uint64_t)(at - c->locations) };

    if (!trk_add_period(&at->periods, period, trk_day(&c->defs->clock)))
        c->failed = true;
    at->period_event = at->events;
}

static trk_status check_far_times(trk_checker *c, trk_error *err)
{
    trk_periods all = { 0 };

    for (uint32_t location = 0; location < trk_defs_count(c->defs, TRK_LOCATIONS); location++) {
        trk_checked_location *at = &c->locations[location];
        end_period(c, at);
        for (size_t i = 0; i < at->periods.count; i++)
            if (!trk_vec_push(&all, at->periods.items[i]))
                c->failed = true;
    }

    trk_status st = trk_reduce(c->ctx, trk_combine_items, TRK_ANY_VEC(&all), err);
    trk_period run = trk_find_run(all.items, all.count, trk_day(&c->defs->clock));
    for (size_t i = 0; i < all.count && trk_is_root_rank(c->ctx); i++) {
        const trk_period *far = &all.items[i];
        trk_spot spot = { far->first, (uint32_t)far->location };
        trk_far_text text = trk_describe_far(*far, run, &c->defs->clock);
        if (*text.text && trk_check_count(c, TRK_FAULT_FAR_TIME, spot, far->events))
            trk_check_place(c, TRK_FAULT_FAR_TIME, spot, "%s", text.text);
    }
    trk_vec_free(&all);
    return st;
}

static void check_time(trk_checker *c, trk_checked_location *at, const trk_event *ev)
{
    const trk_clock *clock = &c->defs->clock;
    bool early = ev->time < clock->declared_start;

    pthread_mutex_lock(&c->lock);
    c->verdict->start = clock->settled ? clock->start : TRK_MIN(c->verdict->start, ev->time);
    pthread_mutex_unlock(&c->lock);
    end_period(c, at);
    at->period_start = ev->time;
    if (ev->time < at->time)
        trk_check_report(c, TRK_FAULT_TIME_ORDER, trk_spot_of(ev), "%s goes back by %s",
                         trk_kind_name(ev), between(c, at->time, ev->time).text);
    if (clock->declared_end != UINT64_MAX && (early || ev->time > clock->declared_end))
        trk_check_report(
            c, TRK_FAULT_DECLARED_RANGE, trk_spot_of(ev), "%s is %s %s", trk_kind_name(ev),
            between(c, ev->time, early ? clock->declared_start : clock->declared_end).text,
            early ? "before the declared start" : "after the declared end");
}

/* Applies the rules that concern one location, and keeps the events that have partners. */
static trk_status check_locations(trk_lane *lane, trk_batch *batch)
{
    trk_checker *c = lane->self;
    const trk_clock *clock = &c->defs->clock;
    uint64_t earliest = clock->declared_end == UINT64_MAX ? 0 : clock->declared_start;
    trk_event *kept = batch->events;
    uint64_t day = trk_day(clock);

    for (const trk_event *ev = kept, *end = ev + batch->count; ev < end; ev++) {
        trk_checked_location *at = &c->locations[trk_location(ev)];
        if (TRK_UNLIKELY(ev->time < at->time || ev->time - at->time > day || ev->time < earliest ||
                         ev->time > clock->declared_end || at->events == 0))
            check_time(c, at, ev);
        if (trk_is_wide(ev) || ev->data >= c->sound[TRK_REGIONS])
            trk_check_references(c, batch, ev);
        if (at->metrics || at->strict_classes.count || trk_kind(ev) == TRK_EV_METRIC)
            trk_check_metrics(c, batch, ev);
        at->time = ev->time;
        at->events++;

        trk_step step = trk_stack_step(&at->stack, c->defs, batch, ev);
        if (TRK_UNLIKELY(step.fault))
            trk_check_nesting(c, ev, trk_left_region(c->defs, batch, ev), step);
        if (trk_check_is_call(trk_kind(ev)))
            at->has_calls = true;
        else if (trk_is_grouped(trk_kind(ev)) || trk_event_schema[trk_kind(ev)].lifetime.family)
            *kept++ = *ev;
    }
    batch->count = (size_t)(kept - batch->events);
    return trk_lane_status(lane, c->failed);
}

static trk_status check_partners(trk_lane *lane, trk_batch *batch)
{
    trk_checker *c = lane->self;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        if (c->owners && (ev->time > c->reached.time ||
                          (ev->time == c->reached.time && trk_location(ev) > c->reached.location)))
            c->reached = trk_spot_of(ev);
        if (!trk_is_operation(trk_kind(ev)))
            trk_check_groups(c, batch, ev);
        else if (c->parts)
            trk_check_assign(c, batch, ev);
        else
            trk_check_communication(c, batch, ev);
    }
    if (c->parts)
        trk_check_assigned(c, batch);
    return c->failed ? trk_fail_memory(lane->err) : trk_spill_check(&c->spill, lane->err);
}

static void check_location_end(trk_checker *c, uint32_t location)
{
    const trk_checked_location *at = &c->locations[location];
    const trk_def *def = trk_defs_get(c->defs, TRK_LOCATIONS, location);
    uint64_t declared = def->words[TRK_LOCATION_EVENTS];

    if (declared != UINT64_MAX && declared != at->events && !def->placeholder)
        trk_check_report(c, TRK_FAULT_DECLARED_COUNT, ((trk_spot){ location, TRK_NONE }),
                         "location %" PRIu64 " declares %" PRIu64 " events and has %" PRIu64,
                         def->id, declared, at->events);
    trk_check_calls_end(c, location);
    if (at->stack.failed)
        c->failed = true;
}

static void combine_start(void *self, trk_reduce_buffer *buffer)
{
    trk_combine_number(buffer, TRK_MINIMUM, &((trk_checker *)self)->verdict->start);
}

static trk_status check_all(trk_checker *c, trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops sifter = { .batch = check_locations };
    static const trk_stage_ops consumer = {
        .order = TRK_BY_TIME, .batch = check_partners, .sifter = &sifter, .combine = combine_start
    };

    trk_check_definitions(c);
    if (!trk_is_root_rank(c->ctx))
        trk_verdict_free(c->verdict);
    TRK_TRY(trk_pipeline_owners(pipeline, &c->owners, err));
    trk_check_begin_sending(c);
    if (!trk_check_divide(c))
        return trk_fail_memory(err);
    TRK_TRY(trk_pipeline_run(pipeline, &consumer, c, err));
    for (uint32_t location = 0; location < trk_defs_count(c->defs, TRK_LOCATIONS); location++)
        if (trk_owns(c->ctx, c->owners, location))
            check_location_end(c, location);
    TRK_TRY(check_far_times(c, err));
    trk_check_requests_end(c);
    if (c->owners)
        TRK_TRY(trk_check_received(c, err));
    if (c->parts)
        trk_check_parts_end(c);
    trk_check_unmatched(c, &c->matcher);
    trk_check_groups_end(c);
    TRK_TRY(trk_allreduce(c->ctx, trk_combine_findings, c, err));
    for (trk_fault fault = 0; fault < TRK_FAULT_COUNT; fault++)
        trk_check_trim(c, fault);
    return c->failed ? trk_fail_memory(err) : trk_spill_check(&c->spill, err);
}

trk_status trk_check_run(trk_pipeline *pipeline, size_t places, trk_verdict *verdict,
                         trk_error *err)
{
    const trk_defs *defs = pipeline->input->defs;
    uint32_t count = trk_defs_count(defs, TRK_LOCATIONS);
    trk_checker c = { .ctx = pipeline->ctx,
                      .defs = defs,
                      .verdict = verdict,
                      .places = places,
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .locations = trk_zeroed(count, sizeof *c.locations),
                      .spill.room = pipeline->ctx->memory / 4 };

    c.matcher = trk_matcher_new(defs, &c.spill);
    c.groups = TRK_POOL(&c.spill, trk_open_group);
    c.group_of = TRK_SPILL_MAP(&c.spill);
    *verdict = (trk_verdict){ .start = defs->clock.start };
    if (!c.locations)
        return trk_fail_memory(err);

    trk_status st = check_all(&c, pipeline, err);
    for (uint32_t location = 0; location < count; location++) {
        trk_stack_free(&c.locations[location].stack);
        trk_vec_free(&c.locations[location].strict_classes);
        trk_vec_free(&c.locations[location].periods);
    }
    free(c.locations);
    free(c.owners);
    trk_check_end_sending(&c);
    trk_check_parts_free(c.parts);
    trk_matcher_free(&c.matcher);
    trk_vec_free(&c.members);
    trk_pool_free(&c.groups);
    trk_spill_map_free(&c.group_of);
    return st;
}
