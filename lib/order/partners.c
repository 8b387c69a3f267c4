#include "lib/order/partners.h"

#define WORDS_BEFORE(member) (offsetof(trk_group_run, member) / sizeof(uint64_t))

/* A lane that has this many runs hands them all to the shuffle. */
enum { MOST_OPEN_RUNS = 4096 };

trk_status trk_partner_lane_begin(trk_lane *lane)
{
    trk_partner_lane *own = lane->state;

    own->partners = lane->self;
    own->spill.room = lane->memory;
    own->groups = trk_groups_new(lane->defs, lane->count, lane->slot_of, &own->spill);
    own->requests = trk_requests_new(lane->defs, &own->spill);
    return TRK_OK;
}

static bool extend(trk_group_run *run, const trk_group_run *one)
{
    if (run->value != one->value || run->location != one->location ||
        memcmp(run, one, offsetof(trk_group_run, ordinal)) != 0 ||
        (one->ordinal != TRK_NO_ORDINAL && one->ordinal != run->ordinal + run->count))
        return false;
    if (run->count == 1)
        run->stride = one->serial - run->serial;
    if (run->serial + run->count * run->stride != one->serial)
        return false;
    run->count++;
    return true;
}

static uint64_t hash_partner(const trk_group_run *run)
{
    uint64_t words[WORDS_BEFORE(ordinal)], hash = 0;

    memcpy(words, run, sizeof words);
    for (size_t i = 0; i < TRK_COUNT(words); i++)
        hash = trk_hash_u64(hash) ^ words[i];
    return hash;
}

static void hand_over_runs(trk_partner_lane *own)
{
    TRK_SPILL_TRY(&own->spill, trk_shuffle_add(&own->partners->shuffle, (uint64_t *)own->runs.items,
                                               own->runs.count, &own->spill.error));
    own->runs.count = 0;
    trk_map_free(&own->position_of);
}

void trk_partner_lane_add(trk_partner_lane *own, trk_group_run one)
{
    uint64_t *position = trk_map_slot_for(&own->position_of, hash_partner(&one));

    if (position && *position && extend(&own->runs.items[*position - 1], &one))
        return;
    one.count = 1;
    if (one.ordinal == TRK_NO_ORDINAL)
        one.ordinal = own->added++;
    if (position && trk_vec_push(&own->runs, one))
        *position = own->runs.count;
    else
        trk_spill_expect(&own->spill, false);
    if (own->runs.count == MOST_OPEN_RUNS)
        hand_over_runs(own);
}

void trk_partner_lane_give(trk_partner_lane *own, uint64_t location, uint64_t serial,
                           uint64_t value)
{
    TRK_SPILL_TRY(&own->spill, trk_group_table_add(own->partners->table, &own->values, location,
                                                   serial, value, &own->spill.error));
}

trk_status trk_partner_lane_finish(trk_partner_lane *own, trk_error *err)
{
    hand_over_runs(own);
    TRK_TRY(trk_spill_check(&own->spill, err));
    return trk_group_table_flush(own->partners->table, &own->values, err);
}

void trk_partner_lane_end(trk_lane *lane)
{
    trk_partner_lane *own = lane->state;

    trk_groups_free(&own->groups);
    trk_requests_free(&own->requests);
    trk_vec_free(&own->runs);
    trk_map_free(&own->position_of);
}

trk_status trk_partners_begin(trk_partners *p, const trk_input *input, trk_error *err)
{
    p->spill.room = input->ctx->memory / 32;
    p->runs = TRK_SPILL_ARRAY(&p->spill, trk_group_run);
    trk_shuffle_init(&p->shuffle, input->ctx, sizeof(trk_group_run) / sizeof(uint64_t),
                     WORDS_BEFORE(count), WORDS_BEFORE(partner));
    return trk_group_table_new(input->ctx, trk_defs_count(input->defs, TRK_LOCATIONS), &p->table,
                               err);
}

bool trk_partners_find(trk_partners *p, uint64_t *index, uint64_t partner, uint64_t ordinal,
                       trk_group_run *run)
{
    for (; *index < p->count; ++*index) {
        *run = trk_partners_run(p, *index);
        if (run->partner == partner && ordinal < run->ordinal + run->count)
            return true;
    }
    return false;
}

void trk_partners_give(trk_partners *p, const trk_group_run *run, uint64_t index, uint64_t value)
{
    TRK_SPILL_TRY(&p->spill,
                  trk_group_table_add(p->table, &p->values, run->location,
                                      run->serial + index * run->stride, value, &p->spill.error));
}

/* Reads the series that starts with *record, and leaves that at the start of the next, or NULL. */
static trk_status read_series(trk_partners *p, const uint64_t **record, trk_error *err)
{
    trk_group_run run, last = { 0 };

    for (p->count = 0; *record; p->count++, last = run) {
        memcpy(&run, *record, sizeof run);
        if (p->count && memcmp(&run.key, &last.key, sizeof run.key) != 0)
            break;
        run.ordinal = p->count && run.partner == last.partner ? last.ordinal + last.count : 0;
        *(trk_group_run *)trk_spill_at(&p->runs, p->count) = run;
        TRK_TRY(trk_sorted_next(p->shuffle.sorted, record, err));
    }
    return trk_spill_check(&p->spill, err);
}

static trk_status resolve_all(trk_partners *p, void (*resolve)(void *, trk_partners *), void *self,
                              trk_error *err)
{
    const uint64_t *record;

    TRK_TRY(trk_shuffle_exchange(&p->shuffle, err));
    TRK_TRY(trk_sorted_next(p->shuffle.sorted, &record, err));
    while (record) {
        TRK_TRY(read_series(p, &record, err));
        resolve(self, p);
    }
    TRK_TRY(trk_spill_check(&p->spill, err));
    return trk_group_table_flush(p->table, &p->values, err);
}

trk_status trk_partners_resolve(trk_partners *p, trk_status st,
                                void (*resolve)(void *self, trk_partners *partners), void *self,
                                trk_group_table **table, trk_error *err)
{
    if (st == TRK_OK)
        st = resolve_all(p, resolve, self, err);
    trk_shuffle_free(&p->shuffle);
    trk_spill_array_free(&p->runs);
    if (st == TRK_OK)
        st = trk_group_table_seal(p->table, err);
    trk_group_table_free(*table);
    *table = p->table;
    *p = (trk_partners){ 0 };
    return st;
}
