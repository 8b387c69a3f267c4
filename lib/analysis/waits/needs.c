#include "lib/analysis/waits/needs.h"

#include "lib/analysis/waits/patterns.h"

/* The key puts the partner that counts after the others of its sort. Of two receives that are
 * posted at once, that is the one for the later send. */
typedef struct {
    uint64_t call_and_sort;
    uint64_t enter;      /* of the partner */
    uint64_t send_enter; /* of the call that began the send to a needed receiver */
    uint64_t partner;    /* ~location << 1, and whether the message has data */
    uint64_t ticks;
    uint32_t path, send_path;
    uint64_t from, to; /* hold all calls of the instance */
    trk_sent_call call;
} need;

enum { KEY_WORDS = 5, PROBE = TRK_NEED_SORTS, SORT_BITS = 2 };

/* All that is known of one call. */
typedef struct {
    need latest[TRK_NEED_SORTS + 1];
    unsigned sorts;    /* a bit for each of those that is set */
    uint64_t from, to; /* hold those of all needs */
} needs;

void trk_send_need(trk_workspace *ws, const trk_sent_call *call, trk_need_sort sort,
                   const trk_call *partner, const trk_instance *in)
{
    need n = { .call_and_sort = (uint64_t)call->number << SORT_BITS | sort,
               .enter = partner->enter,
               .partner = (uint64_t)~partner->location << 1,
               .ticks = partner->leave - partner->enter,
               .path = partner->path,
               .from = in->from,
               .to = in->to,
               .call = *call };

    if (sort == TRK_NEEDS_RECEIVER) {
        n.send_enter = in->calls[TRK_SENDER].enter;
        n.send_path = in->calls[TRK_SENDER].path;
        n.partner |= in->bytes > 0;
    }
    trk_send(ws, TRK_NEEDS, call->location, &n, sizeof n, 0);
}

void trk_send_probe(trk_workspace *ws, uint64_t number, const trk_call *probe)
{
    need n = { .call_and_sort = number << SORT_BITS | PROBE, .call = trk_pack_call(probe, 0, 0) };

    trk_send(ws, TRK_NEEDS, probe->location, &n, sizeof n, 0);
}

static trk_call partner_of(const need *n)
{
    return (trk_call){ .enter = n->enter,
                       .leave = n->enter + n->ticks,
                       .location = ~(uint32_t)(n->partner >> 1),
                       .path = n->path };
}

static void offer_probe(trk_workspace *ws, const needs *all, const trk_sent_call *probe,
                        const need *last)
{
    trk_call calls[] = { trk_unpack_call(probe), partner_of(last) };

    trk_offer(ws, TRK_AT_PROBE, &(trk_instance){ calls, 2, .from = all->from, .to = all->to });
}

static void offer_need(trk_workspace *ws, const needs *all, trk_need_sort sort, uint64_t waited)
{
    const need *n = &all->latest[sort];
    bool receiver = sort == TRK_NEEDS_RECEIVER;
    trk_call calls[] = { trk_unpack_call(&n->call),
                         partner_of(n),
                         { .enter = n->send_enter,
                           .leave = n->send_enter,
                           .location = n->call.location,
                           .path = n->send_path } };

    trk_offer(ws, receiver ? TRK_AT_RECEIVE_POST : TRK_AT_NONBLOCKING,
              &(trk_instance){ calls, receiver ? 3 : 2, .bytes = n->partner & 1, .amount = waited,
                               .from = all->from, .to = all->to });
}

/* The wait for a sender has been charged with its message. A test that completes something is the
 * last of its series. */
static void judge(trk_workspace *ws, const needs *all)
{
    const need *last = NULL;

    for (trk_need_sort sort = 0; sort < TRK_NEED_SORTS; sort++) {
        const need *n = &all->latest[sort];
        if (!(all->sorts >> sort & 1) || (last && n->enter <= last->enter))
            continue;
        if (sort != TRK_NEEDS_SENDER && n->call.kind != TRK_REGION_IS_TEST) {
            trk_call call = trk_unpack_call(&n->call);
            offer_need(ws, all, sort, last ? trk_until(&call, last->enter) : 0);
        }
        last = n;
    }
    if (last && last->call.kind == TRK_REGION_IS_TEST)
        offer_probe(ws, all, &last->call, last);
    if (last && all->sorts >> PROBE)
        offer_probe(ws, all, &all->latest[PROBE].call, last);
}

void trk_judge_needs(trk_workspace *ws, uint32_t location)
{
    needs all = { 0 };
    uint64_t call = 0;

    if (!trk_receive(ws, TRK_NEEDS, location, KEY_WORDS))
        return;
    for (const uint64_t *record; (record = trk_next_record(ws));) {
        unsigned sort = *record & ((1 << SORT_BITS) - 1);
        if (*record >> SORT_BITS != call) {
            judge(ws, &all);
            call = *record >> SORT_BITS;
            all.sorts = 0;
            all.from = UINT64_MAX;
            all.to = 0;
        }
        memcpy(&all.latest[sort], record, sizeof(need));
        all.sorts |= 1u << sort;
        if (sort != PROBE) {
            all.from = TRK_MIN(all.from, all.latest[sort].from);
            all.to = TRK_MAX(all.to, all.latest[sort].to);
        }
    }
    judge(ws, &all);
}

void trk_renumber_need(uint64_t *record, size_t words, const trk_u32_vec *numbers)
{
    trk_renumber_path(record, words, offsetof(need, path), numbers);
    trk_renumber_path(record, words, offsetof(need, send_path), numbers);
    trk_renumber_path(record, words, offsetof(need, call.path), numbers);
}
