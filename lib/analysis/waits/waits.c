#include "lib/analysis/waits/waits.h"

#include <inttypes.h>

#include "lib/model/plain.h"

const trk_warning_text trk_warning_texts[TRK_WARNING_COUNT] = {
    [TRK_EARLY_RECEIVES] = { "message_clock_violations",
                             "clock violations: messages received before they were sent" },
    [TRK_EARLY_COLLECTIVES] = { "collective_clock_violations",
                                "clock violations: collectives left before their data was sent" },
    [TRK_LONE_SENDS] = { "unmatched_sends", "unmatched sends, without a receive" },
    [TRK_LONE_RECEIVES] = { "unmatched_receives", "unmatched receives, without a send" },
    [TRK_PARTIAL_COLLECTIVES] = { "unmatched_collectives",
                                  "unmatched collectives, which not all members call alike" },
    [TRK_LONE_EPOCHS] = { "unmatched_epochs", "unmatched one-sided epochs, without a partner" },
    [TRK_BROKEN_CALLS] = { "broken_calls", "leaves that do not close the innermost call" },
    [TRK_CUT_IN_TIME] = { "cut_in_time", "the trace is only a part of the run, so waits for calls "
                                         "outside it are missing and the rest are understated; "
                                         "tanalyze --time on the whole trace finds them" },
    [TRK_CUT_BY_RANK] = { "cut_by_rank", "the trace lacks ranks of the run, so waits for them are "
                                         "missing and the wrong rank may be blamed; tanalyze "
                                         "--ranks on the whole trace finds them" },
};

void trk_waits_describe_warning(const trk_waits *w, trk_warning warning, trk_buf *out)
{
    trk_buf_text(out, trk_warning_texts[warning].meaning);
    if (warning < TRK_CUT_IN_TIME)
        trk_buf_printf(out, ": %" PRIu64, w->warnings[warning]);
}

void trk_waits_note_warnings(const trk_waits *w, trk_context *ctx)
{
    trk_buf text = { 0 };

    for (trk_warning warning = 0; warning < TRK_WARNING_COUNT; warning++)
        if (w->warnings[warning]) {
            text.len = 0;
            trk_waits_describe_warning(w, warning, &text);
            trk_note(ctx, "%s", trk_buf_string(&text));
        }
    trk_buf_free(&text);
}

/* Makes a property the last child of its parent. */
static void link_property(trk_waits *w, uint32_t property)
{
    trk_property *all = w->properties.items;

    if (all[property].parent == TRK_NONE)
        return;

    uint32_t *link = &all[all[property].parent].first_child;
    while (*link != TRK_NONE)
        link = &all[*link].next_sibling;
    *link = property;
}

static bool append_property(trk_waits *w, trk_property property, uint32_t parent)
{
    property.parent = parent;
    property.depth = parent == TRK_NONE ? 0 : w->properties.items[parent].depth + 1;
    property.first_child = property.next_sibling = TRK_NONE;
    if (!trk_vec_push(&w->properties, property))
        return false;
    link_property(w, (uint32_t)w->properties.count - 1);
    return true;
}

trk_status trk_waits_init(trk_waits *w, const trk_defs *defs, trk_error *err)
{
    *w = (trk_waits){ .defs = defs,
                      .locations = trk_defs_count(defs, TRK_LOCATIONS),
                      .part.to = UINT64_MAX,
                      .first = UINT64_MAX,
                      .critical_end.location = TRK_NONE,
                      .segments = TRK_SPILL_ARRAY(&w->spill, trk_segment) };
    for (const trk_property *row = trk_builtin_properties; row->name; row++) {
        uint32_t parent = (uint32_t)w->properties.count - 1;
        while (parent != TRK_NONE && trk_builtin_properties[parent].depth >= row->depth)
            parent--;
        w->gpu_properties[row->gpu] = (uint32_t)w->properties.count;
        if (!append_property(w, *row, parent))
            return trk_fail_memory(err);
    }
    if (!(w->rank = trk_plain_processes(defs)))
        return trk_fail_memory(err);
    w->execution = trk_waits_property(w, "execution");
    w->management = trk_waits_property(w, "omp_management");
    w->point_to_point = trk_waits_property(w, "mpi_point2point");
    w->critical = trk_waits_property(w, "critical_path");
    w->nonblocking = trk_waits_property(w, "mpi_wait_nonblocking");
    return TRK_OK;
}

void trk_waits_free(trk_waits *w)
{
    if (w->source)
        w->release_source(w->source);
    trk_vec_free(&w->properties);
    trk_vec_free(&w->order);
    trk_vec_free(&w->regions);
    trk_call_tree_free(&w->tree);
    trk_vec_free(&w->paths);
    trk_vec_free(&w->consequences);
    trk_map_free(&w->consequence_of);
    trk_spill_array_free(&w->segments);
    free(w->leader);
    free(w->rank);
    trk_arena_free(&w->arena);
}

uint32_t trk_waits_property(const trk_waits *w, const char *name)
{
    for (uint32_t i = 0; i < w->properties.count; i++)
        if (strcmp(w->properties.items[i].name, name) == 0)
            return i;
    return TRK_NONE;
}

