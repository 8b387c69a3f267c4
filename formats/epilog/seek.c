/* Going on with the file of a rank in its middle. A position holds what the records before have
 * left open, since an exit does not name its region, nor a lock its order. */
#include "formats/epilog/stream.h"
#include "lib/stream/position.h"

static bool tell(trk_stream *stream, trk_buf *out)
{
    const trk_elg_stream *s = (trk_elg_stream *)stream;

    if (s->request_at == trk_source_offset(&s->file.source))
        return false;
    trk_add_source_position(out, &s->file.source);
    trk_add_num(out, s->events);
    trk_add_num(out, s->latest);
    trk_add_num(out, s->latest_on);
    trk_add_num(out, s->issued_gets);
    trk_add_map(out, &s->acquisitions);
    trk_add_map(out, &s->lock_orders);
    for (uint32_t slot = 0; slot < s->lane.count; slot++)
        trk_add_regions(out, &s->stacks[slot]);
    return true;
}

static trk_status seek(trk_stream *stream, trk_cursor *c, trk_error *err)
{
    trk_elg_stream *s = (trk_elg_stream *)stream;

    TRK_TRY(trk_seek_source_position(&s->file.source, c, err));
    s->events = trk_get_num(c);
    s->latest = trk_get_num(c);
    s->latest_on = (uint32_t)trk_get_num(c);
    s->issued_gets = trk_get_num(c);

    bool ok = trk_get_map(c, &s->acquisitions) && trk_get_map(c, &s->lock_orders);
    for (uint32_t slot = 0; ok && slot < s->lane.count; slot++)
        ok = trk_get_regions(c, &s->stacks[slot]);
    return ok ? TRK_OK : trk_fail_memory(err);
}

const trk_seeking trk_elg_seeking = { .tell = tell, .seek = seek };
