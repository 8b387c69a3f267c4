/* Comparing events. The pass runs over one trace, the primary one, and each of its locations reads
 * its partner in the other trace. */
#include "lib/analysis/diff/diff.h"

#include <inttypes.h>

#include "lib/analysis/diff/match.h"
#include "lib/model/ranks.h"
#include "lib/pipeline/location_reader.h"

/* ev is NULL past the location's last event. */
typedef struct {
    const trk_batch *batch;
    const trk_event *ev;
} event_at;

typedef struct {
    double seconds;
    uint64_t id, event; /* the location's; events count from 1 */
    uint32_t rank, thread;
    const char *difference, *lines[2]; /* a line is NULL where the location has no event left */
} finding;

typedef struct {
    trk_pipeline *pipelines;
    trk_diff_side sides[2];
    trk_diff_clocks clocks;
    int primary;
    pthread_mutex_t lock;
    trk_arena arena; /* has the sides' tables and the findings' texts */
    TRK_VEC(finding) findings;
    _Atomic uint64_t compared;
} comparison;

/* A location of the primary trace with its partner. */
typedef struct {
    trk_location_reader partner;
    uint64_t equal; /* events so far */
    bool differs;
} pair;

static inline bool same_time(const comparison *c, uint64_t a, uint64_t b)
{
    return trk_diff_agree(&c->clocks, (trk_u128)a - c->sides[0].defs->clock.start,
                          (trk_u128)b - c->sides[1].defs->clock.start);
}

static inline bool same_reference(const comparison *c, trk_table table, uint64_t a, uint64_t b)
{
    return trk_diff_identity(&c->sides[0], table, a) == trk_diff_identity(&c->sides[1], table, b);
}

/* The location that a rank names, or TRK_NONE. In MPI it names a process, for which its master
 * stands; in a team of threads it names one of them. */
static uint32_t resolve_rank(const trk_defs *defs, const trk_event *ev, trk_walk walk,
                             const uint64_t *fields)
{
    const trk_schema *schema = &trk_event_schema[trk_kind(ev)];
    const trk_ranks *ranks = defs->ranks;
    uint32_t comm = trk_rank_comm(defs, schema, walk.field, fields);
    uint32_t location = trk_rank_location(ranks, comm, trk_location(ev), fields[walk.at]);

    if (location == TRK_NONE || !(schema->classes & TRK_CLASS_MPI))
        return location;
    return ranks->processes[ranks->process_of[location]].master;
}

static bool same_field(const comparison *c, const event_at at[2], const trk_payload payloads[2],
                       trk_walk walk)
{
    const uint64_t *a = payloads[0].fields + walk.at, *b = payloads[1].fields + walk.at;

    if (walk.field->type == TRK_F_REF)
        return same_reference(c, (trk_table)walk.field->of, *a, *b);
    if (walk.field->type == TRK_F_TIME)
        return same_time(c, *a, *b);
    if (walk.field->type == TRK_F_RANK) {
        uint32_t in_a = resolve_rank(c->sides[0].defs, at[0].ev, walk, payloads[0].fields);
        uint32_t in_b = resolve_rank(c->sides[1].defs, at[1].ev, walk, payloads[1].fields);
        if (in_a != TRK_NONE && in_b != TRK_NONE)
            return c->sides[0].partner_of[in_a] == in_b;
    }
    return memcmp(a, b, trk_field_words(walk.field) * sizeof *a) == 0;
}

/* A sum of hashes, because attributes have no order. */
static uint64_t hash_attributes(const trk_diff_side *side, const trk_payload *payload)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < payload->attribute_count; i++) {
        const uint64_t *attribute = payload->attributes + i * TRK_ATTR_WORDS;
        uint64_t key = trk_diff_identity(side, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF]);
        uint64_t type = attribute[TRK_ATTR_TYPE], value = attribute[TRK_ATTR_VALUE];
        if (trk_type_table(type) != TRK_NO_TABLE)
            value = trk_diff_identity(side, trk_type_table(type), value);
        sum += trk_diff_mix(trk_diff_mix(key, type), value);
    }
    return sum;
}

