/* The ends that wait on a channel are all of one side, and in the order of their ordinals. */
#include "lib/track/messages.h"

/* A link is a position in the pool plus 1, or 0. */
typedef struct trk_waiting_end {
    trk_end end;
    uint32_t next;
} waiting_end;

typedef struct trk_waiting_list {
    uint32_t first, last;
} waiting_list;

static const trk_end *take_first(trk_end_matcher *matcher, waiting_list *list)
{
    uint32_t link = list->first;
    waiting_end *first = &matcher->pool.items[link - 1];

    list->first = first->next;
    first->next = matcher->first_free;
    matcher->first_free = link;
    return &first->end;
}

static void append(trk_end_matcher *matcher, waiting_list *list, const trk_end *end)
{
    uint32_t link = matcher->first_free;

    if (link) {
        matcher->first_free = matcher->pool.items[link - 1].next;
    } else if (matcher->limit && matcher->pool.count >= matcher->limit) {
        matcher->skipped++;
        return;
    } else if (matcher->pool.count < UINT32_MAX && trk_vec_reserve(&matcher->pool, 1)) {
        link = (uint32_t)++matcher->pool.count;
    } else {
        matcher->failed = true;
        return;
    }
    matcher->pool.items[link - 1] = (waiting_end){ .end = *end };
    if (list->first)
        matcher->pool.items[list->last - 1].next = link;
    else
        list->first = link;
    list->last = link;
}

const trk_end *trk_end_matcher_add(trk_end_matcher *matcher, const trk_messages *messages,
                                   const trk_end *end)
{
    if (end->ordinal == TRK_NO_ORDINAL)
        return NULL;
    while (matcher->lists.count <= end->number)
        if (!trk_vec_push(&matcher->lists, (waiting_list){ 0 })) {
            matcher->failed = true;
            return NULL;
        }

    waiting_list *list = &matcher->lists.items[end->number];
    if (end->ordinal >= messages->channels.counts.items[end->number].of[!end->side])
        append(matcher, list, end);
    else if (list->first && matcher->pool.items[list->first - 1].end.ordinal == end->ordinal)
        return take_first(matcher, list);
    return NULL;
}

const trk_end *trk_end_matcher_drain(trk_end_matcher *matcher)
{
    for (; matcher->drained < matcher->lists.count; matcher->drained++)
        if (matcher->lists.items[matcher->drained].first)
            return take_first(matcher, &matcher->lists.items[matcher->drained]);
    return NULL;
}

void trk_end_matcher_free(trk_end_matcher *matcher)
{
    trk_vec_free(&matcher->pool);
    trk_vec_free(&matcher->lists);
}
