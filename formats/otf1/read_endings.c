/* An old record has a duration, where the model has a second event. That one waits here, since the
 * processes of a stream come in one time order. */
#include "formats/otf1/stream.h"

static uint64_t due_time(const otf1_stream *s, uint32_t index)
{
    return s->endings[index].timed ? s->endings[index].due : UINT64_MAX;
}

/* The nodes past the inner ones are the endings themselves. */
static uint32_t winner(const otf1_stream *s, size_t node)
{
    size_t count = (size_t)s->lane.count * OTF1_ENDINGS;

    return node < count ? s->earliest[node] : (uint32_t)(node - count);
}

void trk_otf1_reschedule(otf1_stream *s, const otf1_ending *changed)
{
    size_t count = (size_t)s->lane.count * OTF1_ENDINGS;

    for (size_t node = (count + (size_t)(changed - s->endings)) / 2; node > 0; node /= 2) {
        uint32_t left = winner(s, 2 * node), right = winner(s, 2 * node + 1);
        s->earliest[node] = due_time(s, right) < due_time(s, left) ? right : left;
    }
    s->next_due = due_time(s, s->earliest[1]);
}

void trk_otf1_schedule(otf1_stream *s, otf1_ending *ending, const otf1_record *record)
{
    const uint64_t last = UINT64_MAX - 1;

    ending->timed = true;
    ending->due = s->time + TRK_MIN(record->at[OTF1_DURATION], last - TRK_MIN(s->time, last));
    ending->due = TRK_MIN(ending->due, last);
    ending->depth = trk_stack_depth(&s->process->stack);
    trk_otf1_reschedule(s, ending);
    trk_otf1_end_due(s, s->time);
}

void trk_otf1_end_at(otf1_stream *s, otf1_ending *ending, uint64_t time)
{
    if (!ending->timed)
        return;
    trk_batch_add(s->batch, time, s->lane.locations[(ending - s->endings) / OTF1_ENDINGS],
                  ending->kind, (trk_payload){ ending->fields, ending->field_words, NULL, 0 });
    *ending = (otf1_ending){ 0 };
    trk_otf1_reschedule(s, ending);
}

void trk_otf1_end_due(otf1_stream *s, uint64_t time)
{
    while (s->next_due <= time && s->next_due != UINT64_MAX)
        trk_otf1_end_at(s, &s->endings[s->earliest[1]], s->next_due);
}
