#include "lib/track/requests.h"

#include <string.h>

/* A ring, in which the operation with serial number n is at n % capacity. */
typedef struct trk_post_queue {
    char *ring;
    size_t capacity; /* a power of two */
    uint64_t head, tail;
    trk_map open; /* by request id: the serial number, which is before `head` if overdue */
    size_t most_open;
    uint32_t process;
} queue;

static trk_post *post_at(const queue *q, const trk_post_type *type, uint64_t serial)
{
    return (void *)(q->ring + (serial & (q->capacity - 1)) * type->size);
}

static bool grow(queue *q, const trk_post_type *type)
{
    queue larger = *q;

    larger.capacity = q->capacity ? q->capacity * 2 : 1;
    larger.ring = calloc(larger.capacity, type->size);
    if (!larger.ring)
        return false;
    for (uint64_t serial = q->head; q->ring && serial < q->tail; serial++)
        memcpy(post_at(&larger, type, serial), post_at(q, type, serial), type->size);
    free(q->ring);
    *q = larger;
    return true;
}

/* Makes the queue of a process the current one. NULL if it has none. */
static queue *find_queue(trk_posts *requests, uint32_t process)
{
    if (!requests->queues.count)
        return NULL;
    if (requests->queues.items[requests->current].process != process) {
        const uint64_t *found = trk_map_find(&requests->queue_of, process);
        if (!found)
            return NULL;
        requests->current = (size_t)*found;
    }
    return &requests->queues.items[requests->current];
}

static queue *add_queue(trk_posts *requests, uint32_t process)
{
    if (!trk_vec_push(&requests->queues, (queue){ .process = process }))
        return NULL;
    requests->current = requests->queues.count - 1;
    if (!trk_map_put(&requests->queue_of, process, requests->current))
        return NULL;
    return &requests->queues.items[requests->current];
}

void *trk_posts_add(trk_posts *requests, const trk_post_type *type, uint32_t process,
                    const trk_post *post)
{
    queue *q = find_queue(requests, process);

    if (!q)
        q = add_queue(requests, process);
    if (!q || (q->tail - q->head == q->capacity && !grow(q, type)))
        return NULL;
    if (post->state == TRK_POST_OPEN && !trk_map_put(&q->open, post->request, q->tail))
        return NULL;
    q->most_open = TRK_MAX(q->most_open, q->open.count);

    trk_post *added = memset(post_at(q, type, q->tail++), 0, type->size);
    *added = *post;
    return added;
}

bool trk_posts_settle(trk_posts *requests, const trk_post_type *type, uint32_t process,
                      uint64_t request, trk_post_state state, trk_post **post)
{
    queue *q = find_queue(requests, process);
    const uint64_t *serial = q ? trk_map_find(&q->open, request) : NULL;

    if (!serial)
        return false;
    *post = *serial >= q->head ? post_at(q, type, *serial) : NULL;
    if (*post)
        (*post)->state = (uint8_t)state;
    if (state != TRK_POST_OPEN)
        trk_map_remove(&q->open, request);
    return true;
}

/* A process that has many requests open at once may complete them in any order. */
static bool is_impatient(const queue *q, const trk_post_type *type)
{
    return q->tail - q->head >
           TRK_REQUEST_PATIENCE + (type->known_when_posted ? 0 : 2 * q->most_open);
}

static trk_post *take_first(queue *q, const trk_post_type *type, bool finished)
{
    while (q->head < q->tail) {
        trk_post *first = post_at(q, type, q->head);
        if (first->state == TRK_POST_OPEN && finished)
            first->state = TRK_POST_ABANDONED;
        if (first->state == TRK_POST_OPEN && !is_impatient(q, type))
            return NULL;
        if (first->state == TRK_POST_OPEN && type->known_when_posted)
            first->state = TRK_POST_OVERDUE;
        q->head++;
        if (first->state != TRK_POST_OPEN)
            return first;
        *trk_map_find(&q->open, first->request) = q->tail;
        memmove(post_at(q, type, q->tail++), first, type->size);
    }
    return NULL;
}

void *trk_posts_take(trk_posts *requests, const trk_post_type *type)
{
    for (size_t tried = 0; tried < requests->queues.count; tried++) {
        trk_post *post =
            take_first(&requests->queues.items[requests->current], type, requests->finished);
        if (post || !requests->finished)
            return post;
        requests->current = (requests->current + 1) % requests->queues.count;
    }
    return NULL;
}

void trk_posts_free(trk_posts *requests)
{
    for (size_t i = 0; i < requests->queues.count; i++) {
        free(requests->queues.items[i].ring);
        trk_map_free(&requests->queues.items[i].open);
    }
    trk_vec_free(&requests->queues);
    trk_map_free(&requests->queue_of);
    *requests = (trk_posts){ 0 };
}
