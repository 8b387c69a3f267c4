#include "lib/match/matcher.h"

typedef struct {
    uint32_t next;
    trk_operation operation;
} part;

/* The parts that wait for the same partners, in order of arrival. Those of a channel are all of one
 * side. */
typedef struct {
    uint32_t last, first;
    uint32_t count, members;
    uint64_t ordinal; /* of the collective, or of the channel's next message */
} backlog;

trk_matcher trk_matcher_new(const trk_defs *defs, trk_spill *spill)
{
    return (trk_matcher){ .requests = trk_requests_new(defs, spill),
                          .parts = TRK_POOL(spill, part),
                          .backlogs = TRK_POOL(spill, backlog),
                          .channels = TRK_SPILL_MAP(spill),
                          .collectives = TRK_SPILL_MAP(spill),
                          .numbered_channels = TRK_NUMBERED_CHANNELS };
}

void trk_matcher_free(trk_matcher *m)
{
    trk_requests_free(&m->requests);
    trk_pool_free(&m->parts);
    trk_pool_free(&m->backlogs);
    trk_spill_map_free(&m->channels);
    trk_spill_map_free(&m->collectives);
    trk_map_free(&m->member_counts);
    trk_vec_free(&m->members);
    trk_vec_free(&m->calls);
}

static void append(trk_matcher *m, backlog *b, const trk_operation *o)
{
    uint32_t number = trk_pool_take(&m->parts);

    *(part *)trk_pool_at(&m->parts, number) = (part){ 0, *o };
    *(b->count++ ? &((part *)trk_pool_at(&m->parts, b->last))->next : &b->first) = number;
    b->last = number;
}

static void remove_first(trk_matcher *m, backlog *b, trk_operation *o)
{
    uint32_t number = b->first;
    const part *first = trk_pool_at(&m->parts, number);

    *o = first->operation;
    b->first = first->next;
    b->count--;
    trk_pool_give(&m->parts, number);
}

static const trk_operation *first_of(trk_matcher *m, const backlog *b)
{
    return &((part *)trk_pool_at(&m->parts, b->first))->operation;
}

static uint32_t add_backlog(trk_matcher *m, trk_spill_map *map, trk_spill_key name, backlog empty)
{
    uint32_t number = trk_pool_take(&m->backlogs);

    *(backlog *)trk_pool_at(&m->backlogs, number) = empty;
    trk_spill_map_set(map, name, number);
    return number;
}

static void remove_backlog(trk_matcher *m, trk_spill_map *map, trk_spill_key name)
{
    trk_pool_give(&m->backlogs, trk_spill_map_set(map, name, 0));
}

static const trk_match *hand_out(trk_matcher *m, trk_match match)
{
    m->match = match;
    for (size_t i = 0; match.kind != TRK_MATCH_COLLECTIVE && i < match.count; i++)
        m->match.ends[match.parts[i].side] = &match.parts[i];
    return m->requests.spill->failed ? NULL : &m->match;
}

static const trk_match *hand_out_alone(trk_matcher *m, trk_match_kind kind, const trk_operation *o)
{
    return hand_out(m, (trk_match){ kind, false, o, 1, TRK_NO_ORDINAL, .members = 0 });
}

/* Takes the first end off a channel. The other end, if there is one, is in m->pair already. */
static const trk_match *hand_out_message(trk_matcher *m, backlog *b, bool whole)
{
    trk_operation *end = &m->pair[first_of(m, b)->side];
    uint64_t ordinal = b->ordinal;

    remove_first(m, b, end);
    b->ordinal += ordinal != TRK_NO_ORDINAL;
    return hand_out(m, (trk_match){ TRK_MATCH_MESSAGE, whole, whole ? m->pair : end, whole ? 2 : 1,
                                    ordinal, .members = 2 });
}

