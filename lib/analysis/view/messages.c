/* Messages and launches are matched once, and kept in nodes in about the order of time.
 *
 * They are kept at several sample levels. Level 0 has them all, and each further level has the
 * quarter of the one before whose hashes are lowest. A tree over the nodes of level 0 has their
 * sums by pair of locations.
 *
 * In a cluster, a message stays with the rank of its sender. If another rank has its receiver, both
 * ends go there through the shuffle. */
#include "lib/analysis/view/parts.h"
#include "lib/match/launches.h"
#include "lib/match/matcher.h"
#include "lib/model/ranks.h"
#include "lib/order/merge.h"
#include "lib/order/shuffle.h"

enum { NODE_MESSAGES = 1024, NODE_CHILDREN = 16, SAMPLE_BITS = 2, LINK_BITS = 2 };

/* A node with more pairs has no content, and stands for its children. */
enum { MOST_PAIRS = 1 << 17 };

enum { MERGED_EVENTS = 4096 };

typedef struct {
    uint64_t pair; /* sender << 32 | receiver */
    trk_view_traffic traffic;
} pair_sum;

/* A node that is not full yet. */
typedef struct {
    trk_message_node node;
    uint32_t members; /* messages or children */
    trk_buf bytes;

    uint64_t last_sent;

    TRK_VEC(pair_sum) sums;
    trk_map sum_of; /* by pair: its position + 1 */
    bool too_many;
} open_node;

/* The end of a message in the shuffle. Its time keeps the order in which it was posted. */
typedef struct {
    uint64_t rank, time;
    trk_operation end;
} sent_end;

enum { SENT_WORDS = sizeof(sent_end) / sizeof(uint64_t), SENT_KEY_WORDS = 2 };

typedef struct trk_matching {
    trk_view *view;
    uint32_t *owners;
    trk_shuffle shuffle;
    uint64_t reached; /* the latest time of an end that was sent */
    trk_spill spill;
    trk_matcher matcher;
    trk_arena arena;
    trk_gpu_tables gpus;
    trk_launches launches;
    trk_batch ends, merged;
    open_node samples[TRK_VIEW_SAMPLE_LEVELS], sums[TRK_VIEW_HEIGHTS];
} matching;

static void widen(open_node *open, uint64_t earliest, uint64_t latest)
{
    open->node.earliest = open->members ? TRK_MIN(open->node.earliest, earliest) : earliest;
    open->node.latest = open->members ? TRK_MAX(open->node.latest, latest) : latest;
    open->members++;
}

static trk_status store_node(trk_view *view, open_node *open, trk_message_nodes *nodes,
                             trk_error *err)
{
    open->members = 0;
    open->last_sent = 0;
    TRK_TRY(trk_view_store(view, &open->bytes, &open->node.content, err));
    return trk_vec_push(nodes, open->node) ? TRK_OK : trk_fail_memory(err);
}

static void add_sum(open_node *open, pair_sum sum)
{
    uint64_t *place = open->too_many ? NULL : trk_map_slot_for(&open->sum_of, sum.pair);

    if (place && *place) {
        open->sums.items[*place - 1].traffic.messages += sum.traffic.messages;
        open->sums.items[*place - 1].traffic.bytes += sum.traffic.bytes;
    } else if (place && open->sums.count < MOST_PAIRS && trk_vec_push(&open->sums, sum)) {
        *place = open->sums.count;
    } else {
        open->too_many = true;
    }
}

static trk_status close_sums(matching *m, size_t height, trk_error *err)
{
    open_node *open = &m->sums[height], *above = height + 1 < TRK_VIEW_HEIGHTS ? open + 1 : NULL;

    for (size_t i = 0; i < open->sums.count && !open->too_many; i++) {
        const pair_sum *sum = &open->sums.items[i];
        trk_add_num(&open->bytes, sum->pair >> 32);
        trk_add_num(&open->bytes, (uint32_t)sum->pair);
        trk_add_num(&open->bytes, sum->traffic.messages);
        trk_add_num(&open->bytes, sum->traffic.bytes);
        if (above)
            add_sum(above, *sum);
    }
    if (above) {
        above->too_many |= open->too_many;
        widen(above, open->node.earliest, open->node.latest);
    }
    open->too_many = false;
    trk_vec_free(&open->sums);
    trk_map_free(&open->sum_of);
    TRK_TRY(store_node(m->view, open, &m->view->sums[height], err));
    return above && above->members == NODE_CHILDREN ? close_sums(m, height + 1, err) : TRK_OK;
}

