/* Formats keep different fields of a definition, but all keep the basic ones, such as a region's
 * name or a communicator's members. So those make its identity. Definitions that share an identity
 * are told apart by their other fields only if both traces have the same variants. */
#include "lib/analysis/diff/match.h"

#include "lib/model/ranks.h"

/* Seeds that keep the sorts of identity apart. */
enum { UNDEFINED, TEXT, RECORD, PAIRED, MEMBER, ONE_MEMBER };

static uint64_t hash_text(const char *text)
{
    uint64_t hash = TEXT;

    if (!text)
        return UNDEFINED;
    while (*text)
        hash = trk_diff_mix(hash, (uint8_t)*text++);
    return hash;
}

static uint32_t rank_of(const trk_defs *defs, uint32_t location)
{
    return defs->ranks->processes[defs->ranks->process_of[location]].rank;
}

/* Ids mean the same in both if one trace has all of the other's, and MPI does not contradict. */
static bool ids_correspond(const trk_defs *a, const trk_defs *b)
{
    bool ranked = a->ranks->worlds[TRK_PARADIGM_MPI] && b->ranks->worlds[TRK_PARADIGM_MPI];

    if (trk_defs_count(a, TRK_LOCATIONS) > trk_defs_count(b, TRK_LOCATIONS))
        return ids_correspond(b, a);
    for (uint32_t location = 0; location < trk_defs_count(a, TRK_LOCATIONS); location++) {
        uint32_t other = trk_find_location(b, trk_location_id(a, location));
        if (other == TRK_NONE)
            return false;
        uint32_t rank = rank_of(a, location), other_rank = rank_of(b, other);
        if (ranked && rank != other_rank && rank != TRK_NONE && other_rank != TRK_NONE)
            return false;
    }
    return true;
}

/* Stores each location under its id, or its rank and thread. Processes without a rank of their
 * own count on from the highest, since a format may know only the first of several worlds. */
static bool map_locations(const trk_defs *defs, bool by_id, trk_map *by_key)
{
    const trk_ranks *ranks = defs->ranks;
    uint32_t unranked = 0;

    for (uint32_t i = 0; i < ranks->process_count; i++)
        if (ranks->processes[i].rank != TRK_NONE)
            unranked = TRK_MAX(unranked, ranks->processes[i].rank + 1);
    for (const trk_process *p = ranks->processes; p < ranks->processes + ranks->process_count;
         p++) {
        bool ranked = p->rank != TRK_NONE && !trk_map_find(by_key, (uint64_t)p->rank << 32);
        uint64_t rank = ranked ? p->rank : unranked++;
        for (const uint32_t *location = p->locations; location < p->locations + p->count;
             location++) {
            uint64_t key =
                by_id ? trk_location_id(defs, *location) : rank << 32 | ranks->thread_of[*location];
            if (!trk_map_put(by_key, key, *location))
                return false;
        }
    }
    return true;
}

static bool pair_locations(trk_diff_side sides[2], trk_arena *arena)
{
    bool by_id = ids_correspond(sides[0].defs, sides[1].defs), ok = true;
    trk_map by_key[2] = { { 0 }, { 0 } };

    for (int s = 0; s < 2 && ok; s++) {
        size_t size = trk_defs_count(sides[s].defs, TRK_LOCATIONS) * sizeof(uint32_t);
        ok = (sides[s].partner_of = trk_arena_alloc(arena, size)) &&
             map_locations(sides[s].defs, by_id, &by_key[s]);
        if (ok)
            memset(sides[s].partner_of, 0xff, size);
    }
    for (size_t i = 0; ok && i < by_key[0].capacity; i++) {
        const trk_map_slot *slot = &by_key[0].slots[i];
        const uint64_t *other = slot->used ? trk_map_find(&by_key[1], slot->key) : NULL;
        if (other) {
            sides[0].partner_of[slot->value] = (uint32_t)*other;
            sides[1].partner_of[*other] = (uint32_t)slot->value;
        }
    }
    trk_map_free(&by_key[0]);
    trk_map_free(&by_key[1]);
    return ok;
}

