/* Folded stacks: a line for each call path, with its exclusive nanoseconds on all locations. */
#include "lib/calls/forks.h"
#include "lib/calls/paths.h"
#include "lib/export/names.h"
#include "lib/export/omissions.h"
#include "lib/export/slices.h"
#include "lib/model/plain.h"
#include "lib/open/format.h"

/* A path's region is a reference in a lane's tree, and the number of a name in the whole. */
typedef struct {
    trk_call_tree paths;
    TRK_VEC(trk_u128) ticks; /* by path */
} tree;

typedef struct {
    size_t depth;
    uint32_t path; /* of the innermost call, if there is one */
} location;

typedef struct {
    tree tree;
    TRK_VEC(bool) parallel; /* by path: whether it ends in a parallel region */
    trk_forks forks;
    location *locations;
    trk_omissions omissions;
} lane_state;

typedef struct {
    const trk_defs *defs;
    tree tree;
    trk_used_names regions;
    trk_intern names;
    trk_buf text;
    trk_omissions omissions;
} writer;

/* Finds or adds a path. TRK_NONE if memory runs out. */
static uint32_t child_of(tree *t, uint32_t parent, uint32_t region)
{
    uint32_t path = trk_call_tree_child(&t->paths, parent, region);

    return path == t->ticks.count && !trk_vec_push(&t->ticks, 0) ? TRK_NONE : path;
}

static void free_tree(tree *t)
{
    trk_call_tree_free(&t->paths);
    trk_vec_free(&t->ticks);
}

static uint32_t path_of(void *self, uint32_t slot)
{
    const lane_state *s = self;

    return s->locations[slot].depth ? s->locations[slot].path : trk_forks_base(&s->forks, slot);
}

static trk_status begin_lane(trk_lane *lane)
{
    lane_state *s = lane->state;

    s->locations = lane->slots;
    s->forks =
        (trk_forks){ lane->defs, lane->count, lane->locations, lane->slot_of, path_of, .self = s };
    return TRK_OK;
}

/* TRK_NONE if memory runs out. */
static uint32_t next_path(lane_state *s, uint32_t slot, uint32_t region)
{
    uint32_t path = child_of(&s->tree, path_of(s, slot), region);

    if (path == s->parallel.count &&
        !trk_vec_push(&s->parallel, trk_is_parallel_region(s->forks.defs, region)))
        return TRK_NONE;
    return path;
}

static bool enter(lane_state *s, uint32_t slot, uint32_t region)
{
    location *at = &s->locations[slot];
    uint32_t path = next_path(s, slot, region);

    /* A worker may join its team only now. */
    if (path != TRK_NONE && s->parallel.items[path]) {
        trk_forks_enter(&s->forks, slot, at->depth);
        path = next_path(s, slot, region);
    }
    *at = (location){ at->depth + 1, path };
    return path != TRK_NONE;
}

static void leave(lane_state *s, uint32_t slot, uint64_t exclusive)
{
    location *at = &s->locations[slot];
    uint32_t path = at->path;

    s->tree.ticks.items[path] += exclusive;
    *at = (location){ at->depth - 1, s->tree.paths.nodes.items[path].parent };
    if (s->parallel.items[path])
        trk_forks_leave(&s->forks, slot, at->depth);
}

static trk_status add_calls(trk_lane *lane, trk_batch *batch)
{
    lane_state *s = lane->state;

    trk_omissions_count(&s->omissions, batch);
    for (const trk_event *ev = batch->events; ev < batch->events + batch->count; ev++) {
        if (trk_kind(ev) == TRK_EV_SLICE)
            leave(s, trk_slot(lane, ev), trk_fields(batch, ev)[TRK_SLICE_EXCLUSIVE]);
        else if (trk_kind(ev) != TRK_EV_ENTER)
            trk_forks_take(&s->forks, batch, ev);
        else if (!enter(s, trk_slot(lane, ev), trk_region(batch, ev)))
            return trk_fail_memory(lane->err);
    }
    return trk_lane_status(lane, s->forks.failed);
}

static void spell_frame(const void *defs, trk_buf *out, trk_table table, uint64_t region)
{
    size_t start = out->len;

    trk_plain_text(out, defs, table, region, ';', ':');
    trk_buf_string(out);

    /* flamegraph.pl takes a last word that is a number for a second count, and trims blanks. */
    char *blank = out->failed ? NULL : strrchr(out->data + start, ' ');
    if (blank && blank[1 + strspn(blank + 1, "0123456789.")] == '\0')
        *blank = '_';
}

/* TRK_NONE if memory runs out. */
static uint32_t name_frame(writer *w, uint32_t region)
{
    w->text.len = 0;
    trk_buf_name(&w->text, &w->regions, region);
    return w->text.failed ? TRK_NONE : trk_intern_add(&w->names, w->text.data, w->text.len);
}

