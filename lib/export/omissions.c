#include "lib/export/omissions.h"

void trk_omissions_count(trk_omissions *omissions, const trk_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        const trk_event *ev = &batch->events[i];
        if (!trk_is_wide(ev))
            continue;
        omissions->events[trk_kind(ev)]++;
        omissions->attributes += trk_event_payload(batch, ev, &(uint64_t){ 0 }).attribute_count;
    }
}

void trk_omissions_merge(trk_omissions *into, const trk_omissions *from)
{
    for (size_t kind = 0; kind < TRK_COUNT(into->events); kind++)
        into->events[kind] += from->events[kind];
    into->attributes += from->attributes;
}

void trk_omissions_lose(const trk_omissions *omissions, const trk_pipeline *pipeline,
                        bool (*kept)(trk_event_kind kind), const char *what)
{
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        if (!trk_is_call(kind) && !kept(kind))
            trk_lose(pipeline->ctx, omissions->events[kind], "%s %s", trk_event_schema[kind].name,
                     what);
    trk_lose(pipeline->ctx, omissions->attributes, "attributes of events");
    trk_lose_markers(pipeline);
}

void trk_lose_markers(const trk_pipeline *pipeline)
{
    const trk_def_vec *details = &pipeline->input->defs->tables[TRK_DETAILS];
    uint64_t markers = 0;

    for (size_t i = 0; i < details->count; i++)
        markers += details->items[i].kind == TRK_DEF_MARKER;
    trk_lose(pipeline->ctx, markers, "markers");
}