/* `own` stands in for the identities of the definition's table, which are not final yet. A later
 * table has none so far, and counts as undefined. */
static uint64_t hash_fields(const trk_diff_side *side, const trk_def *def, const uint64_t *own,
                            bool with_enums)
{
    const trk_schema *schema = &trk_def_schema[def->kind];
    uint64_t hash = trk_diff_mix(RECORD, def->kind);

    TRK_EACH_FIELD(walk, schema, def->count) {
        trk_table table = trk_walk_table(schema, walk, def->words);
        uint64_t word = def->words[trk_walk_last(walk)];
        if (table != TRK_NO_TABLE) {
            const uint64_t *known = table == schema->table ? own : side->identities[table];
            word = known && word < trk_defs_count(side->defs, table) ? known[word] : UNDEFINED;
        } else if (walk.field->type == TRK_F_TEXT) {
            word = hash_text(trk_defs_text(side->defs, word));
        }
        if (with_enums || walk.field->type != TRK_F_ENUM)
            hash = trk_diff_mix(hash, word);
    }
    return hash;
}

/* A sum, because a format may lose the order of ranks, or join the sides of an inter-communicator.
 * It is 0 for other kinds of group. */
static uint64_t hash_members(const trk_diff_side *side, const trk_def *group)
{
    uint64_t sum = 0;

    for (uint32_t position = 0; position < trk_group_size(group); position++) {
        uint32_t location = trk_group_location(side->defs->ranks, group, position);
        if (location != TRK_NONE)
            sum += trk_diff_mix(MEMBER, side->identities[TRK_LOCATIONS][location]);
    }
    return sum;
}

static uint64_t members_of(const trk_diff_side *side, uint64_t group)
{
    return group == TRK_NONE ? 0 : side->members[group];
}

/* The members of a communicator, or 0 if it has none. */
static uint64_t comm_members(const trk_diff_side *side, const trk_def *comm)
{
    if (!comm)
        return 0;
    if (comm->kind == TRK_DEF_INTER_COMM)
        return members_of(side, comm->words[TRK_INTER_GROUP_A]) +
               members_of(side, comm->words[TRK_INTER_GROUP_B]);

    /* Some formats need a communicator for each process where OTF2 has one "self" for all. */
    const trk_def *group = trk_defs_get(side->defs, TRK_GROUPS, comm->words[TRK_COMM_GROUP]);
    if (trk_is_self(group) || (group && trk_group_size(group) == 1))
        return ONE_MEMBER;
    return members_of(side, comm->words[TRK_COMM_GROUP]);
}

uint64_t trk_diff_basic_identity(const trk_diff_side *side, trk_table table, uint64_t ref,
                                 const uint64_t *own)
{
    const trk_defs *defs = side->defs;

    if (table == TRK_STRINGS)
        return hash_text(trk_defs_string(defs, ref));

    const trk_def *def = trk_defs_get(defs, table, ref);
    uint64_t members = 0;
    if (!def)
        return UNDEFINED;
    if (table == TRK_GROUPS && ref < trk_defs_count(defs, table))
        members = side->members[ref];
    else if (table == TRK_COMMS)
        members = comm_members(side, def);
    else if (table == TRK_RMA_WINS)
        members = comm_members(side, trk_defs_get(defs, TRK_COMMS, def->words[TRK_WIN_COMM]));
    if (members)
        return members;

    if (!trk_schema_field(&trk_def_schema[def->kind], "name").field)
        return hash_fields(side, def, own, false);
    return trk_diff_mix(hash_text(trk_defs_name(defs, table, ref)),
                        table == TRK_LOCATIONS ? def->id : 0);
}

