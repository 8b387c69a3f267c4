/* Placeholders become ordinary definitions, shaped by what the events show of them. */
#include "lib/analysis/check/check.h"
#include "lib/match/requests.h"
#include "lib/model/builder.h"
#include "lib/model/plain.h"
#include "lib/model/ranks.h"
#include "lib/salvage/salvage.h"

/* The shape of a metric: the number of values, and two bits each for the types of the first. */
enum { SHAPE_COUNT_SHIFT = 56, SHAPE_TYPES = SHAPE_COUNT_SHIFT / 2, MOST_VALUES = 255 };

static const uint64_t value_types[4] = { TRK_TYPE_UINT64, TRK_TYPE_INT64, TRK_TYPE_DOUBLE,
                                         TRK_TYPE_UINT64 };

/* By definition, the greatest that was seen, so that the order of lanes does not matter: the type
 * of an attribute, the shape of a missing metric, the ranks that a communicator needs, and 1 for
 * a metric that began later than its location's calls. */
typedef struct {
    trk_map of;
    bool failed;
} evidence;

typedef struct {
    trk_stage stage;
    evidence seen;
    uint64_t events, first_time;
} definitions_stage;

typedef struct {
    evidence seen;
    trk_map early_metrics;
    uint64_t events, first_time;
    bool has_calls;
} survey_lane;

static uint64_t key_of(trk_table table, uint64_t ref)
{
    return (uint64_t)table << 32 | ref;
}

static void note_greatest(evidence *e, uint64_t key, uint64_t value)
{
    uint64_t *most = trk_map_slot_for(&e->of, key);

    e->failed |= !most;
    if (most)
        *most = TRK_MAX(*most, value);
}

static bool is_placeholder(const trk_defs *defs, trk_table table, uint64_t ref)
{
    const trk_def *def = trk_defs_get(defs, table, ref);

    return def && def->placeholder;
}

static void survey_metric(const trk_defs *defs, survey_lane *s, trk_payload metric)
{
    uint64_t ref = metric.fields[TRK_METRIC_REF];
    uint64_t count = TRK_MIN(trk_plain_samples(metric), MOST_VALUES);
    uint64_t shape = count << SHAPE_COUNT_SHIFT;

    if (is_placeholder(defs, TRK_METRICS, ref)) {
        for (size_t i = 0; i < TRK_MIN(count, SHAPE_TYPES); i++)
            for (uint64_t code = 1; code <= 2; code++)
                shape |= (metric.fields[TRK_METRIC_VALUES + 2 * i] == value_types[code]) * code
                         << 2 * i;
        note_greatest(&s->seen, key_of(TRK_METRICS, ref), shape);
    } else if (!s->has_calls) {
        s->seen.failed |= !trk_map_put(&s->early_metrics, ref, 1);
    } else if (!trk_map_find(&s->early_metrics, ref)) {
        note_greatest(&s->seen, key_of(TRK_METRICS, ref), 1);
    }
}

static void survey_wide(const trk_defs *defs, survey_lane *s, trk_event_kind kind, trk_payload p)
{
    bool is_message = trk_event_schema[kind].classes & TRK_CLASS_P2P && p.field_words > 1;

    if (kind == TRK_EV_METRIC)
        survey_metric(defs, s, p);
    if (is_message && is_placeholder(defs, TRK_COMMS, p.fields[TRK_MSG_COMM]) &&
        p.fields[TRK_MSG_PEER] != UINT32_MAX)
        note_greatest(&s->seen, key_of(TRK_COMMS, p.fields[TRK_MSG_COMM]),
                      p.fields[TRK_MSG_PEER] + 1);
    for (size_t i = 0; i < p.attribute_count; i++) {
        const uint64_t *attribute = p.attributes + i * TRK_ATTR_WORDS;
        if (is_placeholder(defs, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF]))
            note_greatest(&s->seen, key_of(TRK_ATTRIBUTES, attribute[TRK_ATTR_REF]),
                          attribute[TRK_ATTR_TYPE]);
    }
}

static trk_status survey_batch(trk_lane *lane, trk_batch *batch)
{
    const trk_defs *defs = lane->defs;
    survey_lane *s = lane->state;
    uint64_t unused;

    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        if (trk_is_gap(ev))
            continue;
        if (s->events++ == 0)
            s->first_time = ev->time;
        if (trk_is_wide(ev))
            survey_wide(defs, s, trk_kind(ev), trk_event_payload(batch, ev, &unused));
        s->has_calls |= trk_event_schema[trk_kind(ev)].classes & TRK_CLASS_REGION;
    }
    return trk_lane_status(lane, s->seen.failed);
}