static const char *content_difference(const comparison *c, const event_at at[2])
{
    uint64_t regions[2];
    const trk_payload payloads[2] = { trk_event_payload(at[0].batch, at[0].ev, &regions[0]),
                                      trk_event_payload(at[1].batch, at[1].ev, &regions[1]) };

    if (payloads[0].field_words != payloads[1].field_words)
        return "the number of values";
    TRK_EACH_FIELD(walk, &trk_event_schema[trk_kind(at[0].ev)], payloads[0].field_words)
        if (!same_field(c, at, payloads, walk))
            return walk.field->name;
    if (hash_attributes(&c->sides[0], &payloads[0]) != hash_attributes(&c->sides[1], &payloads[1]))
        return "attributes";
    return NULL;
}

/* What two events differ in, or NULL. */
static inline const char *difference(const comparison *c, const event_at at[2])
{
    const trk_event *a = at[0].ev, *b = at[1].ev;

    if (trk_kind(a) != trk_kind(b))
        return "kind";
    if (trk_is_wide(a) || trk_is_wide(b)) {
        const char *what = content_difference(c, at);
        if (what)
            return what;
    } else if (!same_reference(c, TRK_REGIONS, a->data, b->data)) {
        return "region";
    }
    return same_time(c, a->time, b->time) ? NULL : "time";
}

/* An event's line from its kind on. */
static const char *content_of(trk_buf *line)
{
    const char *time_end = strchr(trk_buf_string(line), '\t');

    return time_end ? time_end + 1 + strcspn(time_end + 1, "\t") : "";
}

static void describe_difference(trk_buf *out, const comparison *c, const event_at at[2],
                                const char *what, trk_buf lines[2])
{
    int present = at[0].ev ? 0 : 1;
    bool paired = c->sides[present].partner_of[trk_location(at[present].ev)] != TRK_NONE;

    for (int s = 0; s < 2; s++)
        if (at[s].ev)
            trk_diff_describe(&lines[s], c->sides[s].defs, at[s].batch, at[s].ev);
    if (!what)
        trk_buf_printf(out, "%c has no %s", "BA"[present],
                       paired ? "more events" : "such location");
    else if (strcmp(what, "time") != 0 && strcmp(content_of(&lines[0]), content_of(&lines[1])) == 0)
        trk_buf_printf(out, "differs in %s, by the definitions behind it", what);
    else
        trk_buf_printf(out, "differs in %s", what);
}

/* Moves a text to the arena. NULL for an empty one, and after clearing *ok. */
static const char *keep_text(comparison *c, trk_buf *text, bool *ok)
{
    const char *kept = text->len ? trk_arena_string(&c->arena, trk_buf_string(text)) : NULL;

    *ok &= !text->failed && (kept || !text->len);
    trk_buf_free(text);
    return kept;
}

/* Keeps a pair's first difference. what is NULL if only one side has an event. */
static trk_status record(comparison *c, pair *p, const event_at at[2], const char *what,
                         trk_error *err)
{
    int s = at[0].ev ? 0 : 1;
    const trk_defs *defs = c->sides[s].defs;
    uint32_t location = trk_location(at[s].ev);
    double ticks = (double)((trk_i128)at[s].ev->time - defs->clock.start);
    finding found = { ticks / (double)defs->clock.resolution, trk_location_id(defs, location),
                      p->equal + 1, defs->ranks->processes[defs->ranks->process_of[location]].rank,
                      .thread = defs->ranks->thread_of[location] };
    trk_buf text = { 0 }, lines[2] = { 0 };
    bool kept = true;

    describe_difference(&text, c, at, what, lines);
    pthread_mutex_lock(&c->lock);
    found.difference = keep_text(c, &text, &kept);
    found.lines[0] = keep_text(c, &lines[0], &kept);
    found.lines[1] = keep_text(c, &lines[1], &kept);
    kept = kept && trk_vec_push(&c->findings, found);
    pthread_mutex_unlock(&c->lock);
    p->differs = true;
    trk_location_reader_close(&p->partner);
    return kept ? TRK_OK : trk_fail_memory(err);
}