static void find_basic_identities(trk_diff_side *side, bool is_a, trk_table table)
{
    uint64_t *own = side->identities[table];

    for (uint32_t i = 0; i < trk_defs_count(side->defs, table); i++) {
        if (table == TRK_GROUPS)
            side->members[i] = hash_members(side, trk_defs_get(side->defs, table, i));
        if (table == TRK_LOCATIONS && side->partner_of[i] != TRK_NONE)
            own[i] = trk_diff_mix(PAIRED, is_a ? i : side->partner_of[i]);
        else
            own[i] = trk_diff_basic_identity(side, table, i, own);
    }
}

/* Hashes all fields of each definition, and sets the side's bit for that variant. */
static bool find_variants(const trk_diff_side *side, uint64_t bit, trk_table table,
                          uint64_t *variants, trk_map *holders)
{
    for (uint32_t i = 0; i < trk_defs_count(side->defs, table); i++) {
        const trk_def *def = trk_defs_get(side->defs, table, i);
        variants[i] =
            trk_diff_mix(side->identities[table][i], hash_fields(side, def, variants, true));
        uint64_t *held = trk_map_slot_for(holders, variants[i]);
        if (!held)
            return false;
        *held |= bit;
    }
    return true;
}

static bool tell_variants_apart(trk_diff_side sides[2], trk_table table)
{
    enum { BOTH = 3 };
    uint32_t counts[2] = { trk_defs_count(sides[0].defs, table),
                           trk_defs_count(sides[1].defs, table) };
    uint64_t *variants[2] = { trk_zeroed(counts[0], 8), trk_zeroed(counts[1], 8) };
    trk_map holders = { 0 }, unshared = { 0 };
    bool ok = variants[0] && variants[1];

    for (int s = 0; s < 2 && ok; s++)
        ok = find_variants(&sides[s], 1u << s, table, variants[s], &holders);
    for (int s = 0; s < 2; s++)
        for (uint32_t i = 0; ok && i < counts[s]; i++)
            if (*trk_map_find(&holders, variants[s][i]) != BOTH)
                ok = trk_map_put(&unshared, sides[s].identities[table][i], true);
    for (int s = 0; s < 2; s++) {
        for (uint32_t i = 0; ok && i < counts[s]; i++)
            if (!trk_map_find(&unshared, sides[s].identities[table][i]))
                sides[s].identities[table][i] = variants[s][i];
        free(variants[s]);
    }
    trk_map_free(&holders);
    trk_map_free(&unshared);
    return ok;
}

trk_status trk_diff_match(trk_diff_side sides[2], trk_arena *arena, trk_error *err)
{
    for (int s = 0; s < 2; s++)
        sides[s].members =
            trk_arena_alloc(arena, (size_t)8 * trk_defs_count(sides[s].defs, TRK_GROUPS));
    if (!sides[0].members || !sides[1].members || !pair_locations(sides, arena))
        return trk_fail_memory(err);

    for (trk_table table = 0; table < TRK_DETAILS; table++) {
        for (int s = 0; s < 2; s++) {
            sides[s].identities[table] =
                trk_arena_alloc(arena, (size_t)8 * trk_defs_count(sides[s].defs, table));
            if (!sides[s].identities[table])
                return trk_fail_memory(err);
            find_basic_identities(&sides[s], s == 0, table);
        }
        if (table != TRK_STRINGS && table != TRK_LOCATIONS && !tell_variants_apart(sides, table))
            return trk_fail_memory(err);
    }
    return TRK_OK;
}

trk_diff_clocks trk_diff_clocks_of(uint64_t resolution_a, uint64_t resolution_b,
                                   trk_decimal tolerance)
{
    uint64_t fine = TRK_MAX(resolution_a, resolution_b), ticks;

    if (!trk_decimal_scale(tolerance, fine, &ticks))
        ticks = UINT64_MAX;

    trk_u128 slack = (trk_u128)ticks * TRK_MIN(resolution_a, resolution_b);
    return (trk_diff_clocks){ { resolution_a, resolution_b }, TRK_MAX(slack, fine - 1) };
}
