#include "lib/track/shares.h"

static void share(trk_sharing *s, trk_link *link, trk_series_key key, uint64_t ordinal)
{
    if (ordinal == TRK_NO_ORDINAL || link->share_count == TRK_COUNT(link->shares))
        return;

    uint32_t number = s->number_series(s, &key);
    if (number != TRK_NONE)
        link->shares[link->share_count++] = (trk_share){ number, ordinal };
}

/* An operation holds its link until the tracker has given it an ordinal. */
static void attach(trk_sharing *s, trk_post *post, trk_link *link)
{
    if (post && !post->user[0]) {
        post->user[0] = (uint64_t)(link - s->links.pool.items) + 1;
        link->holds++;
    }
}

static void detach(trk_sharing *s, const trk_post *post, trk_series_key key, uint64_t ordinal)
{
    if (post->user[0]) {
        trk_link *link = &s->links.pool.items[post->user[0] - 1];
        share(s, link, key, ordinal);
        trk_links_release(&s->links, link);
    }
}

static void take_messages(trk_sharing *s)
{
    for (const trk_end *end; (end = trk_messages_next(&s->messages));) {
        trk_channel c = end->channel;
        detach(s, &end->post,
               (trk_series_key){ TRK_LINK_REQUEST, { c.comm, c.sender, c.receiver, c.tag } },
               end->ordinal);
    }
}

static void take_collectives(trk_sharing *s)
{
    for (const trk_collective *call;
         (call = trk_collectives_next(&s->collectives, s->links.defs));) {
        trk_series series = call->series;
        detach(s, &call->post,
               (trk_series_key){ TRK_LINK_COLLECTIVE,
                                 { series.family, series.scope, series.process } },
               call->ordinal);
    }
}

/* What the trackers of messages and collectives do not cover. */
static void share_by_fields(trk_sharing *s, trk_link *link, const trk_event *ev,
                            const uint64_t *fields)
{
    trk_event_kind kind = trk_kind(ev);
    uint32_t family = trk_link_rules[kind].family;
    uint32_t process = s->links.defs->ranks->process_of[trk_location(ev)];

    if (kind == TRK_EV_THREAD_TEAM_BEGIN) {
        uint64_t *begun = trk_map_slot_for(&s->teams, fields[0] << 32 | trk_location(ev));
        s->links.failed |= !begun;
        if (begun)
            share(s, link, (trk_series_key){ family, { process, (uint32_t)fields[0] } },
                  (*begun)++);
    } else if (family == TRK_LINK_THREAD) {
        bool starts = kind == TRK_EV_THREAD_CREATE || kind == TRK_EV_THREAD_BEGIN;
        share(s, link,
              (trk_series_key){ family,
                                { process, (uint32_t)fields[TRK_THREAD_CONTINGENT], starts } },
              fields[TRK_THREAD_SEQUENCE]);
    } else if (kind == TRK_EV_IO_DUPLICATE_HANDLE) {
        share(s, link, (trk_series_key){ .family = family }, fields[1]);
    } else if (family == TRK_LINK_COMM_LIFE || family == TRK_LINK_WIN_LIFE ||
               family == TRK_LINK_HANDLE_LIFE) {
        share(s, link, (trk_series_key){ .family = family }, fields[0]);
    }
}

trk_link *trk_sharing_step(trk_sharing *s, const trk_batch *batch, const trk_event *ev)
{
    const trk_defs *defs = s->links.defs;
    trk_link *link = trk_links_step(&s->links, batch, ev);

    if (!link)
        return NULL;
    if (trk_messages_heed(trk_kind(ev))) {
        attach(s, (trk_post *)trk_messages_step(&s->messages, defs, batch, ev).end, link);
        take_messages(s);
    }
    if (trk_collectives_heed(trk_kind(ev))) {
        attach(s, (trk_post *)trk_collectives_step(&s->collectives, defs, batch, ev).call, link);
        take_collectives(s);
    }
    share_by_fields(s, link, ev, trk_fields(batch, ev));
    return link;
}

void trk_sharing_finish(trk_sharing *s)
{
    trk_messages_finish(&s->messages);
    take_messages(s);
    trk_collectives_finish(&s->collectives);
    take_collectives(s);
    trk_links_finish(&s->links);
}

void trk_sharing_free(trk_sharing *s)
{
    trk_links_free(&s->links);
    trk_messages_free(&s->messages);
    trk_collectives_free(&s->collectives);
    trk_map_free(&s->teams);
}