/* Compares the next event of the primary trace, or its end, with the partner's. */
static TRK_ALWAYS_INLINE trk_status step(comparison *c, pair *p, event_at own, trk_error *err)
{
    trk_location_reader *partner = &p->partner;
    trk_status st = trk_location_reader_peek(partner, err);
    event_at other = { &partner->batch, NULL };

    TRK_TRY(st);
    if (st == TRK_OK)
        other.ev = &partner->batch.events[partner->next++];
    if (!own.ev && !other.ev)
        return TRK_OK;

    const event_at at[2] = { c->primary ? other : own, c->primary ? own : other };
    const char *what = NULL;
    if (!own.ev || !other.ev || (what = difference(c, at)))
        return record(c, p, at, what, err);
    p->equal++;
    return TRK_OK;
}

static trk_status finish_pair(comparison *c, pair *p, trk_error *err)
{
    trk_status st = step(c, p, (event_at){ NULL, NULL }, err);

    c->compared += p->equal || p->differs;
    return st;
}

static trk_status begin_lane(trk_lane *lane)
{
    comparison *c = lane->self;
    pair *pairs = lane->slots;

    for (uint32_t slot = 0; slot < lane->count; slot++) {
        uint32_t partner = c->sides[c->primary].partner_of[lane->locations[slot]];
        if (partner != TRK_NONE)
            TRK_TRY(trk_location_reader_open(&pairs[slot].partner, &c->pipelines[!c->primary],
                                             partner, lane->memory / lane->count, lane->err));
    }
    return TRK_OK;
}

static trk_status compare_batch(trk_lane *lane, trk_batch *batch)
{
    comparison *c = lane->self;
    pair *pairs = lane->slots;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        pair *p = &pairs[trk_slot(lane, ev)];
        if (!p->differs)
            TRK_TRY(step(c, p, (event_at){ batch, ev }, lane->err));
    }
    /* A pipe's writer may yet fail, and must not be cut off. */
    bool done = lane->count == 1 && pairs->differs && !c->pipelines[c->primary].input->once;
    return done ? TRK_END : TRK_OK;
}

static trk_status finish_lane(trk_lane *lane)
{
    for (uint32_t slot = 0; slot < lane->count; slot++)
        TRK_TRY(finish_pair(lane->self, (pair *)lane->slots + slot, lane->err));
    return TRK_OK;
}

static void end_pair(void *slot)
{
    trk_location_reader_close(&((pair *)slot)->partner);
}

/* Looks for events on the locations that the pass has not come to. */
static trk_status visit_remaining(comparison *c, trk_error *err)
{
    const trk_diff_side *side = &c->sides[!c->primary];

    for (uint32_t location = 0; location < trk_defs_count(side->defs, TRK_LOCATIONS); location++) {
        uint32_t partner = side->partner_of[location];
        if (partner != TRK_NONE && c->pipelines[c->primary].input->stream_of[partner] != TRK_NONE)
            continue;
        pair p = { 0 };
        trk_status st =
            trk_location_reader_open(&p.partner, &c->pipelines[!c->primary], location, 0, err);
        if (st == TRK_OK)
            st = finish_pair(c, &p, err);
        trk_location_reader_close(&p.partner);
        TRK_TRY(st);
    }
    return TRK_OK;
}