static void put_message(open_node *open, const trk_view_message *message)
{
    trk_add_num(&open->bytes, trk_zigzag(message->sent - open->last_sent));
    trk_add_num(&open->bytes, trk_zigzag(message->received - message->sent));
    trk_add_num(&open->bytes, message->sent - message->first);
    trk_add_num(&open->bytes, message->last - message->received);
    trk_add_num(&open->bytes, message->bytes);
    trk_add_num(&open->bytes, message->sender);
    trk_add_num(&open->bytes, message->receiver);
    trk_add_num(&open->bytes, message->comm);
    trk_add_num(&open->bytes, (uint64_t)message->tag << LINK_BITS | message->link);
    open->last_sent = message->sent;
}

/* *message is the one before in its node, or zeroed. */
static void get_message(trk_cursor *c, trk_view_message *message)
{
    message->sent += trk_unzigzag(trk_get_num(c));
    message->received = message->sent + trk_unzigzag(trk_get_num(c));
    message->first = message->sent - trk_get_num(c);
    message->last = message->received + trk_get_num(c);
    message->bytes = trk_get_num(c);
    message->sender = (uint32_t)trk_get_num(c);
    message->receiver = (uint32_t)trk_get_num(c);
    message->comm = (uint32_t)trk_get_num(c);

    uint64_t word = trk_get_num(c);
    message->tag = (uint32_t)(word >> LINK_BITS);
    message->link = (trk_view_link)(word & ((1 << LINK_BITS) - 1));
}

static trk_status keep(matching *m, trk_view_message message, trk_error *err)
{
    uint64_t earliest = message.first, latest = message.last, hash = trk_view_hash(&message);

    m->view->facts.messages += message.link == TRK_VIEW_MESSAGE;
    m->view->facts.launches += message.link == TRK_VIEW_LAUNCH;
    for (unsigned level = 0;
         level < TRK_VIEW_SAMPLE_LEVELS && hash <= UINT64_MAX >> level * SAMPLE_BITS; level++) {
        open_node *open = &m->samples[level];
        m->view->sample_levels = TRK_MAX(m->view->sample_levels, level + 1);
        put_message(open, &message);
        widen(open, earliest, latest);
        if (open->members == NODE_MESSAGES)
            TRK_TRY(store_node(m->view, open, &m->view->samples[level], err));
    }
    if (message.link != TRK_VIEW_LAUNCH)
        add_sum(m->sums, (pair_sum){ (uint64_t)message.sender << 32 | message.receiver,
                                     { 1, message.bytes } });
    widen(m->sums, earliest, latest);
    return m->sums->members == NODE_MESSAGES * NODE_CHILDREN ? close_sums(m, 0, err) : TRK_OK;
}

static trk_view_message link_between(const trk_view *view, uint64_t sent, uint64_t received)
{
    trk_view_message m = { .sent = trk_view_time(view, sent),
                           .received = trk_view_time(view, received) };

    m.first = TRK_MIN(m.sent, m.received);
    m.last = TRK_MAX(m.sent, m.received);
    return m;
}

/* A send without a receive counts in the matrix, as it does for tinfo. Its receiver is a process,
 * which is numbered after the locations. */
static trk_status keep_message(matching *m, const trk_operation *send, const trk_operation *receive,
                               trk_error *err)
{
    uint32_t locations = trk_defs_count(m->view->facts.defs, TRK_LOCATIONS);
    const trk_operation *end = receive ? receive : send;
    trk_view_message message = link_between(m->view, send->time, end->time);

    message.first = TRK_MIN(message.first, trk_view_time(m->view, end->post_time));
    message.last = TRK_MAX(message.last, trk_view_time(m->view, send->user[TRK_COMPLETION]));
    message.bytes = send->bytes == UINT64_MAX ? 0 : send->bytes;
    message.sender = send->location;
    message.receiver = receive ? receive->location : locations + send->key.receiver;
    message.comm = send->key.comm;
    message.tag = send->key.tag;
    message.link = receive ? TRK_VIEW_MESSAGE : TRK_VIEW_LONE_SEND;
    return send->key.receiver == TRK_NONE ? TRK_OK : keep(m, message, err);
}

