#include "formats/trk/checkpoint.h"

#include "lib/calls/metrics.h"

trkf_reach trk_trk_get_reach(trk_cursor *c)
{
    trkf_reach reach;

    reach.has_state = trkf_get_up_to(c, 1);
    reach.first_slab = trk_get_num(c);
    reach.last_slab = trk_get_num(c);
    return reach;
}

void trk_trk_add_reach(trk_buf *out, trkf_reach reach)
{
    trk_add_num(out, reach.has_state);
    trk_add_num(out, reach.first_slab);
    trk_add_num(out, reach.last_slab);
}

static void add_excerpt(trk_buf *out, bool with_attributes, const trk_excerpt *excerpt)
{
    uint64_t number = 0, time = 0, region;

    trk_add_num(out, excerpt->events.count);
    for (size_t i = 0; i < excerpt->events.count; i++) {
        const trk_event *ev = &excerpt->events.events[i];
        const trk_slab_span *span = &excerpt->spans.items[i];
        trk_payload payload = trk_event_payload(&excerpt->events, ev, &region);
        trk_add_num(out, trk_zigzag(span->number - number));
        trk_add_num(out, trk_zigzag(ev->time - time));
        trk_add_num(out, span->first_slab);
        trk_add_num(out, span->last_slab + 1);
        trk_add_num(out, trk_location(ev));
        trk_add_num(out, trk_kind(ev));
        trk_add_num(out, payload.field_words);
        if (with_attributes)
            trk_add_num(out, payload.attribute_count);
        for (size_t at = 0; at < payload.field_words; at++)
            trk_add_num(out, payload.fields[at]);
        for (size_t at = 0; with_attributes && at < payload.attribute_count * TRK_ATTR_WORDS; at++)
            trk_add_num(out, payload.attributes[at]);
        number = span->number;
        time = ev->time;
    }
}

void trk_trk_get_excerpt(trk_cursor *c, bool with_attributes, const trk_defs *defs,
                         const trk_map *late, trk_excerpt *excerpt)
{
    trk_u64_vec words = { 0 };
    trk_slab_span span = { 0 };
    uint64_t time = 0;

    for (size_t left = trkf_get_count(c); left && !c->failed && !excerpt->events.failed; left--) {
        span.number += trk_unzigzag(trk_get_num(c));
        time += trk_unzigzag(trk_get_num(c));
        span.first_slab = trk_get_num(c);
        span.last_slab = trk_get_num(c) - 1;

        uint64_t location = trk_get_num(c);
        trk_event_kind kind = (trk_event_kind)trkf_get_up_to(c, TRK_EV_COUNT - 1);
        uint32_t count = (uint32_t)trkf_get_count(c);
        uint32_t attributes = with_attributes ? (uint32_t)trkf_get_count(c) : 0;
        uint64_t sizes = trk_wide_sizes(count, attributes);
        if (!trk_vec_reserve(&words, trk_wide_words(sizes)) || !words.items) {
            excerpt->events.failed = true;
            break;
        }
        words.items[0] = sizes;
        for (size_t at = 1; at < trk_wide_words(sizes); at++)
            words.items[at] = trk_get_num(c);
        c->failed |= location >= trk_defs_count(defs, TRK_LOCATIONS) ||
                     !trk_accept_event(defs, late, kind, words.items);
        if (c->failed)
            break;
        trk_batch_add(&excerpt->events, time, (uint32_t)location, kind,
                      (trk_payload){ words.items + 1, count, words.items + 1 + count, attributes });
        trk_excerpt_span(excerpt, span);
    }
    free(words.items);
}

void trk_trk_add_checkpoint(trk_buf *out, const trk_checkpoints *c)
{
    trkf_reach reach = { c->has_state, 1, 0 };
    trk_buf content = { 0 };
    size_t start = trk_trk_begin_frame(out, TRKF_SLAB_END, 0);

    for (size_t i = 0; i < c->crossing.spans.count; i++) {
        const trk_slab_span *span = &c->crossing.spans.items[i];
        reach.first_slab = i ? TRK_MIN(reach.first_slab, span->first_slab) : span->first_slab;
        reach.last_slab = TRK_MAX(reach.last_slab, span->last_slab);
    }
    trk_trk_add_reach(out, reach);
    add_excerpt(&content, false, &c->crossing);
    add_excerpt(&content, false, &c->state);
    if (c->has_state && c->enters.events.count)
        add_excerpt(&content, true, &c->enters);
    trk_trk_add_section(out, &content, 0);
    trk_trk_end_frame(out, start);
}

void trk_trk_add_totals(trk_buf *out, const trk_checkpoints *c)
{
    const trk_profile *profile = &c->profile;

    trk_add_num(out, c->complete);
    trk_add_num(out, profile->first);
    trk_add_num(out, profile->last);
    trk_add_num(out, TRK_EV_COUNT);
    for (size_t kind = 0; kind < TRK_EV_COUNT; kind++)
        trk_add_num(out, profile->kinds[kind]);
    trk_add_num(out, profile->rows.count);
    for (size_t i = 0; i < profile->rows.count; i++) {
        const trk_profile_row *row = &profile->rows.items[i];
        trk_add_num(out, row->region);
        trk_add_num(out, row->calls);
        trk_add_num(out, row->events);
        trk_add_wide(out, row->inclusive);
        trk_add_wide(out, row->exclusive);
    }
    for (uint32_t location = 0; location < trk_defs_count(c->defs, TRK_LOCATIONS); location++)
        trk_add_num(out, profile->last - trk_checkpoint_location(c, location)->now);
    if (profile->kinds[TRK_EV_METRIC])
        trk_add_num(out, true); /* the crossing events include samples */
}

bool trk_trk_get_totals(trk_cursor *c, const trk_defs *defs, const trk_map *late, trk_index *index,
                        bool *complete)
{
    trk_profile *profile = &index->profile;
    uint32_t locations = trk_defs_count(defs, TRK_LOCATIONS);

    *complete = trkf_get_up_to(c, 1);
    profile->first = trk_get_num(c);
    profile->last = trk_get_num(c);
    for (size_t kind = 0, count = trkf_get_up_to(c, TRK_EV_COUNT); kind < count; kind++)
        profile->events += profile->kinds[kind] = trk_get_num(c);
    for (size_t left = trkf_get_count(c); left && !c->failed; left--) {
        uint64_t enter[] = { trk_wide_sizes(1, 0), trk_get_num(c) };
        c->failed |= !trk_accept_event(defs, late, TRK_EV_ENTER, enter);
        if (c->failed)
            break;

        uint32_t number = trk_profile_row_for(profile, defs, (uint32_t)enter[1]);
        if (number == TRK_NONE)
            return false;
        trk_profile_row *row = &profile->rows.items[number];
        row->calls = trk_get_num(c);
        row->events = trk_get_num(c);
        row->inclusive = trk_get_wide(c);
        row->exclusive = trk_get_wide(c);
        c->failed |= row->calls == 0;
    }
    if (!index->ends && !(index->ends = trk_zeroed(locations, sizeof *index->ends)))
        return false;
    for (uint32_t location = 0; location < locations; location++)
        index->ends[location] = profile->last - trkf_get_up_to(c, profile->last);

    /* The files of release 0.1 end here, and have no samples among their crossing events. */
    bool has_samples = trk_cursor_left(c) && trk_get_num(c);
    if (profile->kinds[TRK_EV_METRIC] && !has_samples && trk_any_spans_time(defs))
        *complete = false;
    return true;
}
