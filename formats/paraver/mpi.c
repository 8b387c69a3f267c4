/* MPI calls, and the collectives among them. */
#include "formats/paraver/translator.h"
#include "lib/model/collective_ops.h"

static prv_collective *collective_at(const prv_translator *t, uint32_t number)
{
    return trk_spill_at(&t->r->collectives, number);
}

/* Moves a task on to its next collective on a communicator, and returns the number of that. */
static uint32_t next_collective(prv_translator *t, uint64_t comm, uint32_t task, uint32_t op)
{
    uint64_t *last = trk_map_slot_for(&t->last_collectives, comm << 32 | task);

    if (!trk_spill_expect(&t->spill, last))
        return 0;

    uint32_t before = (uint32_t)*last;
    uint32_t number = before ? collective_at(t, before)->next
                             : (uint32_t)trk_map_get(&t->first_collectives, comm, 0);
    /* A stream finds the links in place, and only has to count along. */
    if (!number || number > t->collective_count) {
        number = ++t->collective_count;
        trk_spill_expect(&t->spill,
                         number < UINT32_MAX &&
                             (before || trk_map_put(&t->first_collectives, comm, number)));
        if (t->survey)
            *collective_at(t, number) =
                (prv_collective){ .root = TRK_ROOT_NONE, .op = (uint16_t)op };
        if (before)
            collective_at(t, before)->next = number;
    }
    *last = number;
    return number;
}

static bool is_whole(const prv_collective *c, const prv_comm *comm)
{
    return !c->broken && c->members == comm->size &&
           trk_op_has_root(c->op) == (c->root != TRK_ROOT_NONE);
}

/* Only the root's own call says that it is the root, which is why the survey has to look first.
 * Returns whether the call becomes part of a collective. */
static bool join_collective(prv_translator *t, uint32_t op)
{
    const prv_reader *r = t->r;
    uint32_t task = trk_prv_task(t, t->at);
    const uint64_t key[] = { r->tasks.items[task].application + 1, trk_prv_take(t, PRV_TYPE_COMM) };
    uint64_t sent = trk_prv_take(t, PRV_TYPE_SENT), received = trk_prv_take(t, PRV_TYPE_RECEIVED);
    bool is_root = trk_prv_take(t, PRV_TYPE_ROOT) && trk_op_has_root(op);
    uint64_t index = trk_intern_find(&r->comm_keys, key, sizeof key);
    const uint64_t *rank = trk_map_find(&r->comm_ranks, index << 32 | task);

    if (!rank || r->comms.items[index].ref == TRK_NONE) {
        t->lost.collectives++;
        return false;
    }

    prv_collective *c = collective_at(t, next_collective(t, index, task, op));
    if (t->survey) {
        c->members++;
        c->broken |= c->op != op || (is_root && c->root != TRK_ROOT_NONE);
        c->root = is_root ? (uint32_t)*rank : c->root;
    }

    const uint64_t fields[] = { op, r->comms.items[index].ref, c->root, sent, received };
    memcpy(t->at->collective, fields, sizeof fields);
    return is_whole(c, &r->comms.items[index]);
}

/* A trace that is cut from a longer one may start inside a collective that other members have yet
 * to enter. Their first call then has no partner here, and must not be given the next one. */
static void skip_collective(prv_translator *t)
{
    uint32_t task = trk_prv_task(t, t->at);
    const trk_map *firsts = &t->first_collectives;
    uint64_t comm = 0, earliest = UINT64_MAX;

    for (size_t i = 0; i < firsts->capacity; i++) {
        const trk_map_slot *slot = &firsts->slots[i];
        if (slot->used && slot->value < earliest &&
            trk_map_find(&t->r->comm_ranks, slot->key << 32 | task) &&
            !trk_map_find(&t->last_collectives, slot->key << 32 | task)) {
            comm = slot->key;
            earliest = slot->value;
        }
    }
    if (earliest != UINT64_MAX)
        next_collective(t, comm, task, 0);
}

void trk_prv_count_broken_collectives(prv_translator *t)
{
    for (size_t comm = 0; comm < t->r->comms.count; comm++) {
        uint32_t number = (uint32_t)trk_map_get(&t->first_collectives, comm, 0);
        while (number) {
            const prv_collective *c = collective_at(t, number);
            t->lost.collectives += is_whole(c, &t->r->comms.items[comm]) ? 0 : c->members;
            number = c->next;
        }
    }
}

void trk_prv_end_collective(prv_translator *t, prv_location *at)
{
    if (at->in_collective)
        trk_batch_add(t->batch, t->time, at->index, TRK_EV_MPI_COLLECTIVE_END,
                      (trk_payload){ at->collective, TRK_COUNT(at->collective), NULL, 0 });
    at->in_collective = false;
}

void trk_prv_mpi_call(prv_translator *t, const prv_pair *pair)
{
    prv_location *at = t->at;
    prv_type *type = trk_prv_type(t, pair);
    bool collective = type->code == PRV_TYPE_COLLECTIVE;

    if (collective)
        trk_prv_end_collective(t, at);
    if (!trk_prv_leave(t, at, pair->type) && !pair->value) {
        t->lost.leaves++;
        if (collective && !at->has_collectives)
            skip_collective(t);
    }
    at->has_collectives |= collective;
    at->mpi_traits = 0;
    if (!pair->value)
        return;

    uint32_t region = trk_prv_region(t->r, type, pair->value);
    at->mpi_traits = trk_prv_traits(t->r, region);

    uint32_t op = (at->mpi_traits >> PRV_OP_SHIFT) - 1;
    bool joins = collective && op != TRK_NONE && join_collective(t, op);
    trk_prv_enter(t, at, (prv_frame){ pair->type, region }, true);
    if (joins) {
        at->in_collective = true;
        trk_batch_add(t->batch, t->time, at->index, TRK_EV_MPI_COLLECTIVE_BEGIN,
                      (trk_payload){ at->collective, 0, NULL, 0 });
    }
}