static trk_status survey_gather(trk_lane *lane)
{
    definitions_stage *d = lane->self;
    const survey_lane *s = lane->state;

    for (size_t i = 0; i < s->seen.of.capacity; i++)
        if (s->seen.of.slots[i].used)
            note_greatest(&d->seen, s->seen.of.slots[i].key, s->seen.of.slots[i].value);
    d->events += s->events;
    if (s->events)
        d->first_time = TRK_MIN(d->first_time, s->first_time);
    return trk_lane_status(lane, d->seen.failed);
}

static void survey_combine(void *self, trk_reduce_buffer *buffer)
{
    definitions_stage *d = self;

    trk_combine_map(buffer, TRK_MAXIMUM, &d->seen.of);
    trk_combine_number(buffer, TRK_SUM, &d->events);
    trk_combine_number(buffer, TRK_MINIMUM, &d->first_time);
}

static void survey_end(trk_lane *lane)
{
    survey_lane *s = lane->state;

    trk_map_free(&s->seen.of);
    trk_map_free(&s->early_metrics);
}

static uint32_t adopt_string(trk_defs *defs, const char *string)
{
    if (!trk_missing_string(string))
        return trk_defs_add_string(defs, string);

    char *text = trk_strf("<string %s", trk_missing_string(string));
    uint32_t index = text ? trk_defs_add_string(defs, text) : TRK_NONE;
    defs->failed |= !text;
    free(text);
    return index;
}

/* Appends the late placeholders to their table. A location cannot be appended, since they are
 * in order of id. */
static bool adopt_table(definitions_stage *d, trk_table table)
{
    const trk_defs *old = d->stage.input_defs;
    uint32_t count = d->stage.remap.counts[table] = trk_defs_count(old, table);
    uint32_t lates = d->stage.remap.lates[table] = trk_late_count(old, table);
    uint32_t *index_of = d->stage.remap.index_of[table] = trk_nones((size_t)count + lates);

    for (uint32_t i = 0; index_of && i < count + lates; i++) {
        uint64_t ref = trk_ref_of_dense(old, table, i);
        const trk_def *def = table == TRK_STRINGS ? NULL : trk_defs_get(old, table, ref);
        if (!def)
            index_of[i] = adopt_string(d->stage.defs, trk_defs_string(old, ref));
        else if (i < count)
            index_of[i] = i;
        else if (table != TRK_LOCATIONS)
            index_of[i] = trk_defs_add(d->stage.defs, def->kind, def->id, def->words, def->count);
        if (def && index_of[i] != TRK_NONE)
            d->stage.defs->tables[table].items[index_of[i]].placeholder = def->placeholder;
    }
    return index_of != NULL;
}

/* Other tools crash on some undefined strings. */
static void fill_blanks(trk_defs *defs, trk_def *def)
{
    TRK_EACH_FIELD(walk, &trk_def_schema[def->kind], def->count)
        if (walk.field->type == TRK_F_REF && walk.field->of == TRK_STRINGS &&
            def->words[walk.at] == TRK_NONE)
            def->words[walk.at] = trk_defs_add_string(defs, "");
    if (def->kind == TRK_DEF_REGION)
        def->words[TRK_REGION_CANONICAL] = def->words[TRK_REGION_NAME];
    if (def->kind == TRK_DEF_NODE)
        def->words[TRK_NODE_CLASS] = trk_defs_add_string(defs, "machine");
    def->placeholder = false;
}

