/* Stack frames become calling contexts, and samples the events that name them. */
#include "formats/chrome/reader.h"

void trk_chrome_read_frame(chrome_reader *r, const chrome_object *object)
{
    const char *label = trk_chrome_member(object, CHROME_ID, "");
    const char *parent = trk_chrome_text(object, CHROME_MEMBER, "parent");
    const char *category = trk_chrome_text(object, CHROME_MEMBER, "category");
    uint64_t id = trk_chrome_id(r, TRK_CALLING_CONTEXTS, label);
    uint64_t caller = parent ? trk_chrome_id(r, TRK_CALLING_CONTEXTS, parent) : TRK_NO_ID;
    uint32_t region =
        trk_chrome_region(r, trk_chrome_member(object, CHROME_NAME, ""), category ? category : "");

    if (trk_built(&r->build, TRK_CALLING_CONTEXTS, id)) {
        r->lost.frames++;
        return;
    }
    trk_build(&r->build, TRK_DEF_CALLING_CONTEXT, id, region, TRK_NO_ID, caller);
    trk_chrome_add_property(r, TRK_DEF_CALLING_CONTEXT_PROPERTY, id, CHROME_PREFIX "id", label);
    for (const chrome_value *v = object->values; v < object->values + object->value_count; v++)
        r->lost.frames += v->place != CHROME_ITEM && strcmp(v->key, "parent") != 0 &&
                          strcmp(v->key, "category") != 0;
}

/* The format gives a sample a tid, but need not give it a pid. */
static const char *find_pid(const chrome_reader *r, const chrome_object *object, const char *tid)
{
    uint32_t number = trk_intern_find(&r->tids, tid, strlen(tid));

    return trk_chrome_member(
        object, CHROME_PID,
        number == TRK_NONE ? "0" : r->processes.items[r->process_of_tid.items[number]].identity.id);
}

trk_status trk_chrome_read_sample(chrome_reader *r, const chrome_object *object, trk_error *err)
{
    const char *frame = trk_chrome_text(object, CHROME_MEMBER, "sf");
    const char *tid = trk_chrome_tid(object);
    chrome_time time;
    uint32_t track;

    if (!frame) {
        r->lost.samples++;
        return TRK_OK;
    }
    TRK_TRY(trk_chrome_read_start(r, object, &time, err));
    TRK_TRY(trk_chrome_find_track(r, find_pid(r, object, tid), CHROME_SAMPLED, tid, &track, err));
    if (r->generator == TRK_NO_ID)
        r->generator = trk_build(
            &r->build, TRK_DEF_INTERRUPT_GENERATOR, trk_chrome_new_id(r, TRK_INTERRUPT_GENERATORS),
            trk_chrome_id(r, TRK_STRINGS, "samples"), 0, TRK_BASE_DECIMAL, 0, 0);
    trk_chrome_read_attributes(r, object, NULL, "sf");
    trk_chrome_keep_members(r, object, CHROME_PREFIX,
                            1 << CHROME_PH | 1 << CHROME_NAME | 1 << CHROME_CAT | 1 << CHROME_PID);

    uint64_t fields[] = { 0, trk_chrome_id(r, TRK_CALLING_CONTEXTS, frame), 0, r->generator };
    return trk_chrome_add_record(r, track, TRK_EV_CALLING_CONTEXT_SAMPLE, time, fields,
                                 TRK_COUNT(fields), err);
}

static uint64_t caller_of(const trk_defs *defs, uint64_t context)
{
    return trk_defs_word(defs, TRK_CALLING_CONTEXTS, context, TRK_CONTEXT_PARENT);
}

/* Frames may name each other as parents, so no path is longer than their number. */
static uint64_t depth_of(const trk_defs *defs, uint64_t context)
{
    uint64_t depth = 0;

    for (; context != TRK_NONE && depth < trk_defs_count(defs, TRK_CALLING_CONTEXTS); depth++)
        context = caller_of(defs, context);
    return depth;
}

uint64_t trk_chrome_unwind_distance(const trk_defs *defs, uint64_t before, uint64_t context)
{
    uint64_t depth = depth_of(defs, context), other = depth_of(defs, before), distance = 1;

    for (; other > depth; other--)
        before = caller_of(defs, before);
    for (; depth && (depth > other || context != before); depth--, distance++) {
        context = caller_of(defs, context);
        if (depth <= other)
            before = caller_of(defs, before);
    }
    return distance;
}
