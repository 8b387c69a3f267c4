/* Which rank has which task, and how records get there. */
#include "lib/analysis/waits/sharing.h"
#include "lib/model/ranks.h"

void trk_receive_charges(trk_workspace *ws, uint32_t location)
{
    if (!trk_receive(ws, TRK_CHARGES, location, 1))
        return;
    pthread_mutex_lock(&ws->search->lock);
    for (const uint64_t *record; (record = trk_next_record(ws));) {
        trk_sent_charge charge;
        memcpy(&charge, record, sizeof charge);
        trk_add_charge(ws->w, location, charge);
    }
    pthread_mutex_unlock(&ws->search->lock);
}

static void renumber_charge(uint64_t *record, size_t words, const trk_u32_vec *numbers)
{
    trk_renumber_path(record, words, offsetof(trk_sent_charge, path), numbers);
}

static unsigned rank_of_bucket(void *self, size_t bucket)
{
    const trk_search *s = self;
    size_t task = bucket % s->buckets_per_topic;
    unsigned ranks = s->ctx->cluster->size;

    switch (bucket / s->buckets_per_topic) {
    case TRK_MESSAGE_ENDS:
    case TRK_EPOCH_ENDS: {
        uint32_t owner = trk_process_owner(s->w->defs, s->owners, (uint32_t)task);
        return owner == TRK_NONE ? 0 : owner;
    }
    case TRK_MEMBERS:
        return (unsigned)(task % ranks);
    case TRK_TIMED_WAITS:
        return (unsigned)(task * ranks / s->slabs);
    case TRK_PHASE_CALLS:
    case TRK_WHOLE_PATH:
        return 0;
    default:
        return s->owners[task];
    }
}

static void renumber(void *self, size_t bucket, uint64_t *record, size_t words, bool leaves)
{
    static trk_renumbering *const by_topic[TRK_TOPICS] = {
        [TRK_MESSAGE_ENDS] = trk_renumber_message_end,
        [TRK_EPOCH_ENDS] = trk_renumber_epoch_end,
        [TRK_MEMBERS] = trk_renumber_member,
        [TRK_PHASE_CALLS] = trk_renumber_phase_call,
        [TRK_NEEDS] = trk_renumber_need,
        [TRK_CHARGES] = renumber_charge,
        [TRK_POINTS] = trk_renumber_point,
        [TRK_PROFILES] = trk_renumber_profile,
        [TRK_TIMED_WAITS] = trk_renumber_timed_wait,
        [TRK_SEGMENTS] = trk_renumber_segment,
    };
    const trk_search *s = self;
    trk_renumbering *change = by_topic[bucket / s->buckets_per_topic];

    if (change)
        change(record, words, leaves ? &s->root_path : &s->own_path);
}

trk_status trk_exchange_records(trk_search *s, trk_error *err)
{
    trk_bucket_routes routes = { rank_of_bucket, s->own_path.count ? renumber : NULL, s };

    return s->ctx->cluster ? trk_buckets_exchange(&s->buckets, s->ctx, routes, err) : TRK_OK;
}
