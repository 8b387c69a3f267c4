#include "lib/analysis/check/checker.h"

enum { NAME_WORDS = 3, KEY_WORDS = NAME_WORDS + 2 };
enum { WORDS = sizeof(trk_check_record) / sizeof(uint64_t), COUNT_BITS = 40 };

void trk_check_begin_sending(trk_checker *c)
{
    trk_shuffle_init(&c->shuffle, c->ctx, WORDS, KEY_WORDS, NAME_WORDS);
}

static void send(trk_checker *c, trk_check_record *r)
{
    uint64_t words[WORDS];

    r->turn = (trk_check_turn){ c->reached.time,
                                (uint64_t)c->reached.location << COUNT_BITS | c->sent++ };
    memcpy(words, r, sizeof words);
    TRK_SPILL_TRY(&c->spill, trk_shuffle_add(&c->shuffle, words, 1, &c->spill.error));
}

void trk_check_send_operation(trk_checker *c, const trk_operation *o)
{
    trk_check_record r = { TRK_SENT_MESSAGE_END, 0, trk_channel_name(o->key), .operation = *o };

    if (o->key.series != TRK_SERIES_OF_MESSAGES) {
        r.sort = TRK_SENT_CALL;
        r.name = trk_collective_name(o);
    }
    send(c, &r);
}

void trk_check_send_thing(trk_checker *c, trk_spill_key name, trk_open_thing thing)
{
    trk_check_record r = { TRK_SENT_THING, 0, name, .operation = { .time = 0 } };

    r.thing = thing;
    send(c, &r);
}
