/* The results of all ranks that are not by location. */
#include "lib/analysis/waits/sharing.h"

typedef struct {
    trk_search *search;
    bool adds; /* the instances too */
} findings;

static void combine_found(trk_waits *w, uint32_t path, bool adds, trk_reduce_buffer *buffer)
{
    const trk_found *own = w->paths.items[path].found;
    uint64_t count = 0;

    for (const trk_found *found = own; found; found = found->next)
        count++;
    for (count = trk_transfer_word(buffer, count); count; count--) {
        trk_found other = { 0 }, *found;
        if (buffer->use == TRK_PACKING && own) {
            other = *own;
            own = own->next;
        }
        if (trk_transfer(buffer, &other, sizeof other) &&
            (found = trk_waits_found_for(w, other.property, path)) && adds) {
            found->instances += other.instances;
            if (trk_is_worse(&other.worst, &found->worst))
                found->worst = other.worst;
        }
    }
}

static void combine_effects(const trk_search *s, uint32_t path, trk_reduce_buffer *buffer)
{
    const trk_consequence *own = s->w->paths.items[path].effects;
    uint64_t count = 0;

    for (const trk_consequence *c = own; c; c = c->next)
        count++;
    for (count = trk_transfer_word(buffer, count); count; count--) {
        uint64_t words[4] = { 0 };
        if (buffer->use == TRK_PACKING && own) {
            words[0] = own->wait->property;
            words[1] = trk_path_number(&s->root_path, own->wait->path);
            words[2] = own->ticks;
            words[3] = own->fraction;
            own = own->next;
        }
        if (trk_transfer(buffer, words, sizeof words))
            trk_add_consequence(s->w, path,
                                trk_waits_found(s->w, (uint32_t)words[0],
                                                trk_path_number(&s->own_path, (uint32_t)words[1])),
                                (trk_u128)words[2] << 64 | words[3]);
    }
}

static void combine_costliest(trk_call_path *path, trk_reduce_buffer *buffer)
{
    trk_worst other = path->costliest;

    if (trk_transfer(buffer, &other, sizeof other) && trk_is_worse(&other, &path->costliest))
        path->costliest = other;
}

static void combine(void *self, trk_reduce_buffer *buffer)
{
    const findings *f = self;
    trk_search *s = f->search;
    trk_waits *w = s->w;

    for (uint32_t i = 0; i < w->paths.count; i++) {
        uint32_t path = trk_path_number(&s->own_path, i);
        combine_found(w, path, f->adds, buffer);
        if (f->adds) {
            combine_effects(s, path, buffer);
            combine_costliest(&w->paths.items[path], buffer);
            trk_combine_number(buffer, TRK_SUM, &w->paths.items[path].on_streams);
        }
    }
    for (size_t warning = 0; f->adds && warning < TRK_CUT_IN_TIME; warning++)
        trk_combine_number(buffer, TRK_SUM, &w->warnings[warning]);
    if (!f->adds)
        trk_combine_number(buffer, TRK_SUM, &s->timed_waits);
    buffer->failed |= w->failed;
}

trk_status trk_share_found(trk_search *s, trk_error *err)
{
    return trk_allreduce(s->ctx, combine, &(findings){ s, false }, err);
}

trk_status trk_add_up_ranks(trk_search *s, trk_error *err)
{
    return trk_reduce(s->ctx, combine, &(findings){ s, true }, err);
}