static trk_status gather_lane(trk_lane *lane)
{
    writer *w = lane->self;
    lane_state *s = lane->state;
    trk_path_node *nodes = s->tree.paths.nodes.items;

    trk_omissions_merge(&w->omissions, &s->omissions);
    /* Each path's region gives way to its number in the whole, where its callees look for it. */
    for (size_t i = 0; i < s->tree.ticks.count; i++) {
        uint32_t name = name_frame(w, nodes[i].region);
        uint32_t parent = nodes[i].parent == TRK_NONE ? TRK_NONE : nodes[nodes[i].parent].region;
        if (name == TRK_NONE || (nodes[i].region = child_of(&w->tree, parent, name)) == TRK_NONE)
            return trk_fail_memory(lane->err);
        w->tree.ticks.items[nodes[i].region] += s->tree.ticks.items[i];
    }
    return TRK_OK;
}

static void end_lane(trk_lane *lane)
{
    lane_state *s = lane->state;

    free_tree(&s->tree);
    trk_vec_free(&s->parallel);
    trk_forks_free(&s->forks);
}

static const trk_interned *name_of(const writer *w, uint32_t path)
{
    return &w->names.keys.items[w->tree.paths.nodes.items[path].region];
}

typedef struct {
    const char *name;
    uint32_t depth, path;
} sort_key;

static int by_depth_and_name(const void *left, const void *right)
{
    const sort_key *a = left, *b = right;

    TRK_ORDER_BY(a->depth, b->depth);
    return strcmp(a->name, b->name);
}

static bool sort_by_name(writer *w)
{
    size_t count = w->tree.ticks.count;
    sort_key *keys = trk_zeroed(count, sizeof *keys);
    uint32_t *order = trk_nones(count);
    bool ok = keys && order;

    for (uint32_t i = 0; ok && i < count; i++)
        keys[i] = (sort_key){ name_of(w, i)->bytes, w->tree.paths.nodes.items[i].depth, i };
    if (ok)
        qsort(keys, count, sizeof *keys, by_depth_and_name);
    for (size_t i = 0; ok && i < count; i++)
        order[i] = keys[i].path;
    ok = ok && trk_call_tree_sort(&w->tree.paths, order, w->tree.ticks.items, sizeof(trk_u128));
    free(keys);
    free(order);
    return ok;
}

/* path ends in a semicolon. */
static void put_line(const writer *w, trk_buf *out, const trk_buf *path, trk_u128 ticks)
{
    uint64_t resolution = w->defs->clock.resolution;
    trk_u128 time = ticks / resolution * TRK_NANOSECONDS +
                    trk_rescale((uint64_t)(ticks % resolution), resolution, TRK_NANOSECONDS);

    if (time == 0)
        return;
    trk_buf_add(out, path->data, path->len - 1);
    trk_buf_char(out, ' ');
    trk_buf_u64(out, (uint64_t)TRK_MIN(time, UINT64_MAX));
    trk_buf_char(out, '\n');
}

static trk_status write_tree(writer *w, trk_output *output, trk_error *err)
{
    const trk_path_node *nodes = w->tree.paths.nodes.items;
    trk_buf *path = &w->text, out = { 0 };
    trk_sink sink = { 0 };
    trk_status st =
        sort_by_name(w) ? trk_output_create(output, NULL, &sink, err) : trk_fail_memory(err);

    path->len = 0;
    for (uint32_t at = 0; at < w->tree.ticks.count && st == TRK_OK; at++) {
        for (uint32_t ended = at - 1; ended != nodes[at].parent; ended = nodes[ended].parent)
            path->len -= name_of(w, ended)->len + 1;
        trk_buf_text(path, name_of(w, at)->bytes);
        trk_buf_char(path, ';');
        if (path->failed)
            break;
        put_line(w, &out, path, w->tree.ticks.items[at]);
        if (out.len >= TRK_MIB)
            st = trk_sink_drain(&sink, &out, err);
    }
    out.failed |= path->failed;
    st = trk_sink_conclude(&sink, st, &out, err);
    trk_buf_free(&out);
    return st;
}

static bool shapes_stacks(trk_event_kind kind)
{
    return trk_event_schema[kind].classes & TRK_CLASS_REGION;
}

static trk_status write_stacks(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    static const trk_stage_ops consumer = { .lane_size = sizeof(lane_state),
                                            .slot_size = sizeof(location),
                                            .begin = begin_lane,
                                            .batch = add_calls,
                                            .gather = gather_lane,
                                            .end = end_lane };

    if (trk_has_workers(pipeline->input->defs))
        TRK_TRY(trk_pipeline_arrange(pipeline, TRK_BY_PROCESS, err));
    TRK_TRY(trk_pipeline_slice(pipeline, TRK_WANT_SLICES | TRK_WANT_ENTERS, err));

    writer w = { .defs = pipeline->input->defs };
    trk_status st = trk_names_init(&w.regions, w.defs, TRK_REGIONS, spell_frame, w.defs, err);
    if (st == TRK_OK)
        st = trk_pipeline_run(pipeline, &consumer, &w, err);
    if (st == TRK_OK)
        st = write_tree(&w, out, err);
    trk_omissions_lose(&w.omissions, pipeline, shapes_stacks, "events");
    trk_names_close(&w.regions, pipeline->ctx);
    free_tree(&w.tree);
    trk_intern_free(&w.names);
    trk_buf_free(&w.text);
    return st;
}

const trk_format trk_format_folded = {
    .name = "folded",
    .summary = "the time in each call path, for flame graphs",
    .suffixes = { ".folded" },
    .write = write_stacks,
};