static void shape_metric(trk_defs *defs, uint32_t index, uint64_t shape)
{
    size_t count = shape >> SHAPE_COUNT_SHIFT, size = TRK_METRIC_CLASS_MEMBERS + count;
    uint64_t *words = trk_arena_alloc(&defs->arena, size * sizeof *words);
    trk_def *class = &defs->tables[TRK_METRICS].items[index];
    uint64_t empty = trk_defs_add_string(defs, "");

    defs->failed |= !words;
    for (size_t i = 0; words && i < count; i++) {
        uint32_t id = trk_defs_count(defs, TRK_METRIC_MEMBERS);
        words[TRK_METRIC_CLASS_MEMBERS + i] =
            trk_defs_emit(defs, TRK_DEF_METRIC_MEMBER, id,
                          trk_defs_add_string(defs, trk_name_missing(TRK_METRIC_MEMBERS, id).text),
                          empty, TRK_METRIC_TYPE_OTHER, TRK_MODE_ABSOLUTE_POINT,
                          value_types[i < SHAPE_TYPES ? shape >> 2 * i & 3 : 0], 0, 0, empty);
    }
    if (words) {
        words[TRK_METRIC_CLASS_OCCURRENCE] = TRK_OCCURRENCE_ASYNCHRONOUS;
        words[TRK_METRIC_CLASS_RECORDER] = TRK_RECORDER_UNKNOWN;
        class->words = words;
        class->count = (uint32_t)size;
    }
}

/* Returns the group of a communicator of all processes. */
static uint32_t add_world(trk_defs *defs, const trk_ranks *ranks)
{
    trk_builder b = { .defs = defs };
    uint32_t id = trk_defs_count(defs, TRK_GROUPS);

    for (uint32_t i = 0; i < ranks->process_count; i++)
        trk_build_push(&b, ranks->processes[i].master);
    trk_build_group(&b, id++, "", TRK_GROUP_OF_COMM_LOCATIONS, TRK_PARADIGM_MPI);
    for (uint32_t i = 0; i < ranks->process_count; i++)
        trk_build_push(&b, i);
    trk_build_group(&b, id, "", TRK_GROUP_OF_COMM_GROUP, TRK_PARADIGM_MPI);
    trk_vec_free(&b.list);
    return id;
}

static void apply_evidence(definitions_stage *d, trk_table table)
{
    const trk_defs *old = d->stage.input_defs;
    trk_defs *defs = d->stage.defs;
    uint32_t count = d->stage.remap.counts[table], world = TRK_NONE;

    for (uint32_t i = 0; i < count + d->stage.remap.lates[table] && !defs->failed; i++) {
        uint64_t ref = trk_ref_of_dense(old, table, i);
        uint64_t seen = trk_map_get(&d->seen.of, key_of(table, ref), 0),
                 *words = defs->tables[table].items[i].words;
        if (table == TRK_METRICS && is_placeholder(old, table, ref)) {
            shape_metric(defs, i, seen);
        } else if (table == TRK_METRICS && seen) {
            const trk_def *class = trk_metric_class(defs, i);
            if (class && class->words[TRK_METRIC_CLASS_OCCURRENCE] < TRK_OCCURRENCE_SYNCHRONOUS)
                class->words[TRK_METRIC_CLASS_OCCURRENCE] = TRK_OCCURRENCE_SYNCHRONOUS;
        } else if (table == TRK_ATTRIBUTES && seen) {
            words[TRK_ATTRIBUTE_TYPE] = seen;
        } else if (seen == old->ranks->process_count && !old->ranks->worlds[TRK_PARADIGM_MPI]) {
            world = world == TRK_NONE ? add_world(defs, old->ranks) : world;
            words[TRK_COMM_GROUP] = world;
            trk_note(d->stage.ctx,
                     "a communicator without a definition names as many ranks as there are "
                     "processes; taking it for all of them, in their order");
        }
    }
}

/* To remove a member that names no location would renumber the others, so it becomes the first one
 * that its group lacks. If there is none, the group ends before it. */
static void mend_members(definitions_stage *d, trk_def *group, const trk_def *world)
{
    uint64_t *members = group->words + TRK_GROUP_MEMBERS;
    uint32_t size = world ? trk_group_size(world) : 0, next = 0;
    bool *taken = trk_zeroed(size, sizeof *taken);

    d->stage.defs->failed |= !taken;
    for (uint32_t i = 0; taken && i < trk_group_size(group); i++)
        if (members[i] < size)
            taken[members[i]] = true;
    for (uint32_t i = 0; taken && i < trk_group_size(group); i++) {
        if (members[i] < size && world->words[TRK_GROUP_MEMBERS + members[i]] != TRK_NONE)
            continue;
        while (next < size && (taken[next] || world->words[TRK_GROUP_MEMBERS + next] == TRK_NONE))
            next++;
        if (next < size)
            members[i] = next++;
        else
            group->count = TRK_GROUP_MEMBERS + i;
        trk_lose(d->stage.ctx, 1, "members of groups that name no location");
    }
    free(taken);
}

