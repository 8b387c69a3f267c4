/* The source lines of calls, in traces that record them: as an attribute of the enter, or in the
 * calling context. A call path keeps the line of its longest call. */
#include <stdlib.h>

#include "lib/analysis/waits/replay.h"

/* Extrae's attribute, with values such as "401 (comm.cc, lulesh)". */
#define CALLER_LINE "Caller line at level 1"

/* The site of an open call. */
typedef struct trk_open_site {
    size_t depth; /* of its caller */
    uint64_t enter;
    trk_call_site site;
} open_site;

uint32_t trk_caller_line_attribute(const trk_defs *defs)
{
    return trk_find_named(defs, TRK_ATTRIBUTES, CALLER_LINE);
}

void trk_replay_note_site(trk_replay *r, const trk_batch *batch, const trk_event *ev)
{
    trk_payload payload = trk_event_payload(batch, ev, &(uint64_t){ 0 });
    trk_thread *t = &r->threads[trk_location(ev)];
    open_site call = { trk_stack_depth(&t->stack) - 1, t->now, { 0 } };

    for (size_t i = 0; i < payload.attribute_count; i++) {
        const uint64_t *a = payload.attributes + i * TRK_ATTR_WORDS;
        if (a[TRK_ATTR_TYPE] == TRK_TYPE_SOURCE_CODE_LOCATION ||
            (a[TRK_ATTR_TYPE] == TRK_TYPE_STRING && a[TRK_ATTR_REF] == r->ws->search->caller_line))
            call.site = (trk_call_site){ (uint32_t)a[TRK_ATTR_TYPE], (uint32_t)a[TRK_ATTR_VALUE] };
    }
    while (t->sites.count && t->sites.items[t->sites.count - 1].depth >= call.depth)
        t->sites.count--;
    if (call.site.type)
        r->ws->failed |= !trk_vec_push(&t->sites, call);
}

trk_call_site trk_replay_site(const trk_replay *r, uint32_t location, const trk_frame *frame)
{
    const trk_thread *t = &r->threads[location];
    const trk_def *context = trk_defs_get(r->defs, TRK_CALLING_CONTEXTS, frame->context);
    const trk_def *caller =
        context ? trk_defs_get(r->defs, TRK_CALLING_CONTEXTS, context->words[TRK_CONTEXT_PARENT])
                : NULL;

    if (caller)
        return (trk_call_site){ TRK_TYPE_SOURCE_CODE_LOCATION,
                                (uint32_t)caller->words[TRK_CONTEXT_SOURCE] };
    for (size_t i = t->sites.count; i-- > 0 && t->sites.items[i].enter >= frame->time;)
        if (t->sites.items[i].enter == frame->time &&
            t->sites.items[i].depth == trk_stack_depth(&t->stack))
            return t->sites.items[i].site;
    return (trk_call_site){ 0 };
}

/* A value that is abbreviated is followed by the whole one in brackets. */
static uint64_t parse_caller_line(const char *text, trk_buf *file)
{
    char *rest;
    uint64_t line = strtoull(strchr(text, '[') ? strchr(text, '[') + 1 : text, &rest, 10);

    if (strncmp(rest, " (", 2) == 0)
        trk_buf_add(file, rest + 2, strcspn(rest + 2, ",)"));
    return line;
}

uint32_t trk_call_site_line(const trk_defs *defs, trk_call_site site, trk_buf *file)
{
    const trk_def *def = site.type == TRK_TYPE_SOURCE_CODE_LOCATION
                             ? trk_defs_get(defs, TRK_SOURCE_LOCATIONS, site.ref)
                             : NULL;
    const char *text = def ? trk_defs_string(defs, def->words[TRK_SOURCE_FILE])
                       : site.type == TRK_TYPE_STRING ? trk_defs_string(defs, site.ref)
                                                      : NULL;

    if (!text)
        return 0;
    if (def)
        trk_buf_text(file, text);

    uint64_t line = def ? def->words[TRK_SOURCE_LINE] : parse_caller_line(text, file);
    return file->len && line < UINT32_MAX ? (uint32_t)line : 0;
}
