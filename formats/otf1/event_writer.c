#include "formats/otf1/event_writer.h"

void trk_otf1_repeat_state(otf1_event_writer *o)
{
    char *at = trk_buf_room(&o->text, OTF1_CALL_ROOM);

    if (at)
        trk_buf_commit(&o->text, otf1_put_state(at, o, o->time));
}

void trk_otf1_stamp(otf1_event_writer *o, uint64_t time)
{
    if (o->timed && time <= o->time) {
        o->counts->lost[OTF1_LOST_TIME] += time < o->time;
        return;
    }
    o->timed = true;
    o->time = time;
    trk_otf1_repeat_state(o);
}

void trk_otf1_insert_collective(otf1_event_writer *o, const otf1_record *record)
{
    size_t end = o->text.len;
    char line[256];

    trk_otf1_format(&o->text, record);
    o->collective.open = false;
    if (o->text.failed)
        return;

    size_t len = o->text.len - end;
    char *begin = o->text.data + o->collective.offset;
    memcpy(line, o->text.data + end, len);
    memmove(begin + len, begin, end - o->collective.offset);
    memcpy(begin, line, len);
    if (o->spilled.waits)
        o->spilled.after = len;
    o->spilled.waits = false;
}

void trk_otf1_abandon_collective(otf1_event_writer *o)
{
    o->counts->lost[OTF1_LOST_BEGIN] += o->collective.open;
    /* The begin's pairs are in the text already, and would go to the next record. */
    if (o->collective.open && o->collective.has_pairs)
        trk_otf1_insert_collective(o, &(otf1_record){ .kind = OTF1_NO_OP });
    o->collective.open = o->spilled.waits = false;
}
