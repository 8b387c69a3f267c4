/* The call stack of each location, and the counters and other pairs that go with its calls. */
#include "formats/paraver/translator.h"

/* How many open calls a leave looks through for its own. */
enum { REACH = 64 };

/* A pair that has been used gets this slot. */
#define TAKEN TRK_NONE

uint64_t trk_prv_take(prv_translator *t, uint64_t code)
{
    for (size_t i = t->done; i < t->step_end; i++) {
        prv_pair *pair = &t->pairs.items[i];
        if (pair->slot != TAKEN && trk_prv_type(t, pair)->code == code) {
            pair->slot = TAKEN;
            return pair->value;
        }
    }
    return 0;
}

void trk_prv_begin_step(prv_translator *t)
{
    for (size_t i = t->done; i < t->step_end; i++) {
        prv_pair *pair = &t->pairs.items[i];
        prv_type *type = trk_prv_type(t, pair);

        if (type->meaning == PRV_INCREASE && pair->slot != TAKEN) {
            t->at->totals[TRK_METRIC_VALUES + 2 * pair->slot + 1] += pair->value;
            t->at->has_readings = true;
        } else if (type->meaning == PRV_ABSOLUTE) {
            trk_prv_emit(t, t->at, TRK_EV_METRIC, trk_prv_absolute_metric(t->r, type),
                         TRK_TYPE_UINT64, pair->value);
        }
    }
}

static bool is_detail(const prv_translator *t, const prv_pair *pair)
{
    prv_meaning meaning = trk_prv_type(t, pair)->meaning;

    return (meaning == PRV_NUMBER || (meaning == PRV_DETAIL && pair->value)) && pair->slot != TAKEN;
}

void trk_prv_end_step(prv_translator *t)
{
    for (; t->done < t->step_end; t->done++) {
        const prv_pair *pair = &t->pairs.items[t->done];
        if (!is_detail(t, pair))
            continue;

        prv_type *type = trk_prv_type(t, pair);
        uint32_t string = trk_prv_string(t->r, type, pair->value);
        bool labelled = string != TRK_NONE;
        trk_prv_emit(t, t->at, labelled ? TRK_EV_PARAMETER_STRING : TRK_EV_PARAMETER_INT,
                     trk_prv_parameter(t->r, type, labelled), labelled ? string : pair->value);
    }
}

/* An event has each attribute once, so a type that is repeated stays for a parameter event. */
static size_t take_attributes(prv_translator *t)
{
    size_t count = 0;

    for (size_t i = t->done; i < t->step_end && count < PRV_MOST_ATTRIBUTES; i++) {
        prv_pair *pair = &t->pairs.items[i];
        if (!is_detail(t, pair))
            continue;

        prv_type *type = trk_prv_type(t, pair);
        uint32_t string = trk_prv_string(t->r, type, pair->value);
        bool labelled = string != TRK_NONE;
        uint64_t *words = t->attributes, ref = trk_prv_attribute(t->r, type, labelled);
        const uint64_t *end = words + count * TRK_ATTR_WORDS;
        while (words < end && words[TRK_ATTR_REF] != ref)
            words += TRK_ATTR_WORDS;
        if (words < end)
            continue;
        words[TRK_ATTR_REF] = ref;
        words[TRK_ATTR_TYPE] = labelled ? TRK_TYPE_STRING : TRK_TYPE_INT64;
        words[TRK_ATTR_VALUE] = labelled ? string : pair->value;
        pair->slot = TAKEN;
        count++;
    }
    return count;
}

void trk_prv_emit_counters(prv_translator *t, prv_location *at, bool for_call)
{
    const prv_thread *thread = &t->r->threads.items[at->index];

    at->has_readings = false;
    if (!at->totals || t->survey)
        return;
    at->totals[TRK_METRIC_REF] = thread->metrics[!for_call];
    trk_batch_add(
        t->batch, t->time, at->index, TRK_EV_METRIC,
        (trk_payload){ at->totals, TRK_METRIC_VALUES + 2 * thread->counters.count, NULL, 0 });
}

static void emit_call(prv_translator *t, prv_location *at, trk_event_kind kind, uint64_t region,
                      size_t attributes)
{
    trk_prv_emit_counters(t, at, true);
    trk_batch_add(t->batch, t->time, at->index, kind,
                  (trk_payload){ &region, 1, t->attributes, attributes });
}

void trk_prv_enter(prv_translator *t, prv_location *at, prv_frame frame, bool details)
{
    if (trk_spill_expect(&t->spill, trk_vec_push(&at->stack, frame)))
        emit_call(t, at, TRK_EV_ENTER, frame.region, details ? take_attributes(t) : 0);
}

const prv_frame *trk_prv_find_call(const prv_location *at, uint32_t type)
{
    for (size_t i = at->stack.count; i-- > 0 && at->stack.count - i <= REACH;)
        if (at->stack.items[i].type == type)
            return &at->stack.items[i];
    return NULL;
}

/* Calls of different types need not nest. Those inside this one are left, and entered again. */
bool trk_prv_leave(prv_translator *t, prv_location *at, uint32_t type)
{
    const prv_frame *frame = trk_prv_find_call(at, type);

    if (!frame)
        return false;

    size_t depth = (size_t)(frame - at->stack.items);
    for (size_t i = at->stack.count; i-- > depth;)
        emit_call(t, at, TRK_EV_LEAVE, at->stack.items[i].region, 0);
    at->stack.count--;
    t->lost.crossings += at->stack.count - depth;
    for (size_t i = depth; i < at->stack.count; i++) {
        at->stack.items[i] = at->stack.items[i + 1];
        emit_call(t, at, TRK_EV_ENTER, at->stack.items[i].region, 0);
    }
    return true;
}
