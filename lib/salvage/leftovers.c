/* Damage can leave records that are well-formed and contradict each other, such as a collective
 * whose members disagree on its root. So this runs the check, and removes the events at the places
 * that it names, with all that belongs to them. If a kind of fault remains after a few rounds, all
 * events of that kind go. */
#include "lib/analysis/check/check.h"
#include "lib/match/requests.h"
#include "lib/open/dry_run.h"
#include "lib/pipeline/location_reader.h"
#include "lib/salvage/salvage.h"

enum { PLACES = 1 << 14, ROUNDS_BY_PLACE = 4, ROUNDS = ROUNDS_BY_PLACE + 2 };

/* A set of events is a bit for each family of groups, and these. */
enum { MESSAGES = TRK_FAMILY_COUNT, COLLECTIVES };

#define OF(family) (1u << TRK_FAMILY_##family)

/* The events that are removed for each fault. Calls are not removed but balanced again, and only
 * task events can make that fail. */
static const uint32_t removed_for[TRK_FIRST_WARNING] = {
    [TRK_FAULT_STRAY_LEAVE] = OF(TASK),
    [TRK_FAULT_NESTING] = OF(TASK),
    [TRK_FAULT_OPEN_CALL] = OF(TASK),
    [TRK_FAULT_UNMATCHED_SEND] = 1u << MESSAGES,
    [TRK_FAULT_UNMATCHED_RECEIVE] = 1u << MESSAGES,
    [TRK_FAULT_UNKNOWN_REQUEST] = OF(REQUEST),
    [TRK_FAULT_OPEN_REQUEST] = OF(REQUEST),
    [TRK_FAULT_RANK] = 1u << COLLECTIVES | OF(TASK),
    [TRK_FAULT_COLLECTIVE_PAIR] = 1u << COLLECTIVES,
    [TRK_FAULT_UNMATCHED_COLLECTIVE] = 1u << COLLECTIVES,
    [TRK_FAULT_COLLECTIVE_MISMATCH] = 1u << COLLECTIVES,
    [TRK_FAULT_FORK_JOIN] = OF(TEAM),
    [TRK_FAULT_TEAM] = OF(TEAM),
    [TRK_FAULT_THREAD] = OF(THREAD),
    [TRK_FAULT_TASK] = OF(TASK),
    [TRK_FAULT_LOCK] = OF(LOCK),
    [TRK_FAULT_IO_HANDLE] = OF(IO_HANDLE) | OF(IO_OPERATION) | OF(IO_LOCK),
    [TRK_FAULT_IO_OPERATION] = OF(IO_OPERATION),
    [TRK_FAULT_PROGRAM] = OF(PROGRAM),
};

typedef struct {
    trk_stage stage;
    uint32_t everywhere; /* a set of events */
    trk_map by_place;    /* such sets */
} leftovers_stage;

static uint32_t sets_of(trk_event_kind kind)
{
    const trk_schema *schema = &trk_event_schema[kind];
    uint32_t family = 1u << schema->group.family;

    /* A test or a cancellation goes with its request, whichever that is. */
    if (!trk_is_operation(kind) || kind == TRK_EV_MPI_REQUEST_TEST ||
        kind == TRK_EV_MPI_REQUEST_CANCELLED)
        return family;
    return family | 1u << (schema->classes & TRK_CLASS_P2P ? MESSAGES : COLLECTIVES);
}

static uint64_t place_key(uint64_t time, uint32_t location)
{
    return trk_hash_u64(time) ^ location;
}

static trk_status leftovers_batch(trk_lane *lane, trk_batch *batch)
{
    const leftovers_stage *l = lane->self;

    for (trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        if (!trk_is_grouped(trk_kind(ev)))
            continue;
        uint64_t here = trk_map_get(&l->by_place, place_key(ev->time, trk_location(ev)), 0);
        if (sets_of(trk_kind(ev)) & (l->everywhere | here)) {
            trk_cut(ev);
            lane->lost++;
        }
    }
    return TRK_OK;
}

static void leftovers_release(trk_stage *stage)
{
    trk_map_free(&((leftovers_stage *)stage)->by_place);
}

static bool add_finding(leftovers_stage *l, const trk_finding *finding, uint32_t set, bool by_place)
{
    if (finding->count && (!by_place || finding->places.count == 0))
        l->everywhere |= set;
    for (size_t i = 0; i < finding->places.count; i++) {
        const trk_place *place = &finding->places.items[i];
        uint64_t *sets = trk_map_slot_for(&l->by_place, place_key(place->time, place->location));
        if (!sets)
            return false;
        *sets |= set;
    }
    return true;
}

static trk_fault first_fault(const trk_verdict *verdict, trk_fault from)
{
    while (from < TRK_FIRST_WARNING && verdict->findings[from].count == 0)
        from++;
    return from;
}

static trk_status add_round(trk_pipeline *pipeline, const trk_verdict *verdict, bool by_place,
                            trk_error *err)
{
    static const trk_stage_ops ops = { .size = sizeof(leftovers_stage),
                                       .loss = "events that contradict others",
                                       .batch = leftovers_batch,
                                       .release = leftovers_release };

    TRK_TRY(trk_pipeline_add(pipeline, &ops, NULL, err));

    leftovers_stage *l = (leftovers_stage *)trk_input_stage(pipeline->input);
    for (trk_fault fault = 0; fault < TRK_FIRST_WARNING; fault++)
        if (!add_finding(l, &verdict->findings[fault], removed_for[fault], by_place))
            return trk_fail_memory(err);
    TRK_TRY(trk_salvage_repair(pipeline, err));
    if (first_fault(verdict, TRK_FAULT_STRAY_LEAVE) > TRK_FAULT_METRIC_SYNC)
        return TRK_OK;
    TRK_TRY(trk_pipeline_separate(pipeline, err));
    return trk_salvage_calls(pipeline, false, err);
}

/* TRK_END if the trace is sound, or if this was the last round. */
static trk_status check_and_add_round(trk_pipeline *pipeline, unsigned round, trk_verdict *verdict,
                                      trk_error *err)
{
    trk_dry_run run;

    TRK_TRY(trk_dry_run_begin(&run, pipeline, err));
    trk_status st = trk_check_run(pipeline, PLACES, verdict, err);
    trk_dry_run_end(&run);
    TRK_TRY(st);

    trk_fault fault = first_fault(verdict, 0);
    if (fault == TRK_FIRST_WARNING)
        return TRK_END;
    if (round < ROUNDS)
        return add_round(pipeline, verdict, round < ROUNDS_BY_PLACE, err);
    trk_note(pipeline->ctx, "the result still has %s", trk_fault_texts[fault].meaning);
    return TRK_END;
}

trk_status trk_salvage_leftovers(trk_pipeline *pipeline, trk_error *err)
{
    trk_status st = TRK_OK;

    for (unsigned round = 0; st == TRK_OK; round++) {
        trk_verdict verdict = { 0 };
        st = check_and_add_round(pipeline, round, &verdict, err);
        trk_verdict_free(&verdict);
    }
    return st == TRK_END ? TRK_OK : st;
}
