#include "lib/track/links.h"

#include "lib/model/ranks.h"

/* clang-format off */
#define F(field) (1 << (field))
#define SHARED(kind, family, role, name) \
    [TRK_EV_##kind] = { TRK_LINK_##family, TRK_##role, name, false, TRK_LINK_NONE }
#define OWN(kind, family, role) \
    [TRK_EV_##kind] = { TRK_LINK_##family, TRK_##role, 0, true, TRK_LINK_NONE }
#define INSIDE(needs, kind, family, role, name) \
    [TRK_EV_##kind] = { TRK_LINK_##family, TRK_##role, name, false, TRK_LINK_##needs }
#define ALONE(kind, family) SHARED(kind, family, STANDS_ALONE, 0)

enum { ONE = F(0), TWO = F(0) | F(1), THREE = F(0) | F(1) | F(2) }; /* the first fields */

const trk_link_rule trk_link_rules[TRK_EV_COUNT] = {
    ALONE(MPI_SEND, REQUEST),
    ALONE(MPI_RECV, REQUEST),
    SHARED(MPI_ISEND,                        REQUEST, OPENS,   F(TRK_MSG_REQUEST)),
    SHARED(MPI_IRECV_REQUEST,                REQUEST, OPENS,   ONE),
    SHARED(NON_BLOCKING_COLLECTIVE_REQUEST,  REQUEST, OPENS,   ONE),
    SHARED(MPI_REQUEST_TEST,                 REQUEST, FOLLOWS, ONE),
    SHARED(MPI_ISEND_COMPLETE,               REQUEST, CLOSES,  ONE),
    SHARED(MPI_IRECV,                        REQUEST, CLOSES,  F(TRK_MSG_REQUEST)),
    SHARED(MPI_REQUEST_CANCELLED,            REQUEST, CLOSES,  ONE),
    SHARED(NON_BLOCKING_COLLECTIVE_COMPLETE, REQUEST, CLOSES,  F(TRK_COLL_REQUEST)),

    OWN(MPI_COLLECTIVE_BEGIN, COLLECTIVE, OPENS),
    OWN(MPI_COLLECTIVE_END,   COLLECTIVE, CLOSES),
    INSIDE(COLLECTIVE, COMM_CREATE,  COMM_LIFE, STANDS_ALONE, 0),
    INSIDE(COLLECTIVE, COMM_DESTROY, COMM_LIFE, STANDS_ALONE, 0),

    OWN(RMA_COLLECTIVE_BEGIN, RMA_COLLECTIVE, OPENS),
    OWN(RMA_COLLECTIVE_END,   RMA_COLLECTIVE, CLOSES),
    INSIDE(RMA_COLLECTIVE, RMA_WIN_CREATE,  WIN_LIFE, STANDS_ALONE, 0),
    INSIDE(RMA_COLLECTIVE, RMA_WIN_DESTROY, WIN_LIFE, STANDS_ALONE, 0),
    /* Score-P gives one id to all the transfers that one event will complete. */
    SHARED(RMA_PUT,                      RMA_TRANSFER, ADDS,    ONE | F(TRK_RMA_MATCH)),
    SHARED(RMA_GET,                      RMA_TRANSFER, ADDS,    ONE | F(TRK_RMA_MATCH)),
    SHARED(RMA_ATOMIC,                   RMA_TRANSFER, ADDS,    ONE | F(TRK_ATOMIC_MATCH)),
    SHARED(RMA_OP_TEST,                  RMA_TRANSFER, FOLLOWS, TWO),
    SHARED(RMA_OP_COMPLETE_REMOTE,       RMA_TRANSFER, FOLLOWS, TWO),
    SHARED(RMA_OP_COMPLETE_BLOCKING,     RMA_TRANSFER, CLOSES,  TWO),
    SHARED(RMA_OP_COMPLETE_NON_BLOCKING, RMA_TRANSFER, CLOSES,  TWO),
    SHARED(RMA_REQUEST_LOCK, RMA_LOCK, ADDS,   THREE),
    SHARED(RMA_ACQUIRE_LOCK, RMA_LOCK, ADDS,   THREE),
    SHARED(RMA_RELEASE_LOCK, RMA_LOCK, CLOSES, THREE),

    OWN(THREAD_FORK,       TEAM, NESTS),
    OWN(THREAD_TEAM_BEGIN, TEAM, NESTS),
    OWN(THREAD_TEAM_END,   TEAM, CLOSES),
    OWN(THREAD_JOIN,       TEAM, CLOSES),
    OWN(OMP_FORK,          TEAM, NESTS),
    OWN(OMP_JOIN,          TEAM, CLOSES),
    ALONE(THREAD_CREATE, THREAD),
    OWN(THREAD_BEGIN,    THREAD, OPENS),
    OWN(THREAD_END,      THREAD, CLOSES),
    ALONE(THREAD_WAIT,   THREAD),
    INSIDE(TEAM, THREAD_TASK_CREATE,   TASK, CONTINUES, THREE),
    INSIDE(TEAM, THREAD_TASK_SWITCH,   TASK, CONTINUES, THREE),
    INSIDE(TEAM, THREAD_TASK_COMPLETE, TASK, CLOSES,    THREE),
    SHARED(OMP_TASK_CREATE,     TASK, CONTINUES, ONE),
    SHARED(OMP_TASK_SWITCH,     TASK, CONTINUES, ONE),
    SHARED(OMP_TASK_COMPLETE,   TASK, CLOSES,    ONE),
    SHARED(THREAD_ACQUIRE_LOCK, LOCK, NESTS,     THREE),
    SHARED(THREAD_RELEASE_LOCK, LOCK, CLOSES,    THREE),
    SHARED(OMP_ACQUIRE_LOCK,    LOCK, NESTS,     TWO),
    SHARED(OMP_RELEASE_LOCK,    LOCK, CLOSES,    TWO),

    ALONE(IO_CREATE_HANDLE,    HANDLE_LIFE),
    ALONE(IO_DUPLICATE_HANDLE, HANDLE_LIFE),
    ALONE(IO_DESTROY_HANDLE,   HANDLE_LIFE),
    SHARED(IO_OPERATION_BEGIN,     IO_OPERATION, NESTS,     ONE | F(TRK_IO_BEGIN_MATCH)),
    SHARED(IO_OPERATION_ISSUED,    IO_OPERATION, CONTINUES, TWO),
    SHARED(IO_OPERATION_TEST,      IO_OPERATION, FOLLOWS,   TWO),
    SHARED(IO_OPERATION_COMPLETE,  IO_OPERATION, CLOSES,    ONE | F(TRK_IO_END_MATCH)),
    SHARED(IO_OPERATION_CANCELLED, IO_OPERATION, CLOSES,    TWO),
    SHARED(IO_ACQUIRE_LOCK,        IO_LOCK,      NESTS,     ONE),
    SHARED(IO_RELEASE_LOCK,        IO_LOCK,      CLOSES,    ONE),

    SHARED(PROGRAM_BEGIN, PROGRAM, OPENS,  0),
    SHARED(PROGRAM_END,   PROGRAM, CLOSES, 0),
};
/* clang-format on */

/* Names are 64-bit hashes. Only those of open links meet, so a collision is too rare to count. */
static uint64_t plain_name(unsigned family, uint32_t owner)
{
    return trk_hash_u64((uint64_t)family << 32 | owner);
}

static uint64_t name_of(const trk_links *links, trk_link_rule rule, uint32_t location,
                        const uint64_t *fields)
{
    uint64_t name =
        plain_name(rule.family, rule.own ? location : links->defs->ranks->process_of[location]);

    for (unsigned bits = rule.name; bits; bits &= bits - 1)
        name = trk_hash_u64(name ^ fields[__builtin_ctz(bits)]);
    return name;
}

static trk_link *link_at(const trk_links *links, uint64_t position)
{
    return position ? &links->pool.items[position - 1] : NULL;
}

static uint32_t position_of(const trk_links *links, const trk_link *link)
{
    return (uint32_t)(link - links->pool.items) + 1;
}

/* Threads may use one name at the same time, so a link of the location itself comes first. */
static trk_link *find_open(const trk_links *links, uint64_t name, uint32_t location)
{
    const uint64_t *newest = trk_map_find(&links->open, name);

    if (!newest)
        return NULL;
    for (trk_link *link = link_at(links, *newest); link; link = link_at(links, link->outer))
        if (link->location == location)
            return link;
    return link_at(links, *newest);
}

trk_link *trk_links_around(trk_links *links, trk_link_family family, uint32_t location)
{
    return find_open(links, plain_name(family, location), location);
}

static trk_link *new_link(trk_links *links, uint32_t location)
{
    if (!links->serials)
        links->serials = trk_zeroed(links->slots, sizeof *links->serials);
    if (!links->first_free && links->pool.count < INT32_MAX &&
        trk_vec_push(&links->pool, (trk_link){ 0 }))
        links->first_free = (uint32_t)links->pool.count;

    trk_link *link = link_at(links, links->first_free);
    if (!link || !links->serials) {
        links->failed = true;
        return NULL;
    }
    links->first_free = link->outer;
    *link =
        (trk_link){ .serial = links->serials[links->slot_of[location]]++, .location = location };
    link->condemned =
        links->condemned && trk_ordinals_has(&links->condemned[location], link->serial);
    return link;
}

void trk_links_release(trk_links *links, trk_link *link)
{
    if (--link->holds)
        return;
    if (links->settled)
        links->settled(links, link);
    link->outer = links->first_free;
    links->first_free = position_of(links, link);
}

static void open_link(trk_links *links, trk_link *link, uint64_t name)
{
    uint64_t *newest = trk_map_slot_for(&links->open, name);

    if (!newest) {
        links->failed = true;
        return;
    }
    link->outer = (uint32_t)*newest;
    link->depth = 1;
    link->holds++;
    *newest = position_of(links, link);
}

static void close_link(trk_links *links, trk_link *link, uint64_t name)
{
    uint64_t *newest = trk_map_find(&links->open, name);
    trk_link *inner = link_at(links, *newest);

    if (inner != link) {
        while (link_at(links, inner->outer) != link)
            inner = link_at(links, inner->outer);
        inner->outer = link->outer;
    } else if (link->outer) {
        *newest = link->outer;
    } else {
        trk_map_remove(&links->open, name);
    }
    trk_links_release(links, link);
}

/* The open link that an event belongs to, or NULL if it starts one. */
static trk_link *continued_link(trk_links *links, const trk_event *ev, uint64_t name)
{
    trk_link_role role = trk_link_rules[trk_kind(ev)].role;
    trk_link *link = find_open(links, name, trk_location(ev));

    if (!link || role >= TRK_CONTINUES)
        return link;
    if (role == TRK_ADDS && link->location == trk_location(ev)) {
        link->added_to = true;
        return link;
    }
    if (trk_kind(ev) == TRK_EV_THREAD_TEAM_BEGIN && link->last_kind == TRK_EV_THREAD_FORK) {
        link->depth++;
        return link;
    }
    if (role == TRK_OPENS)
        close_link(links, link, name);
    return NULL;
}

static void remember_transfer(trk_links *links, const trk_link *link, uint64_t name)
{
    if (!link->condemned && !link->marked)
        trk_map_remove(&links->cut_transfers, name);
    else if (!trk_map_put(&links->cut_transfers, name, 1))
        links->failed = true;
}

trk_link *trk_links_step(trk_links *links, const trk_batch *batch, const trk_event *ev)
{
    trk_link_rule rule = trk_link_rules[trk_kind(ev)];
    const uint64_t *fields = trk_fields(batch, ev);

    if (rule.family == TRK_LINK_TASK && trk_names_implicit_task(trk_kind(ev), fields))
        return NULL;

    bool alone = rule.role == TRK_STANDS_ALONE, transfer = rule.family == TRK_LINK_RMA_TRANSFER;
    uint64_t name = alone ? 0 : name_of(links, rule, trk_location(ev), fields);
    trk_link *link = alone ? NULL : continued_link(links, ev, name);
    if (!link) {
        if (!(link = new_link(links, trk_location(ev))))
            return NULL;
        if (!alone && rule.role < TRK_FOLLOWS) {
            open_link(links, link, name);
        } else if (transfer) {
            links->has_stragglers = true;
            link->condemned |= trk_map_find(&links->cut_transfers, name) != NULL;
        }
    }
    link->holds++;
    link->last_kind = (uint8_t)trk_kind(ev);
    if (rule.role != TRK_FOLLOWS) {
        link->marked |= trk_is_cut(ev);
        link->unmarked |= !trk_is_cut(ev);
    }
    if (rule.role == TRK_CLOSES && link->depth && --link->depth == 0) {
        if (transfer && links->expects_stragglers)
            remember_transfer(links, link, name);
        close_link(links, link, name);
    }
    return link;
}

void trk_links_finish(trk_links *links)
{
    for (size_t i = 0; i < links->pool.count; i++)
        if (links->pool.items[i].holds)
            trk_links_release(links, &links->pool.items[i]);
}

void trk_links_free(trk_links *links)
{
    free(links->serials);
    trk_vec_free(&links->pool);
    trk_map_free(&links->open);
    trk_map_free(&links->cut_transfers);
}
