/* In a cluster, puts whatever may have a partner on another rank into the shuffle. */
#include "lib/analysis/check/checker.h"

enum { NAME_WORDS = 3, KEY_WORDS = NAME_WORDS + 2 };
enum { WORDS = sizeof(trk_check_record) / sizeof(uint64_t), COUNT_BITS = 40 };

void trk_check_begin_sending(trk_checker *c)
{
    trk_shuffle_init(&c->shuffle, c->ctx, WORDS, KEY_WORDS, NAME_WORDS);
    c->local = (trk_local_messages){ trk_matcher_new(c->defs, &c->spill),
                                     .position_of = TRK_SPILL_MAP(&c->spill),
                                     .places = TRK_SPILL_ARRAY(&c->spill, trk_local_place) };
}

void trk_check_end_sending(trk_checker *c)
{
    trk_shuffle_free(&c->shuffle);
    trk_matcher_free(&c->local.matcher);
    trk_vec_free(&c->local.first_uses);
    trk_spill_map_free(&c->local.position_of);
    trk_spill_array_free(&c->local.places);
}

static trk_check_turn next_turn(trk_checker *c)
{
    return (trk_check_turn){ c->reached.time,
                             (uint64_t)c->reached.location << COUNT_BITS | c->sent++ };
}

static void send(trk_checker *c, trk_check_record *r)
{
    uint64_t words[WORDS];

    r->turn = next_turn(c);
    memcpy(words, r, sizeof words);
    TRK_SPILL_TRY(&c->spill, trk_shuffle_add(&c->shuffle, words, 1, &c->spill.error));
}

static bool is_own(const trk_checker *c, uint32_t process)
{
    return trk_process_owner(c->defs, c->owners, process) == c->ctx->cluster->rank;
}

static const trk_match *match_local(trk_checker *c, const trk_operation *end)
{
    trk_local_messages *n = &c->local;
    const trk_match *match = trk_matcher_add(&n->matcher, end);

    if (n->first_uses.count < TRK_MIN(n->matcher.channels.count, TRK_NUMBERED_CHANNELS) &&
        trk_spill_expect(&c->spill, trk_vec_push(&n->first_uses, next_turn(c))))
        trk_spill_map_set(&n->position_of, trk_channel_name(end->key),
                          (uint32_t)n->first_uses.count);
    return match;
}

const trk_match *trk_check_send_operation(trk_checker *c, const trk_operation *o)
{
    if (o->key.series == TRK_SERIES_OF_MESSAGES && is_own(c, o->key.sender) &&
        is_own(c, o->key.receiver))
        return match_local(c, o);

    trk_check_record r = { TRK_SENT_MESSAGE_END, 0, trk_channel_name(o->key), .operation = *o };

    if (o->key.series != TRK_SERIES_OF_MESSAGES) {
        r.sort = TRK_SENT_CALL;
        r.name = trk_collective_name(o);
    }
    send(c, &r);
    return NULL;
}

void trk_check_send_action(trk_checker *c, trk_spill_key name, trk_open_group group)
{
    trk_check_record r = { TRK_SENT_ACTION, 0, name, .operation = { .time = 0 } };

    r.group = group;
    send(c, &r);
}
