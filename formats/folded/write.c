/* Folded stacks: a line for each call path, with its exclusive nanoseconds on all locations. */
#include "lib/base/map.h"
#include "lib/export/omissions.h"
#include "lib/export/slices.h"
#include "lib/model/plain.h"
#include "lib/open/format.h"

typedef struct {
    trk_u128 ticks;
    uint32_t parent; /* comes before its children */
    uint32_t frame;  /* a region in a lane's tree, and a name in the whole */
} node;

/* Node 0 is the root, which has no frame. */
typedef struct {
    TRK_VEC(node) nodes;
    trk_map children;
} tree;

typedef struct {
    tree tree;
    trk_omissions omissions;
} lane_state;

typedef struct {
    const trk_defs *defs;
    tree tree;
    trk_intern names;
    trk_buf text;
    trk_omissions omissions;
} writer;

/* Finds or adds a node. TRK_NONE if memory runs out. */
static uint32_t child_of(tree *t, uint32_t parent, uint32_t frame)
{
    uint64_t *child = trk_map_slot_for(&t->children, (uint64_t)parent << 32 | frame);

    if (child && !*child && t->nodes.count < TRK_NONE &&
        trk_vec_push(&t->nodes, (node){ .parent = parent, .frame = frame }))
        *child = t->nodes.count - 1;
    return child && *child ? (uint32_t)*child : TRK_NONE;
}

static void free_tree(tree *t)
{
    trk_vec_free(&t->nodes);
    trk_map_free(&t->children);
}

static trk_status begin_lane(trk_lane *lane)
{
    lane_state *s = lane->state;

    return trk_vec_push(&s->tree.nodes, (node){ 0 }) ? TRK_OK : trk_fail_memory(lane->err);
}

static trk_status add_calls(trk_lane *lane, trk_batch *batch)
{
    lane_state *s = lane->state;

    trk_omissions_count(&s->omissions, batch);
    for (size_t i = 0; i < batch->count; i++) {
        const trk_event *ev = &batch->events[i];
        uint32_t *current = (uint32_t *)lane->slots + trk_slot(lane, ev);
        if (trk_kind(ev) == TRK_EV_ENTER) {
            *current = child_of(&s->tree, *current, trk_region(batch, ev));
            if (*current == TRK_NONE)
                return trk_fail_memory(lane->err);
        } else if (trk_kind(ev) == TRK_EV_SLICE) {
            s->tree.nodes.items[*current].ticks += trk_fields(batch, ev)[TRK_SLICE_EXCLUSIVE];
            *current = s->tree.nodes.items[*current].parent;
        }
    }
    return TRK_OK;
}

/* TRK_NONE if memory runs out. */
static uint32_t name_frame(writer *w, uint32_t region)
{
    w->text.len = 0;
    trk_plain_text(&w->text, trk_plain_name(w->defs, TRK_REGIONS, region), ';', ':');
    trk_buf_string(&w->text);
    if (w->text.failed)
        return TRK_NONE;

    /* flamegraph.pl takes a last word that is a number for a second count, and trims blanks. */
    char *blank = strrchr(w->text.data, ' ');
    if (blank && blank[1 + strspn(blank + 1, "0123456789.")] == '\0')
        *blank = '_';
    return trk_intern_add(&w->names, w->text.data, w->text.len);
}

static trk_status gather_lane(trk_lane *lane)
{
    writer *w = lane->self;
    lane_state *s = lane->state;
    node *nodes = s->tree.nodes.items;

    trk_omissions_merge(&w->omissions, &s->omissions);
    /* Each node's frame gives way to its place in the whole, where its children look for it. */
    for (node *n = nodes + 1; n < nodes + s->tree.nodes.count; n++) {
        uint32_t name = name_frame(w, n->frame);
        n->frame = name == TRK_NONE ? TRK_NONE : child_of(&w->tree, nodes[n->parent].frame, name);
        if (n->frame == TRK_NONE)
            return trk_fail_memory(lane->err);
        w->tree.nodes.items[n->frame].ticks += n->ticks;
    }
    return TRK_OK;
}