static trk_status compare(comparison *c, const trk_diff_options *options, trk_error *err)
{
    static const trk_stage_ops consumer = { .slot_size = sizeof(pair),
                                            .begin = begin_lane,
                                            .batch = compare_batch,
                                            .finish = finish_lane,
                                            .end_slot = end_pair };

    for (int s = 0; s < 2; s++) {
        TRK_TRY(trk_pipeline_settle_start(&c->pipelines[s], err));
        c->sides[s].defs = c->pipelines[s].input->defs;
    }
    c->clocks = trk_diff_clocks_of(c->sides[0].defs->clock.resolution,
                                   c->sides[1].defs->clock.resolution, options->tolerance);
    TRK_TRY(trk_diff_match(c->sides, &c->arena, err));

    /* The primary trace may mix its locations in any way, but the other has to be readable location
     * by location. So the spool is needed only if neither is. */
    c->primary = trk_pipeline_is_separate(&c->pipelines[0]) ? 1 : 0;
    TRK_TRY(trk_pipeline_separate(&c->pipelines[!c->primary], err));
    TRK_TRY(trk_pipeline_run(&c->pipelines[c->primary], &consumer, c, err));
    return visit_remaining(c, err);
}

static int earliest_first(const void *a, const void *b)
{
    const finding *x = a, *y = b;

    TRK_ORDER_BY(x->seconds, y->seconds);
    TRK_ORDER_BY(x->id, y->id);
    TRK_ORDER_BY(x->rank, y->rank);
    TRK_ORDER_BY(x->thread, y->thread);
    return strcmp(x->difference, y->difference);
}

static void add_columns(trk_rows *table)
{
    static const char *const numbers[] = { "location", "rank", "thread", "event" };
    static const char *const texts[] = { "difference", "a", "b" };

    for (size_t i = 0; i < TRK_COUNT(numbers); i++)
        trk_rows_column(table, numbers[i], TRK_COLUMN_UNSIGNED, 0);
    trk_rows_column(table, "time_s", TRK_COLUMN_SECONDS, 0);
    for (size_t i = 0; i < TRK_COUNT(texts); i++)
        trk_rows_column(table, texts[i], TRK_COLUMN_TEXT, 0);
}

static void add_finding(trk_diff *diff, const finding *f)
{
    trk_rows *table = &diff->table;

    trk_buf_printf(&diff->report, "location %" PRIu64, f->id);
    trk_rows_unsigned(table, f->id);
    if (f->rank == TRK_NONE) {
        trk_rows_missing(table);
    } else {
        trk_buf_printf(&diff->report, " (rank %u, thread %u)", f->rank, f->thread);
        trk_rows_unsigned(table, f->rank);
    }
    trk_buf_printf(&diff->report, ", event %" PRIu64 ": %s\n", f->event, f->difference);
    trk_rows_unsigned(table, f->thread);
    trk_rows_unsigned(table, f->event);
    trk_rows_real(table, f->seconds);
    trk_rows_text(table, f->difference);
    for (int s = 0; s < 2; s++) {
        if (f->lines[s])
            trk_buf_printf(&diff->report, "%c %s\n", "<>"[s], f -> lines[s]);
        trk_rows_text(table, f->lines[s]);
    }
}

trk_status trk_diff_events(trk_pipeline pipelines[2], const trk_diff_options *options,
                           trk_diff *diff, trk_error *err)
{
    comparison c = { .pipelines = pipelines, .lock = PTHREAD_MUTEX_INITIALIZER };
    trk_status st = compare(&c, options, err);

    diff->compared = c.compared;
    diff->differing = c.findings.count;
    trk_vec_sort(&c.findings, earliest_first);
    add_columns(&diff->table);
    for (size_t i = 0; i < TRK_MIN(c.findings.count, options->limit); i++)
        add_finding(diff, &c.findings.items[i]);
    trk_vec_free(&c.findings);
    trk_arena_free(&c.arena);
    return st == TRK_OK && diff->report.failed ? trk_fail_memory(err) : st;
}