static trk_status keep_match(matching *m, const trk_match *match, trk_error *err)
{
    if (!match || match->kind != TRK_MATCH_MESSAGE || !match->ends[TRK_SEND])
        return TRK_OK;
    return keep_message(m, match->ends[TRK_SEND], match->ends[TRK_RECEIVE], err);
}

static trk_status take_end(matching *m, const trk_operation *end, trk_error *err)
{
    const trk_defs *defs = m->view->facts.defs;
    bool may_cross = m->owners && end->key.series == TRK_SERIES_OF_MESSAGES && trk_takes_place(end);
    uint32_t from = may_cross ? trk_process_owner(defs, m->owners, end->key.sender) : TRK_NONE;
    uint32_t to = may_cross ? trk_process_owner(defs, m->owners, end->key.receiver) : TRK_NONE;
    uint64_t words[SENT_WORDS];

    if (from == to || from == TRK_NONE || to == TRK_NONE)
        return keep_match(m, trk_matcher_add(&m->matcher, end), err);
    m->reached = TRK_MAX(m->reached, end->time);
    memcpy(words, &(sent_end){ from, m->reached, *end }, sizeof words);
    return trk_shuffle_add(&m->shuffle, words, 1, err);
}

static trk_status take_settled(matching *m, trk_error *err)
{
    for (const trk_operation *end; (end = trk_requests_next(&m->matcher.requests));)
        TRK_TRY(take_end(m, end, err));
    return trk_spill_check(&m->spill, err);
}

static bool concerns_gpu(const matching *m, const trk_batch *batch, const trk_event *ev)
{
    return m->gpus.has_streams && trk_concerns_gpu(&m->gpus, batch, ev);
}

static trk_status take_event(matching *m, const trk_event *ev, trk_error *err)
{
    if (trk_is_request(trk_kind(ev))) {
        trk_requests_take(&m->matcher.requests, &m->merged, ev, ev->time);
        return take_settled(m, err);
    }

    trk_gpu_step step;
    trk_launches_take(&m->launches, &m->merged, ev, 0, &step);
    trk_view_message launch = link_between(m->view, step.launch.time, step.work.time);
    launch.sender = step.launch.location;
    launch.receiver = step.work.location;
    launch.link = TRK_VIEW_LAUNCH;
    return step.paired ? keep(m, launch, err) : TRK_OK;
}

/* A band is whole processes, so order within a block is all that the matcher needs. */
static trk_status match_block(matching *m, const trk_batch *block, trk_error *err)
{
    trk_stream *stream;
    trk_status st = TRK_OK;

    trk_batch_clear(&m->ends);
    for (size_t i = 0; i < block->count; i++)
        if ((trk_is_wide(&block->events[i]) && trk_is_request(trk_kind(&block->events[i]))) ||
            concerns_gpu(m, block, &block->events[i]))
            trk_batch_copy(&m->ends, block, &block->events[i]);
    if (m->ends.failed)
        return trk_fail_memory(err);
    if (m->ends.count == 0)
        return TRK_OK;
    TRK_TRY(trk_merge_batch(&m->ends, &stream, err));
    while (st == TRK_OK && (st = trk_stream_next(stream, &m->merged, err)) == TRK_OK)
        for (size_t i = 0; i < m->merged.count && st == TRK_OK; i++)
            st = take_event(m, &m->merged.events[i], err);
    trk_stream_close(stream);
    return st == TRK_ERROR ? st : TRK_OK;
}

trk_status trk_matching_begin(trk_view *view, trk_matching **out, trk_error *err)
{
    matching *m = *out = malloc(sizeof *m);

    if (!m)
        return trk_fail_memory(err);
    *m = (matching){ view, .spill.room = view->ctx->memory / 8, .merged.limit = MERGED_EVENTS };
    m->matcher = trk_matcher_new(view->facts.defs, &m->spill);
    trk_shuffle_init(&m->shuffle, view->ctx, SENT_WORDS, SENT_KEY_WORDS, 1);
    m->shuffle.addressed = true;
    if (!trk_gpu_tables_init(&m->gpus, view->facts.defs, &m->arena))
        return trk_fail_memory(err);
    m->launches = trk_launches_new(&m->gpus, &m->spill);
    return trk_pipeline_owners(view->pipeline, &m->owners, err);
}

