/* Going on with an events file in its middle. A position holds what the lines before have left
 * open, since the records after it do not repeat that. */
#include "formats/otf1/stream.h"
#include "lib/stream/position.h"

static void add_ending(trk_buf *out, const otf1_ending *ending)
{
    trk_add_num(out, ending->kind);
    if (!ending->kind)
        return;
    trk_add_num(out, ending->field_words);
    for (size_t i = 0; i < ending->field_words; i++)
        trk_add_num(out, ending->fields[i]);
    trk_add_num(out, ending->timed);
    trk_add_num(out, ending->due);
    trk_add_num(out, ending->match);
    trk_add_num(out, ending->depth);
}

static void get_ending(trk_cursor *c, otf1_stream *s, otf1_ending *ending)
{
    uint64_t kind = trk_get_num(c), words = kind ? trk_get_num(c) : 0;

    c->failed |= kind >= TRK_EV_COUNT || words > TRK_COUNT(ending->fields);
    if (!kind || c->failed)
        return;
    ending->kind = (trk_event_kind)kind;
    ending->field_words = (size_t)words;
    for (size_t i = 0; i < ending->field_words; i++)
        ending->fields[i] = trk_get_num(c);
    ending->timed = trk_get_num(c);
    ending->due = trk_get_num(c);
    ending->match = trk_get_num(c);
    ending->depth = (size_t)trk_get_num(c);
    trk_otf1_reschedule(s, ending);
}

static bool tell(trk_stream *stream, trk_buf *out)
{
    const otf1_stream *s = (otf1_stream *)stream;

    if (!s->process || !s->timed || s->attributes.count || s->bytes.len)
        return false;
    trk_add_source_position(out, &s->lines.source);
    trk_add_num(out, s->lines.line);
    trk_add_num(out, s->time);
    trk_add_num(out, s->process_id);
    trk_add_num(out, s->tail);
    for (uint32_t slot = 0; slot < s->lane.count; slot++) {
        const otf1_process *p = &s->processes[slot];
        trk_add_regions(out, &p->stack);
        trk_add_num(out, p->collectives << 1 | p->running);
        trk_add_map(out, &p->transfers);
        trk_add_map(out, &p->file_ops);
        trk_add_num(out, p->metric.fields.count);
        for (size_t i = 0; i < p->metric.fields.count; i++)
            trk_add_num(out, p->metric.fields.items[i]);
        trk_add_num(out, p->metric.fields.count ? p->metric.time : 0);
        for (unsigned which = 0; which < OTF1_ENDINGS; which++)
            add_ending(out, &s->endings[slot * OTF1_ENDINGS + which]);
    }
    return true;
}

/* False if memory runs out. */
static bool get_process(trk_cursor *c, otf1_process *p)
{
    bool ok = trk_get_regions(c, &p->stack);
    uint64_t flagged = trk_get_num(c);

    p->collectives = flagged >> 1;
    p->running = flagged & 1;
    ok = ok && trk_get_map(c, &p->transfers) && trk_get_map(c, &p->file_ops);
    for (uint64_t left = trk_get_num(c); left && ok && !c->failed; left--)
        ok = trk_vec_push(&p->metric.fields, trk_get_num(c));
    p->metric.time = trk_get_num(c);
    return ok;
}

static trk_status seek(trk_stream *stream, trk_cursor *c, trk_error *err)
{
    otf1_stream *s = (otf1_stream *)stream;

    TRK_TRY(trk_seek_source_position(&s->lines.source, c, err));
    s->lines.line = trk_get_num(c);
    s->time = trk_get_num(c);
    s->timed = true;
    s->process_id = (uint32_t)trk_get_num(c);
    s->tail = (uint8_t)trk_get_num(c);
    trk_otf1_enter_process(s);
    for (uint32_t slot = 0; slot < s->lane.count; slot++) {
        if (!get_process(c, &s->processes[slot]))
            return trk_fail_memory(err);
        for (unsigned which = 0; which < OTF1_ENDINGS; which++)
            get_ending(c, s, &s->endings[slot * OTF1_ENDINGS + which]);
    }
    return TRK_OK;
}

const trk_seeking trk_otf1_seeking = { .tell = tell, .seek = seek };