trk_status trk_waits_add_property(trk_waits *w, const char *name, uint32_t parent, trk_error *err)
{
    static const char allowed[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    size_t len = strlen(name);

    if (len == 0 || strspn(name, allowed) < len)
        return trk_fail(err, TRK_E_USAGE,
                        "'%s' is no name for a property: expected letters, digits, _ and -", name);
    if (trk_waits_property(w, name) != TRK_NONE)
        return trk_fail(err, TRK_E_USAGE, "there is already a property '%s'", name);

    const char *copy = trk_arena_string(&w->arena, name);
    if (!copy ||
        !append_property(w, (trk_property){ .name = copy, .title = copy, .added = true }, parent))
        return trk_fail_memory(err);
    return TRK_OK;
}

trk_status trk_waits_add_category(trk_waits *w, const char *name, const char *glob,
                                  uint32_t *matches, trk_error *err)
{
    uint32_t number = trk_waits_property(w, name);

    if (number == TRK_NONE || !w->properties.items[number].members) {
        TRK_TRY(trk_waits_add_property(w, name, TRK_NONE, err));
        number = (uint32_t)w->properties.count - 1;
        w->properties.items[number].members =
            trk_arena_alloc(&w->arena, (size_t)trk_defs_count(w->defs, TRK_REGIONS) + 1);
    }
    if (!w->properties.items[number].members)
        return trk_fail_memory(err);
    *matches = trk_match_regions(w->defs, glob, w->properties.items[number].members);
    return TRK_OK;
}

/* Whether a category of the user's shares no region with another child of `execution`. */
static bool is_apart(const trk_waits *w, const trk_property *category)
{
    for (size_t i = 0; i < w->regions.count; i++) {
        const trk_waits_region *region = &w->regions.items[i];
        if (region->ref >= trk_defs_count(w->defs, TRK_REGIONS) || !category->members[region->ref])
            continue;
        if (region->category != w->execution || region->kind == TRK_REGION_IS_PARALLEL)
            return false;
        for (const trk_property *other = w->properties.items; other < category; other++)
            if (other->members && other->depth && other->members[region->ref])
                return false;
    }
    return true;
}

static void list_subtree(trk_waits *w, uint32_t property)
{
    const trk_property *all = w->properties.items;

    w->failed |= !trk_vec_push(&w->order, property);
    for (uint32_t i = all[property].first_child; i != TRK_NONE; i = all[i].next_sibling)
        list_subtree(w, i);
}

void trk_waits_arrange_properties(trk_waits *w)
{
    trk_property *all = w->properties.items;

    for (uint32_t i = 0; i < w->properties.count; i++)
        if (all[i].members && is_apart(w, &all[i])) {
            all[i].parent = w->execution;
            all[i].depth = all[w->execution].depth + 1;
            link_property(w, i);
        }
    for (uint32_t i = 0; i < w->properties.count; i++)
        if (all[i].parent == TRK_NONE)
            list_subtree(w, i);
}

void trk_waits_add(trk_waits *w, trk_cells *cells, uint32_t location, uint64_t amount)
{
    uint64_t *cell = amount ? trk_cell_for(&w->arena, w->locations, cells, location) : NULL;

    if (cell)
        *cell += amount;
    w->failed |= amount && !cell;
}

trk_found *trk_waits_found(const trk_waits *w, uint32_t property, uint32_t path)
{
    trk_found *found = w->paths.items[path].found;

    while (found && found->property != property)
        found = found->next;
    return found;
}

uint64_t trk_cells_sum(const trk_waits *w, trk_cells cells)
{
    uint64_t sum = 0;

    for (uint32_t l = 0; (l = trk_cells_next(w, cells, l)) != TRK_NONE; l++)
        sum += trk_cell(cells, l);
    return sum;
}

trk_found *trk_waits_found_for(trk_waits *w, uint32_t property, uint32_t path)
{
    trk_found **link = &w->paths.items[path].found, *found;

    while (*link && (*link)->property < property)
        link = &(*link)->next;
    if (*link && (*link)->property == property)
        return *link;
    if ((found = trk_arena_alloc(&w->arena, sizeof *found))) {
        *found = (trk_found){ *link, property, path, .number = w->found_count++ };
        *link = found;
    }
    w->failed |= !found;
    return found;
}

void trk_add_amount(trk_waits *w, uint32_t property, uint32_t path, uint32_t location, double ticks)
{
    trk_found *found = trk_waits_found_for(w, property, path);
    uint64_t *cell =
        found ? trk_cell_for(&w->arena, w->locations, &found->amounts, location) : NULL;

    w->failed |= !cell;
    if (cell)
        *cell = trk_double_to_bits(TRK_MAX(ticks + trk_bits_to_double(*cell), 0));
}

void trk_add_consequence(trk_waits *w, uint32_t path, const trk_found *wait, trk_u128 ticks)
{
    uint64_t *position = trk_map_slot_for(&w->consequence_of, (uint64_t)path << 32 | wait->number);
    trk_consequence *c;

    if (position && !*position && (c = trk_arena_alloc(&w->arena, sizeof *c)) &&
        trk_vec_push(&w->consequences, c)) {
        *c = (trk_consequence){ .next = w->paths.items[path].effects, .wait = wait };
        w->paths.items[path].effects = c;
        *position = w->consequences.count;
    }
    if (!position || !*position) {
        w->failed = true;
        return;
    }
    c = w->consequences.items[*position - 1];
    ticks += (trk_u128)c->ticks << 64 | c->fraction;
    c->ticks = (uint64_t)(ticks >> 64);
    c->fraction = (uint64_t)ticks;
}

bool trk_is_worse(const trk_worst *a, const trk_worst *b)
{
    const uint64_t keys[][2] = { { b->amount, a->amount },
                                 { a->leave, b->leave },
                                 { a->location, b->location },
                                 { a->enter, b->enter },
                                 { a->cause, b->cause },
                                 { a->cause_enter, b->cause_enter },
                                 { a->cause_leave, b->cause_leave },
                                 { a->from, b->from },
                                 { a->to, b->to } };

    for (size_t i = 0; i < TRK_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1];
    return false;
}