trk_status trk_matching_read(trk_matching *m, trk_view_worker *w, trk_error *err)
{
    const trk_index *index = m->view->input->index;

    for (size_t i = 0; i < index->blocks.count; i++) {
        if (!m->view->bands[index->blocks.items[i].stream].own)
            continue;
        TRK_TRY(trk_view_read(w, &index->blocks.items[i], err));
        TRK_TRY(match_block(m, &w->batch, err));
    }
    trk_requests_abandon(&m->matcher.requests);
    return take_settled(m, err);
}

static trk_status match_sent_ends(matching *m, trk_error *err)
{
    const uint64_t *words;
    sent_end sent;
    trk_status st;

    TRK_TRY(trk_shuffle_exchange(&m->shuffle, err));
    while ((st = trk_sorted_next(m->shuffle.sorted, &words, err)) == TRK_OK) {
        memcpy(&sent, words, sizeof sent);
        TRK_TRY(keep_match(m, trk_matcher_add(&m->matcher, &sent.end), err));
    }
    return st;
}

trk_status trk_matching_finish(trk_matching *m, trk_error *err)
{
    TRK_TRY(match_sent_ends(m, err));
    trk_matcher_finish(&m->matcher);
    for (const trk_match *match; (match = trk_matcher_next(&m->matcher));)
        TRK_TRY(keep_match(m, match, err));
    TRK_TRY(trk_spill_check(&m->spill, err));
    for (size_t level = 0; level < TRK_VIEW_SAMPLE_LEVELS; level++)
        if (m->samples[level].members)
            TRK_TRY(store_node(m->view, &m->samples[level], &m->view->samples[level], err));
    for (size_t height = 0; height < TRK_VIEW_HEIGHTS; height++)
        if (m->sums[height].members)
            TRK_TRY(close_sums(m, height, err));
    return TRK_OK;
}

void trk_matching_free(trk_matching *m)
{
    if (!m)
        return;
    for (size_t level = 0; level < TRK_VIEW_SAMPLE_LEVELS; level++)
        trk_buf_free(&m->samples[level].bytes);
    for (size_t height = 0; height < TRK_VIEW_HEIGHTS; height++) {
        trk_buf_free(&m->sums[height].bytes);
        trk_vec_free(&m->sums[height].sums);
        trk_map_free(&m->sums[height].sum_of);
    }

    trk_matcher_free(&m->matcher);
    trk_launches_free(&m->launches);
    trk_arena_free(&m->arena);
    trk_batch_free(&m->ends);
    trk_batch_free(&m->merged);
    trk_shuffle_free(&m->shuffle);
    free(m->owners);
    free(m);
}

static bool overlaps(uint64_t earliest, uint64_t latest, uint64_t from, uint64_t to)
{
    return earliest < to && latest >= from;
}

/* Messages with the same ends, times and tag have the same hash. */
static int compare_hashes(const void *left, const void *right)
{
    const trk_view_message *a = left, *b = right;
    uint64_t own = trk_view_hash(a), other = trk_view_hash(b);

    TRK_ORDER_BY(own, other);
    TRK_ORDER_BY(a->link, b->link);
    TRK_ORDER_BY(a->comm, b->comm);
    return trk_compare_u64(&a->bytes, &b->bytes);
}

typedef struct {
    trk_view_messages *messages;
    size_t most;
} sample;

static void keep_lowest_hashes(const sample *s)
{
    trk_vec_sort(s->messages, compare_hashes);
    s->messages->count = TRK_MIN(s->messages->count, s->most);
}

static void combine_sample(void *self, trk_reduce_buffer *buffer)
{
    trk_combine_items(TRK_ANY_VEC(((sample *)self)->messages), buffer);
    if (buffer->use == TRK_ADDING)
        keep_lowest_hashes(self);
}

/* A launch needs an end in the window. A deep queue has many that only pass through it, and their
 * arrows would tell nothing. */
static bool has_arrow(const trk_view_message *m, uint64_t from, uint64_t to)
{
    if (m->link == TRK_VIEW_LAUNCH)
        return overlaps(m->sent, m->sent, from, to) || overlaps(m->received, m->received, from, to);
    return m->link == TRK_VIEW_MESSAGE &&
           overlaps(TRK_MIN(m->sent, m->received), TRK_MAX(m->sent, m->received), from, to);
}