static void end_lane(trk_lane *lane)
{
    lane_state *s = lane->state;

    free_tree(&s->tree);
}

/* A node in the order of the output. */
typedef struct {
    const char *name;
    uint32_t first_child, next_sibling;
} entry;

static int by_name(const void *a, const void *b)
{
    return strcmp((*(entry *const *)a)->name, (*(entry *const *)b)->name);
}

/* By node, for free(). Siblings are linked in the order of their names, and 0 ends a list. */
static entry *link_by_name(const writer *w)
{
    size_t count = w->tree.nodes.count;
    entry *entries = trk_zeroed(count, sizeof *entries);
    entry **order = trk_zeroed(count, sizeof(entry *));

    if (!entries || !order) {
        free(entries);
        free(order);
        return NULL;
    }
    for (uint32_t i = 1; i < count; i++) {
        entries[i].name = w->names.keys.items[w->tree.nodes.items[i].frame].bytes;
        order[i] = &entries[i];
    }
    qsort(order + 1, count - 1, sizeof(entry *), by_name);
    for (size_t i = count - 1; i > 0; i--) {
        uint32_t index = (uint32_t)(order[i] - entries);
        entry *parent = &entries[w->tree.nodes.items[index].parent];
        order[i]->next_sibling = parent->first_child;
        parent->first_child = index;
    }
    free(order);
    return entries;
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

static trk_status put_tree(writer *w, const entry *entries, trk_sink *sink, trk_error *err)
{
    trk_buf *path = &w->text, out = { 0 };
    trk_status st = TRK_OK;

    path->len = 0;
    for (uint32_t at = entries[0].first_child; at && st == TRK_OK;) {
        trk_buf_text(path, entries[at].name);
        trk_buf_char(path, ';');
        if (path->failed)
            break;
        put_line(w, &out, path, w->tree.nodes.items[at].ticks);
        if (out.len >= TRK_MIB)
            st = trk_sink_drain(sink, &out, err);

        uint32_t next = entries[at].first_child;
        for (; at && !next; at = w->tree.nodes.items[at].parent) {
            path->len -= strlen(entries[at].name) + 1;
            next = entries[at].next_sibling;
        }
        at = next;
    }
    out.failed |= path->failed;
    if (st == TRK_OK)
        st = trk_sink_drain(sink, &out, err);
    trk_buf_free(&out);
    return st == TRK_OK ? trk_sink_finish(sink, err) : st;
}

static trk_status write_tree(writer *w, trk_output *out, trk_error *err)
{
    entry *entries = link_by_name(w);
    trk_sink sink = { 0 };
    trk_status st = entries ? trk_output_create(out, NULL, &sink, err) : trk_fail_memory(err);

    if (st == TRK_OK)
        st = put_tree(w, entries, &sink, err);
    trk_sink_close(&sink);
    free(entries);
    return st;
}

static bool shapes_stacks(trk_event_kind kind)
{
    return trk_event_schema[kind].classes & TRK_CLASS_REGION;
}

static trk_status write_stacks(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    static const trk_stage_ops consumer = { .lane_size = sizeof(lane_state),
                                            .slot_size = sizeof(uint32_t), /* the current node */
                                            .begin = begin_lane,
                                            .batch = add_calls,
                                            .gather = gather_lane,
                                            .end = end_lane };

    TRK_TRY(trk_pipeline_slice(pipeline, TRK_WANT_SLICES | TRK_WANT_ENTERS, err));

    writer w = { .defs = pipeline->input->defs };
    trk_status st = trk_vec_push(&w.tree.nodes, (node){ 0 })
                        ? trk_pipeline_run(pipeline, &consumer, &w, err)
                        : trk_fail_memory(err);
    if (st == TRK_OK)
        st = write_tree(&w, out, err);
    trk_omissions_lose(&w.omissions, pipeline, shapes_stacks, "events");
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
