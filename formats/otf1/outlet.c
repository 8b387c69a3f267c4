#include "formats/otf1/outlet.h"

void trk_otf1_repeat_state(otf1_outlet *o)
{
    char *at = trk_buf_room(&o->text, OTF1_CALL_ROOM);

    if (at)
        trk_buf_commit(&o->text, otf1_put_state(at, o, o->time));
}

void trk_otf1_stamp(otf1_outlet *o, uint64_t time)
{
    if (o->timed && time <= o->time) {
        o->tally->lost[OTF1_LOST_TIME] += time < o->time;
        return;
    }
    o->timed = true;
    o->time = time;
    trk_otf1_repeat_state(o);
}

void trk_otf1_fill_gap(otf1_outlet *o, const otf1_record *record)
{
    size_t end = o->text.len;
    char line[256];

    trk_otf1_format(&o->text, record);
    o->gap.open = false;
    if (o->text.failed)
        return;

    size_t len = o->text.len - end;
    char *gap = o->text.data + o->gap.offset;
    memcpy(line, o->text.data + end, len);
    memmove(gap + len, gap, end - o->gap.offset);
    memcpy(gap, line, len);
    if (o->piled.waits)
        o->piled.after = len;
    o->piled.waits = false;
}

void trk_otf1_abandon_gap(otf1_outlet *o)
{
    o->tally->lost[OTF1_LOST_BEGIN] += o->gap.open;
    /* The begin's pairs are in the text already, and would go to the next record. */
    if (o->gap.open && o->gap.has_pairs)
        trk_otf1_fill_gap(o, &(otf1_record){ .kind = OTF1_NO_OP });
    o->gap.open = o->piled.waits = false;
}
