#include "lib/repair/poll.h"

/* Links of one location with consecutive ordinals and evenly spaced serial numbers. */
typedef struct trk_trail {
    uint32_t location, series;
    uint64_t ordinal, serial; /* of the first */
    uint64_t count, stride;
} trail;

uint32_t trk_poll_series(trk_poll *poll, const trk_series_key *key)
{
    uint32_t number = trk_vec_reserve(&poll->ballots, 1)
                          ? trk_intern_add(&poll->series, key, sizeof *key)
                          : TRK_NONE;

    if (number == poll->ballots.count)
        poll->ballots.items[poll->ballots.count++] = (trk_ballot){ 0 };
    poll->failed |= number == TRK_NONE;
    return number;
}

const trk_ordinals *trk_poll_cuts(const trk_poll *poll, const trk_series_key *key)
{
    uint32_t number = trk_intern_find(&poll->series, key, sizeof *key);

    return number == TRK_NONE ? NULL : &poll->ballots.items[number].cut;
}

void trk_poll_vote(trk_poll *poll, trk_share share, bool cut)
{
    trk_ballot *ballot = &poll->ballots.items[share.series];

    poll->failed |= !trk_ordinals_add(cut ? &ballot->cut : &ballot->kept, share.ordinal);
}

static bool extend(trail *t, const trk_link *link)
{
    if (t->location != link->location || t->ordinal + t->count != link->shares[0].ordinal)
        return false;
    if (t->count == 1)
        t->stride = link->serial - t->serial;
    if (t->serial + t->count * t->stride != link->serial)
        return false;
    t->count++;
    return true;
}

void trk_poll_trace(trk_poll *poll, const trk_link *link, _Atomic int64_t *room)
{
    trk_share share = link->shares[0];
    size_t *last = &poll->ballots.items[share.series].last_trail;
    trail start = { link->location, share.series, share.ordinal, link->serial, 1, 0 };

    if (*last && extend(&poll->trails.items[*last - 1], link))
        return;
    if (*room > 0 && trk_vec_push(&poll->trails, start)) {
        *room -= (int64_t)sizeof start;
        *last = poll->trails.count;
    } else {
        trk_poll_vote(poll, share, false);
    }
}

static uint32_t same_series(trk_poll *to, const trk_poll *from, size_t number)
{
    return trk_poll_series(to, (const void *)from->series.keys.items[number].bytes);
}

void trk_poll_add(trk_poll *to, const trk_poll *from, bool cuts_only)
{
    to->failed |= from->failed;
    for (size_t i = 0; i < from->ballots.count && !to->failed; i++) {
        const trk_ballot *votes = &from->ballots.items[i];
        if (cuts_only && votes->cut.count == 0)
            continue;
        uint32_t number = same_series(to, from, i);
        to->failed |=
            number == TRK_NONE ||
            !trk_ordinals_unite(&to->ballots.items[number].cut, &votes->cut) ||
            (!cuts_only && !trk_ordinals_unite(&to->ballots.items[number].kept, &votes->kept));
    }
    for (size_t i = 0; i < from->trails.count && !cuts_only && !to->failed; i++) {
        trail t = from->trails.items[i];
        t.series = same_series(to, from, t.series);
        to->failed |= !trk_vec_push(&to->trails, t);
    }
}

static void combine_ordinals(trk_reduce_buffer *buffer, trk_ordinals *set)
{
    trk_ordinals other = { .count = set->count };

    other.items = (void *)trk_transfer_items(buffer, set->items, &other.count, sizeof *set->items);
    if (buffer->use != TRK_PACKING)
        buffer->failed |= !trk_ordinals_unite(set, &other);
}

void trk_poll_combine(trk_poll *poll, trk_reduce_buffer *buffer)
{
    for (uint64_t i = 0, count = trk_transfer_word(buffer, poll->ballots.count); i < count; i++) {
        const void *own = buffer->use == TRK_PACKING ? poll->series.keys.items[i].bytes : NULL;
        const trk_series_key *key = trk_transfer_bytes(buffer, own, sizeof *key);
        uint32_t number = key ? trk_poll_series(poll, key) : TRK_NONE;
        if (number == TRK_NONE)
            break;
        combine_ordinals(buffer, &poll->ballots.items[number].cut);
        combine_ordinals(buffer, &poll->ballots.items[number].kept);
    }
    buffer->failed |= poll->failed;
}

static int compare_trails(const void *first, const void *second)
{
    const trail *a = first, *b = second;

    if (a->location != b->location)
        return a->location < b->location ? -1 : 1;
    if (a->series != b->series)
        return a->series < b->series ? -1 : 1;
    return trk_compare_u64(&a->ordinal, &b->ordinal);
}

/* The serial numbers of one series rise, so they are gathered apart, where adding is quick. */
static void follow_trails(trk_poll *poll, trk_ordinals *condemned)
{
    trk_ordinals serials = { 0 };
    size_t count = poll->trails.count;

    if (count)
        qsort(poll->trails.items, count, sizeof(trail), compare_trails);
    for (size_t i = 0; i < count; i++) {
        const trail *t = &poll->trails.items[i];
        const trk_ordinals *cut = &poll->ballots.items[t->series].cut;
        for (uint64_t k = 0; cut->count && k < t->count; k++)
            if (trk_ordinals_has(cut, t->ordinal + k))
                poll->failed |= !trk_ordinals_add(&serials, t->serial + k * t->stride);
        if (i + 1 == count || t[1].location != t->location || t[1].series != t->series) {
            poll->failed |= !trk_ordinals_unite(&condemned[t->location], &serials);
            serials.count = 0;
        }
    }
    trk_vec_free(&serials);
}

bool trk_poll_settle(trk_poll *poll, trk_ordinals *condemned)
{
    follow_trails(poll, condemned);
    for (size_t i = 0; i < poll->ballots.count; i++)
        if (trk_ordinals_overlap(&poll->ballots.items[i].cut, &poll->ballots.items[i].kept))
            return false;
    return true;
}

void trk_poll_free(trk_poll *poll)
{
    for (size_t i = 0; i < poll->ballots.count; i++) {
        trk_vec_free(&poll->ballots.items[i].cut);
        trk_vec_free(&poll->ballots.items[i].kept);
    }
    trk_vec_free(&poll->ballots);
    trk_vec_free(&poll->trails);
    trk_intern_free(&poll->series);
}
