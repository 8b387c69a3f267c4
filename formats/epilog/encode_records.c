/* What the encoding of all kinds of event shares. */
#include "formats/epilog/encoder.h"

void trk_elg_drain(trk_elg_encoder *e, trk_elg_event_file *file)
{
    file->written += file->buf.len;
    e->failed |= file->buf.failed;
    if (file->sink.file.name && e->status == TRK_OK)
        e->status = trk_sink_drain(&file->sink, &file->buf, e->lane->err);
    file->buf.len = 0;
}

void trk_elg_put(trk_elg_encoder *e, unsigned type, uint32_t lid, const uint64_t *fields)
{
    char *at = trk_elg_begin_record(e, type, lid), *values;

    if (at)
        trk_elg_put_fields(at, trk_elg_layouts[type].fields, fields, NULL, 0, &values);
}

bool trk_elg_set_exit(trk_elg_thread_state *t, unsigned type, const uint64_t *fields, size_t count)
{
    trk_frame *top = trk_stack_top(&t->stack);

    if (!top || top->user[0] != ELG_EXIT || trk_is_late(top->region) || t->has_exit_fields)
        return false;
    top->user[0] = type;
    t->has_exit_fields = true;
    memcpy(t->exit_fields, fields, count * sizeof *fields);
    return true;
}

uint32_t trk_elg_size(trk_elg_encoder *e, trk_event_kind kind, uint64_t bytes)
{
    if (bytes > UINT32_MAX && bytes != UINT64_MAX)
        e->lost[ELG_LOST_SIZE][kind]++;
    return bytes == UINT64_MAX ? 0 : (uint32_t)TRK_MIN(bytes, UINT32_MAX);
}

uint32_t trk_elg_peer_field(const trk_elg_writer *w, uint32_t group, uint32_t pid)
{
    if (pid == TRK_NONE)
        return TRK_NONE;
    return w->merged ? w->lids[w->masters.items[pid]] : trk_elg_rank(w, group, pid);
}