/* It needs the tables of ranks, so the definitions are sealed before it and after it. */
static void mend_groups(definitions_stage *d)
{
    const trk_ranks *ranks = d->stage.defs->ranks;
    const trk_def_vec *groups = &d->stage.defs->tables[TRK_GROUPS];

    for (uint32_t index = 0; index < groups->count; index++) {
        trk_def *group = &groups->items[index];
        uint32_t sound = 0;
        if (group->words[TRK_GROUP_TYPE] != TRK_GROUP_OF_COMM_GROUP)
            continue;
        while (trk_group_location(ranks, group, sound) != TRK_NONE)
            sound++;
        if (sound < trk_group_size(group))
            mend_members(d, group, trk_world_of(ranks, group));
    }
}

/* A group without members, in MPI's world, or else in one that gives no process a rank. */
static uint32_t add_empty_group(trk_defs *defs)
{
    const trk_def *worlds[TRK_PARADIGM_LIMIT] = { 0 };
    trk_builder b = { .defs = defs };

    trk_find_worlds(defs, worlds);

    uint64_t paradigm = worlds[TRK_PARADIGM_MPI] ? TRK_PARADIGM_MPI : TRK_PARADIGM_UNKNOWN;
    if (!worlds[paradigm]) {
        for (uint32_t i = 0; i < trk_defs_count(defs, TRK_LOCATIONS); i++)
            trk_build_push(&b, i);
        trk_build_group(&b, trk_defs_count(defs, TRK_GROUPS), "", TRK_GROUP_OF_COMM_LOCATIONS,
                        paradigm);
        trk_vec_free(&b.list);
    }
    return (uint32_t)trk_build_group(&b, trk_defs_count(defs, TRK_GROUPS), "",
                                     TRK_GROUP_OF_COMM_GROUP, paradigm);
}

/* Other tools refuse a communicator without a group of ranks. Where its members are lost, it gets
 * an empty one, since a guess would give its messages wrong partners. */
static void mend_comms(trk_defs *defs)
{
    uint32_t empty = TRK_NONE;

    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_COMMS); i++) {
        const trk_def *comm = trk_defs_get(defs, TRK_COMMS, i);
        size_t last = comm->kind == TRK_DEF_INTER_COMM ? TRK_INTER_GROUP_B : TRK_INTER_GROUP_A;
        for (size_t side = TRK_INTER_GROUP_A; side <= last; side++) {
            uint64_t type = trk_defs_word(defs, TRK_GROUPS, comm->words[side], TRK_GROUP_TYPE);
            if (type == TRK_GROUP_OF_COMM_GROUP || type == TRK_GROUP_OF_COMM_SELF ||
                type == TRK_GROUP_OF_COMM_LOCATIONS)
                continue;
            if (empty == TRK_NONE)
                empty = add_empty_group(defs);
            comm->words[side] = empty;
        }
    }
}

/* Other tools also refuse a window or a topology without a communicator. The one that this adds
 * gets its group from mend_comms. */
static void mend_comm_users(trk_defs *defs)
{
    static const trk_table tables[] = { TRK_RMA_WINS, TRK_CART_TOPOLOGIES };
    uint64_t comm = TRK_NONE;

    _Static_assert((int)TRK_WIN_COMM == (int)TRK_TOPOLOGY_COMM, "one word serves both");
    for (size_t t = 0; t < TRK_COUNT(tables); t++) {
        for (uint32_t i = 0; i < trk_defs_count(defs, tables[t]); i++) {
            uint64_t *words = trk_defs_get(defs, tables[t], i)->words;
            if (words[TRK_WIN_COMM] != TRK_NONE)
                continue;
            if (comm == TRK_NONE)
                comm = trk_build_comm(&(trk_builder){ .defs = defs },
                                      trk_defs_count(defs, TRK_COMMS), "<missing comm>", TRK_NONE);
            words[TRK_WIN_COMM] = comm;
        }
    }
}

