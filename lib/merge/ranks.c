/* The locations and the ranks of the union: their ids, their positions in the worlds, and the ranks
 * that users know. */
#include "lib/base/map.h"
#include "lib/merge/part.h"

typedef struct {
    uint64_t id;
    const trk_def *def;
    uint32_t *index; /* its entry in the remap */
} numbered_location;

typedef struct {
    trk_map taken;
    uint64_t next_low;  /* above the low 32 bits of every id so far */
    uint64_t next_free; /* no id below it is free */
} id_pool;

static bool shift_fits(const id_pool *pool, const numbered_location *list, size_t count,
                       uint64_t shift)
{
    for (size_t i = 0; i < count; i++)
        if (list[i].id + shift < list[i].id || list[i].id + shift == UINT64_MAX ||
            trk_map_find(&pool->taken, list[i].id + shift))
            return false;
    return true;
}

/* A trace's ids move together, which keeps their order and the form thread << 32 | rank. */
static bool choose_ids(id_pool *pool, numbered_location *list, size_t count)
{
    uint64_t shift = 0, least_low = pool->next_low;

    for (size_t i = 0; i < count; i++)
        least_low = TRK_MIN(least_low, (uint32_t)list[i].id);
    if (!shift_fits(pool, list, count, shift))
        shift = pool->next_low - least_low;

    bool fits = shift_fits(pool, list, count, shift);
    for (size_t i = 0; i < count; i++) {
        while (!fits && trk_map_find(&pool->taken, pool->next_free))
            pool->next_free++;
        list[i].id = fits ? list[i].id + shift : pool->next_free;
        pool->next_low = TRK_MAX(pool->next_low, (uint64_t)(uint32_t)list[i].id + 1);
        if (!trk_map_put(&pool->taken, list[i].id, true))
            return false;
    }
    return true;
}

void trk_join_add_locations(trk_join_part *parts, size_t count, trk_defs *united)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += trk_full_count(parts[i].defs, TRK_LOCATIONS);

    numbered_location *list = trk_zeroed(total, sizeof *list), *own = list;
    id_pool pool = { 0 };
    united->failed |= !list;
    for (trk_join_part *part = parts; part < parts + count && !united->failed; part++) {
        uint32_t locations = trk_full_count(part->defs, TRK_LOCATIONS);
        for (uint32_t i = 0; i < locations; i++) {
            const trk_def *def = trk_join_def(part, TRK_LOCATIONS, i);
            own[i] = (numbered_location){ def->id, def, &part->remap.index_of[TRK_LOCATIONS][i] };
        }
        united->failed |= !choose_ids(&pool, own, locations);
        own += locations;
    }
    if (list)
        qsort(list, total, sizeof *list, trk_compare_u64);
    for (size_t i = 0; i < total && !united->failed; i++)
        *list[i].index = trk_defs_add(united, TRK_DEF_LOCATION, list[i].id, list[i].def->words,
                                      list[i].def->count);
    trk_map_free(&pool.taken);
    free(list);
}

uint32_t trk_join_add_world(trk_join_part *parts, size_t count, trk_defs *united, unsigned paradigm)
{
    trk_u64_vec words = { 0 };
    uint32_t index = TRK_NONE;

    for (trk_join_part *part = parts; part < parts + count; part++) {
        const trk_def *world = part->defs->ranks->worlds[paradigm];
        if (!world)
            continue;
        /* The first trace to have this world gives the fields before the members too. */
        uint32_t from = words.count ? TRK_GROUP_MEMBERS : 0;
        part->first_position[paradigm] = (uint32_t)words.count - from;
        for (uint32_t at = from; at < world->count; at++) {
            uint64_t word = world->words[at];
            if (at == TRK_GROUP_NAME)
                word = trk_remap_ref(&part->remap, TRK_STRINGS, word);
            else if (at >= TRK_GROUP_MEMBERS)
                word = trk_remap_ref(&part->remap, TRK_LOCATIONS, word);
            united->failed |= !trk_vec_push(&words, word);
        }
    }
    if (words.count && !united->failed)
        index = trk_defs_add(united, TRK_DEF_GROUP, trk_defs_count(united, TRK_GROUPS), words.items,
                             words.count);
    trk_vec_free(&words);
    return index;
}

static uint32_t least_rank(const trk_join_part *part)
{
    return part->defs->ranks->processes[part->defs->ranks->by_rank[0]].rank;
}

static int compare_parts(const void *a, const void *b)
{
    TRK_ORDER_BY(least_rank(a), least_rank(b));
    return 0;
}

trk_status trk_join_order_parts(trk_join_part *parts, size_t count, trk_error *err)
{
    trk_map taken = { 0 };
    bool one_run = true, ok = true;

    for (const trk_join_part *part = parts; part < parts + count; part++) {
        const trk_def_vec *details = &part->defs->tables[TRK_DETAILS];
        const trk_ranks *ranks = part->defs->ranks;
        bool states = false;
        for (size_t i = 0; i < details->count; i++)
            states |= trk_is_stated_rank(part->defs, &details->items[i]);
        one_run &= states && ranks->process_count > 0;
        for (uint32_t i = 0; one_run && i < ranks->process_count; i++) {
            one_run = trk_map_get(&taken, ranks->processes[i].rank, (uint64_t)(part - parts)) ==
                      (uint64_t)(part - parts);
            ok &= trk_map_put(&taken, ranks->processes[i].rank, (uint64_t)(part - parts));
        }
    }
    trk_map_free(&taken);
    if (one_run)
        qsort(parts, count, sizeof *parts, compare_parts);
    for (size_t i = 0; i < count; i++) {
        parts[i].number = (uint32_t)i;
        parts[i].keeps_ranks = one_run;
    }
    return ok ? TRK_OK : trk_fail_memory(err);
}

/* A process of a part as the union has it, or NULL if it has no rank there that could be set. */
static const trk_process *ranked_process(const trk_join_part *part, const trk_process *own)
{
    const trk_ranks *ranks = part->united->ranks;
    uint32_t master = part->remap.index_of[TRK_LOCATIONS][own->master];
    const trk_process *process = &ranks->processes[ranks->process_of[master]];

    return own->rank == TRK_NONE || process->rank == TRK_NONE || process->group == TRK_NONE
               ? NULL
               : process;
}

void trk_join_add_original_ranks(const trk_join_part *parts, size_t count, trk_defs *united)
{
    uint32_t name = trk_defs_add_string(united, TRK_ORIGINAL_RANK_PROPERTY);
    trk_map taken = { 0 };
    uint64_t next = 0;

    for (const trk_join_part *part = parts; part < parts + count; part++) {
        const trk_process *first = part->defs->ranks->processes;
        const trk_process *end = first + part->defs->ranks->process_count;
        uint64_t shift = 0;
        for (const trk_process *own = first; own < end; own++)
            if (ranked_process(part, own) && trk_map_find(&taken, own->rank))
                shift = next;
        for (const trk_process *own = first; own < end; own++) {
            const trk_process *process = ranked_process(part, own);
            uint64_t rank = own->rank + shift;
            if (!process)
                continue;
            united->failed |= !trk_map_put(&taken, rank, true);
            next = TRK_MAX(next, rank + 1);
            if (rank != process->rank)
                trk_defs_emit(united, TRK_DEF_LOCATION_GROUP_PROPERTY, 0, process->group, name,
                              TRK_TYPE_UINT64, rank);
        }
    }
    trk_map_free(&taken);
}