static bool collect(trk_cursor *c, uint64_t from, uint64_t to, const bool *shown,
                    const bool *listed, trk_view_messages *messages)
{
    for (trk_view_message m = { 0 }; trk_cursor_left(c);) {
        get_message(c, &m);
        if (has_arrow(&m, from, to) && listed[m.sender] && listed[m.receiver] &&
            (shown[m.sender] || shown[m.receiver]) && !trk_vec_push(messages, m))
            return false;
    }
    return true;
}

/* Takes the smallest sample that has more than `most` of them. */
trk_status trk_view_arrows(trk_view *view, uint64_t from, uint64_t to, const bool *shown,
                           const bool *listed, size_t most, trk_view_messages *messages,
                           uint64_t *total, trk_error *err)
{
    sample kept = { messages, most };
    uint64_t found = 0;
    trk_cursor c;

    *total = messages->count = 0;
    for (uint64_t level = view->sample_levels; from < to && level-- > 0 && found <= most;) {
        const trk_message_nodes *nodes = &view->samples[level];
        messages->count = 0;
        for (size_t i = 0; i < nodes->count; i++) {
            if (!overlaps(nodes->items[i].earliest, nodes->items[i].latest, from, to))
                continue;
            TRK_TRY(trk_view_load(view, &view->content, nodes->items[i].content, &c, err));
            if (!collect(&c, from, to, shown, listed, messages))
                return trk_fail_memory(err);
        }
        found = messages->count;
        TRK_TRY(trk_allreduce_number(view->ctx, TRK_SUM, &found, err));
        *total = TRK_MIN(found << level * SAMPLE_BITS, view->facts.messages + view->facts.launches);
    }
    keep_lowest_hashes(&kept);
    return trk_allreduce(view->ctx, combine_sample, &kept, err);
}

typedef struct {
    uint64_t from, to;
    const uint32_t *group_of;
    uint32_t groups;
    trk_view_traffic *matrix;
} summing;

static void add_traffic(const summing *q, uint64_t sender, uint64_t receiver,
                        trk_view_traffic traffic)
{
    uint32_t row = q->group_of[sender], column = q->group_of[receiver];

    if (row == TRK_NONE || column == TRK_NONE)
        return;
    q->matrix[(size_t)row * q->groups + column].messages += traffic.messages;
    q->matrix[(size_t)row * q->groups + column].bytes += traffic.bytes;
}

/* The messages themselves have the height 0 here, and the lowest sums 1. */
static trk_status sum_nodes(trk_view *view, const summing *q, size_t height, size_t first,
                            trk_error *err)
{
    const trk_message_nodes *nodes = height ? &view->sums[height - 1] : view->samples;
    trk_cursor c;

    for (size_t i = first; i < TRK_MIN(first + NODE_CHILDREN, nodes->count); i++) {
        const trk_message_node *node = &nodes->items[i];
        if (!overlaps(node->earliest, node->latest, q->from, q->to))
            continue;
        if (height && (node->earliest < q->from || node->latest >= q->to || !node->content.size)) {
            TRK_TRY(sum_nodes(view, q, height - 1, i * NODE_CHILDREN, err));
            continue;
        }
        TRK_TRY(trk_view_load(view, &view->content, node->content, &c, err));
        while (height && trk_cursor_left(&c)) {
            uint64_t sender = trk_get_num(&c), receiver = trk_get_num(&c), count = trk_get_num(&c);
            add_traffic(q, sender, receiver, (trk_view_traffic){ count, trk_get_num(&c) });
        }
        for (trk_view_message m = { 0 }; !height && trk_cursor_left(&c);) {
            get_message(&c, &m);
            if (m.link != TRK_VIEW_LAUNCH && m.first >= q->from && m.last < q->to)
                add_traffic(q, m.sender, m.receiver, (trk_view_traffic){ 1, m.bytes });
        }
    }
    return TRK_OK;
}

trk_status trk_view_matrix(trk_view *view, uint64_t from, uint64_t to, const uint32_t *group_of,
                           uint32_t groups, trk_view_traffic *matrix, trk_error *err)
{
    summing q = { from, to, group_of, groups, matrix };

    for (size_t i = 0; i < (size_t)groups * groups; i++)
        matrix[i] = (trk_view_traffic){ 0 };
    TRK_TRY(sum_nodes(view, &q, TRK_VIEW_HEIGHTS, 0, err));
    return trk_allreduce_values(view->ctx, TRK_SUM, matrix, sizeof *matrix * groups * groups, err);
}