static trk_status definitions_prepare(trk_stage *stage, trk_error *err)
{
    static const trk_stage_ops survey = { .lane_size = sizeof(survey_lane),
                                          .batch = survey_batch,
                                          .gather = survey_gather,
                                          .end = survey_end,
                                          .combine = survey_combine };
    definitions_stage *d = (definitions_stage *)stage;

    d->first_time = UINT64_MAX;
    TRK_TRY(trk_pipeline_survey(stage->pipeline, &survey, d, err));
    if (d->events == 0)
        return trk_fail(err, TRK_E_EMPTY, "%s: there is no intact event to salvage",
                        stage->pipeline->name);
    TRK_TRY(trk_stage_detach_defs(stage, err));

    trk_defs *defs = stage->defs;
    if (d->first_time < defs->clock.start)
        trk_clock_move_start(&defs->clock, d->first_time);
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++)
        if (!adopt_table(d, table) || defs->failed)
            return trk_fail_memory(err);
    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        for (size_t i = 0; i < defs->tables[table].count; i++) {
            trk_def *def = &defs->tables[table].items[i];
            trk_remap_record(&d->stage.remap, &trk_def_schema[def->kind], def->words, def->count);
            if (def->placeholder)
                fill_blanks(defs, def);
        }
    }
    apply_evidence(d, TRK_ATTRIBUTES);
    apply_evidence(d, TRK_METRICS);
    apply_evidence(d, TRK_COMMS);
    mend_comm_users(defs);
    mend_comms(defs);
    TRK_TRY(trk_defs_seal(defs, err));
    mend_groups(d);
    return TRK_OK;
}

static bool metric_fits(const trk_defs *defs, trk_payload metric)
{
    const trk_def *class = trk_metric_class(defs, metric.fields[TRK_METRIC_REF]);

    return class && trk_plain_samples(metric) == class->count - TRK_METRIC_CLASS_MEMBERS &&
           trk_mistyped_member(defs, class, metric.fields) == TRK_NONE;
}

/* Removing a collective would mismatch the later ones, so a bad root only becomes undefined. */
static bool rank_fits(const trk_defs *defs, const trk_event *ev, trk_walk walk, uint64_t *fields)
{
    trk_event_kind kind = trk_kind(ev);
    uint32_t comm = trk_rank_comm(defs, &trk_event_schema[kind], walk.field, fields);
    uint64_t *rank = &fields[walk.at];

    if (trk_is_special_rank(kind, *rank) ||
        trk_rank_location(defs->ranks, comm, trk_location(ev), *rank) != TRK_NONE)
        return true;
    *rank = TRK_ROOT_NONE;
    return trk_ends_collective(kind);
}

static bool event_fits(const trk_defs *defs, trk_batch *batch, const trk_event *ev)
{
    trk_event_kind kind = trk_kind(ev);
    uint64_t region;
    trk_payload payload = trk_event_payload(batch, ev, &region);

    for (size_t i = 0; i < payload.attribute_count; i++)
        if (payload.attributes[i * TRK_ATTR_WORDS + TRK_ATTR_REF] == TRK_NONE)
            return false;
    if (kind == TRK_EV_METRIC)
        return metric_fits(defs, payload);
    TRK_EACH_FIELD(walk, &trk_event_schema[kind], payload.field_words) {
        if (walk.field->type == TRK_F_RANK && !rank_fits(defs, ev, walk, trk_fields(batch, ev)))
            return false;
        /* A leave of no region closes the innermost call. */
        if (walk.field->type == TRK_F_REF && payload.fields[walk.at] == TRK_NONE &&
            kind != TRK_EV_LEAVE && !trk_may_be_undefined(kind, walk.field->of))
            return false;
    }
    return true;
}

static trk_status definitions_batch(trk_lane *lane, trk_batch *batch)
{
    size_t kept = 0;

    trk_remap_batch(&((trk_stage *)lane->self)->remap, batch);
    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++)
        if ((!trk_is_wide(ev) && ev->data != TRK_NONE) || trk_is_gap(ev) ||
            event_fits(((trk_stage *)lane->self)->defs, batch, ev))
            batch->events[kept++] = *ev;
    lane->lost += batch->count - kept;
    batch->count = kept;
    return TRK_OK;
}

static void definitions_release(trk_stage *stage)
{
    trk_map_free(&((definitions_stage *)stage)->seen.of);
}

trk_status trk_salvage_definitions(trk_pipeline *pipeline, trk_error *err)
{
    static const trk_stage_ops ops = {
        .size = sizeof(definitions_stage),
        .loss = "events whose ranks or values do not fit the definitions",
        .prepare = definitions_prepare,
        .batch = definitions_batch,
        .release = definitions_release
    };

    return trk_pipeline_add(pipeline, &ops, NULL, err);
}
