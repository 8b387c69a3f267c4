#include "formats/trk/checkpoint.h"

trkf_reach trk_trk_get_reach(trk_cursor *c)
{
    trkf_reach reach;

    reach.has_state = trkf_get_up_to(c, 1);
    reach.first_slab = trkf_get(c);
    reach.last_slab = trkf_get(c);
    return reach;
}

void trk_trk_add_reach(trk_buf *out, trkf_reach reach)
{
    trkf_add(out, reach.has_state);
    trkf_add(out, reach.first_slab);
    trkf_add(out, reach.last_slab);
}

static void add_excerpt(trk_buf *out, const trk_excerpt *excerpt)
{
    uint64_t number = 0, time = 0, region;

    trkf_add(out, excerpt->events.count);
    for (size_t i = 0; i < excerpt->events.count; i++) {
        const trk_event *ev = &excerpt->events.events[i];
        const trk_slab_span *span = &excerpt->spans.items[i];
        trk_payload payload = trk_event_payload(&excerpt->events, ev, &region);
        trkf_add(out, trkf_fold(span->number - number));
        trkf_add(out, trkf_fold(ev->time - time));
        trkf_add(out, span->first_slab);
        trkf_add(out, span->last_slab + 1);
        trkf_add(out, trk_location(ev));
        trkf_add(out, trk_kind(ev));
        trkf_add(out, payload.field_words);
        for (size_t at = 0; at < payload.field_words; at++)
            trkf_add(out, payload.fields[at]);
        number = span->number;
        time = ev->time;
    }
}

void trk_trk_get_excerpt(trk_cursor *c, const trk_defs *defs, const trk_map *late,
                         trk_excerpt *excerpt)
{
    trk_u64_vec words = { 0 };
    trk_slab_span span = { 0 };
    uint64_t time = 0;

    for (size_t left = trkf_get_count(c); left && !c->failed && !excerpt->events.failed; left--) {
        span.number += trkf_unfold(trkf_get(c));
        time += trkf_unfold(trkf_get(c));
        span.first_slab = trkf_get(c);
        span.last_slab = trkf_get(c) - 1;

        uint64_t location = trkf_get(c);
        trk_event_kind kind = (trk_event_kind)trkf_get_up_to(c, TRK_EV_COUNT - 1);
        uint32_t count = (uint32_t)trkf_get_count(c);
        if (!trk_vec_reserve(&words, (size_t)count + 1) || !words.items) {
            excerpt->events.failed = true;
            break;
        }
        words.items[0] = trk_wide_sizes(count, 0);
        for (size_t at = 1; at <= count; at++)
            words.items[at] = trkf_get(c);
        c->failed |= location >= trk_defs_count(defs, TRK_LOCATIONS) ||
                     !trk_trk_accept_event(defs, late, kind, words.items);
        if (c->failed)
            break;
        trk_batch_add(&excerpt->events, time, (uint32_t)location, kind,
                      (trk_payload){ words.items + 1, count, NULL, 0 });
        trk_excerpt_span(excerpt, span);
    }
    free(words.items);
}

/* The regions that a block called or spent time in, up to a 0. */
static void add_block_profile(trk_buf *out, const trk_profile *profile, trk_u64_vec *reported)
{
    while (reported->count < 2 * profile->rows.count && !out->failed)
        out->failed = !trk_vec_push(reported, 0);
    for (size_t i = 0; i < profile->rows.count && !out->failed; i++) {
        const trk_profile_row *row = &profile->rows.items[i];
        uint64_t *calls = &reported->items[2 * i], *exclusive = calls + 1;
        if (row->calls == *calls && (uint64_t)row->exclusive == *exclusive)
            continue;
        trkf_add(out, (uint64_t)row->region + 1);
        trkf_add(out, row->calls - *calls);
        trkf_add(out, (uint64_t)row->exclusive - *exclusive);
        *calls = row->calls;
        *exclusive = (uint64_t)row->exclusive;
    }
    trkf_add(out, 0);
}

void trk_trk_add_checkpoint(trk_buf *out, const trk_checkpoints *c, trk_u64_vec *reported)
{
    trkf_reach reach = { c->has_state, 1, 0 };
    trk_buf content = { 0 };

    for (size_t i = 0; i < c->crossing.spans.count; i++) {
        const trk_slab_span *span = &c->crossing.spans.items[i];
        reach.first_slab = i ? TRK_MIN(reach.first_slab, span->first_slab) : span->first_slab;
        reach.last_slab = TRK_MAX(reach.last_slab, span->last_slab);
    }
    trk_trk_add_reach(out, reach);
    add_excerpt(&content, &c->crossing);
    add_excerpt(&content, &c->state);
    for (uint32_t band = 0; band < c->bands; band++)
        add_block_profile(&content, &c->profilers[band].profile, &reported[band]);
    trk_trk_add_section(out, &content, 0);
    trk_buf_free(&content);
}

static void add_wide(trk_buf *out, trk_u128 value)
{
    trkf_add(out, (uint64_t)value);
    trkf_add(out, (uint64_t)(value >> 64));
}

static trk_u128 get_wide(trk_cursor *c)
{
    uint64_t low = trkf_get(c);

    return (trk_u128)trkf_get(c) << 64 | low;
}

void trk_trk_add_totals(trk_buf *out, const trk_profile *profile, bool complete)
{
    trkf_add(out, complete);
    trkf_add(out, profile->first);
    trkf_add(out, profile->last);
    trkf_add(out, TRK_EV_COUNT);
    for (size_t kind = 0; kind < TRK_EV_COUNT; kind++)
        trkf_add(out, profile->kinds[kind]);
    trkf_add(out, profile->rows.count);
    for (size_t i = 0; i < profile->rows.count; i++) {
        const trk_profile_row *row = &profile->rows.items[i];
        trkf_add(out, row->region);
        trkf_add(out, row->calls);
        trkf_add(out, row->events);
        add_wide(out, row->inclusive);
        add_wide(out, row->exclusive);
    }
}

bool trk_trk_get_totals(trk_cursor *c, const trk_defs *defs, const trk_map *late,
                        trk_profile *profile, bool *complete)
{
    *complete = trkf_get_up_to(c, 1);
    profile->first = trkf_get(c);
    profile->last = trkf_get(c);
    for (size_t kind = 0, count = trkf_get_up_to(c, TRK_EV_COUNT); kind < count; kind++)
        profile->events += profile->kinds[kind] = trkf_get(c);
    for (size_t left = trkf_get_count(c); left && !c->failed; left--) {
        uint64_t enter[] = { trk_wide_sizes(1, 0), trkf_get(c) };
        c->failed |= !trk_trk_accept_event(defs, late, TRK_EV_ENTER, enter);
        if (c->failed)
            break;

        uint32_t number = trk_profile_row_for(profile, defs, (uint32_t)enter[1]);
        if (number == TRK_NONE)
            return false;
        trk_profile_row *row = &profile->rows.items[number];
        row->calls = trkf_get(c);
        row->events = trkf_get(c);
        row->inclusive = get_wide(c);
        row->exclusive = get_wide(c);
        c->failed |= row->calls == 0;
    }
    return true;
}