static const trk_match *add_end(trk_matcher *m, const trk_operation *end)
{
    trk_spill_key name = trk_channel_name(end->key);
    uint32_t number = trk_spill_map_get(&m->channels, name);

    if (!number) {
        bool numbered = m->channels.count < m->numbered_channels;
        number = add_backlog(m, &m->channels, name,
                             (backlog){ .ordinal = numbered ? 0 : TRK_NO_ORDINAL });
    }

    backlog *b = trk_pool_at(&m->backlogs, number);
    if (b->count == 0 || first_of(m, b)->side == end->side) {
        append(m, b, end);
        return NULL;
    }
    m->pair[end->side] = *end;

    const trk_match *match = hand_out_message(m, b, true);
    if (b->count == 0 && b->ordinal == TRK_NO_ORDINAL)
        remove_backlog(m, &m->channels, name);
    return match;
}

static const trk_match *hand_out_collective(trk_matcher *m, backlog *b)
{
    uint32_t count = b->count;

    if (!trk_spill_expect(m->requests.spill, trk_vec_reserve(&m->calls, count)))
        return NULL;
    for (uint32_t i = 0; i < count; i++)
        remove_first(m, b, &m->calls.items[i]);
    return hand_out(m, (trk_match){ TRK_MATCH_COLLECTIVE, count == b->members, m->calls.items,
                                    count, b->ordinal, .members = b->members });
}

/* A process has 23 bits, and TRK_NONE differs from all of them in the 24th. */
static uint64_t series_name(trk_match_key key)
{
    return (uint64_t)key.comm << 32 | key.process << 8 | key.series;
}

trk_spill_key trk_collective_name(const trk_operation *call)
{
    return (trk_spill_key){ series_name(call->key), call->ordinal };
}

static uint32_t count_members(trk_matcher *m, trk_match_key key)
{
    const trk_defs *defs = m->requests.defs;

    if (key.series == TRK_SERIES_OF_TEAMS)
        return trk_team_size(defs, key);

    uint64_t *known = trk_map_slot_for(&m->member_counts, series_name(key));
    if (known && !*known && trk_key_members(defs, key, &m->members))
        *known = m->members.count + 1;
    trk_spill_expect(m->requests.spill, known && *known);
    return known && *known ? (uint32_t)*known - 1 : 0;
}

static const trk_match *add_call(trk_matcher *m, const trk_operation *call)
{
    trk_spill_key name = trk_collective_name(call);

    if (!trk_key_has_member(m->requests.defs, call->key, call->location) &&
        count_members(m, call->key))
        return hand_out_alone(m, TRK_MATCH_OUTSIDER, call);

    uint32_t number = trk_spill_map_get(&m->collectives, name);
    if (!number)
        number = add_backlog(
            m, &m->collectives, name,
            (backlog){ .members = count_members(m, call->key), .ordinal = call->ordinal });

    backlog *b = trk_pool_at(&m->backlogs, number);
    append(m, b, call);
    if (b->count != b->members)
        return NULL;

    const trk_match *match = hand_out_collective(m, b);
    remove_backlog(m, &m->collectives, name);
    return match;
}

const trk_match *trk_matcher_add(trk_matcher *m, const trk_operation *o)
{
    if (!trk_takes_place(o))
        return hand_out_alone(m, TRK_MATCH_VOID, o);
    return o->key.series == TRK_SERIES_OF_MESSAGES ? add_end(m, o) : add_call(m, o);
}

const trk_match *trk_matcher_next(trk_matcher *m)
{
    for (const trk_operation *o; (o = trk_requests_next(&m->requests));) {
        const trk_match *match = trk_matcher_add(m, o);
        if (match)
            return match;
    }
    for (; m->finished && m->drained < m->backlogs.highest; m->drained++) {
        backlog *b = trk_pool_at(&m->backlogs, m->drained + 1);
        if (b->count)
            return first_of(m, b)->key.series == TRK_SERIES_OF_MESSAGES
                       ? hand_out_message(m, b, false)
                       : hand_out_collective(m, b);
    }
    return NULL;
}

void trk_matcher_finish(trk_matcher *m)
{
    if (!m->finished)
        trk_requests_abandon(&m->requests);
    m->finished = true;
}
