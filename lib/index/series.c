/* Which operations have partners in other slabs.
 *
 * The n-th operations of all partners in a series are a set. A window may do without a set that
 * lies wholly before it or wholly after it, since the others then keep their partners. Of any other
 * set, the operations outside the window's slabs get stand-ins. The repair cuts all of those, so it
 * does not matter in which order the operations of one slab are counted.
 *
 * Programs may use a new tag for each step. So that such channels cost little, all tags between two
 * processes travel together, in lists. */
#include "lib/index/scan.h"
#include "lib/match/requests.h"

/* Operations that differ only in their tags. */
typedef struct {
    trk_match_key key; /* without a tag */
    uint32_t unused;
    uint64_t partner; /* 0 for messages, whose two sides are taken in turn */
    uint64_t order;   /* the first slab, and the number of this list among those in it */
    trk_part_of_series part;
    uint8_t size;
    uint8_t tags[79]; /* for each run of one tag: its difference from the last, and its length */
} tag_list;

typedef struct trk_open_tags {
    tag_list list;
    uint32_t tag, listed_tag;
    uint64_t count; /* of the run that is not in the list yet */
    bool counts;    /* its partner is read too */
} open_tags;

enum { LIST_WORDS = sizeof(tag_list) / sizeof(uint64_t), MOST_OPEN_LISTS = 2048 };

void trk_operations_init(trk_scan *scan)
{
    trk_shuffle_init(&scan->operations, scan->input->input.ctx, LIST_WORDS, LIST_WORDS,
                     offsetof(tag_list, partner) / sizeof(uint64_t));
}

static trk_series series_of(trk_event_kind kind)
{
    return kind == TRK_EV_THREAD_TEAM_END      ? TRK_SERIES_OF_TEAMS
           : kind == TRK_EV_RMA_COLLECTIVE_END ? TRK_SERIES_OF_RMA_COLLECTIVES
           : kind == TRK_EV_MPI_COLLECTIVE_END ? TRK_SERIES_OF_COLLECTIVES
                                               : TRK_SERIES_OF_NON_BLOCKING_COLLECTIVES;
}

/* A message to or from a process that the run does not read goes in any case. */
static open_tags begin_list(const trk_scan *scan, const trk_part_of_series *part)
{
    const trk_defs *defs = scan->input->input.defs;
    open_tags open = { .list = { .order = (uint64_t)part->first << 32, .part = *part },
                       .counts = true };
    trk_match_key *key = &open.list.key;

    if (trk_has_envelope(part->kind)) {
        uint64_t fields[] = {
            [TRK_MSG_PEER] = part->peer, [TRK_MSG_COMM] = part->comm, [TRK_MSG_TAG] = 0
        };
        *key = trk_channel_key(
            defs, &(trk_event){ .head = trk_event_head(part->location, part->kind) }, fields);
        uint32_t peer = part->kind == TRK_EV_MPI_SEND ? key->receiver : key->sender;
        open.counts = peer != TRK_NONE && scan->reads_process[peer];
    } else {
        *key = trk_collective_key(defs, series_of(part->kind), part->comm, part->location);
        open.list.partner = key->series == TRK_SERIES_OF_TEAMS
                                ? part->location
                                : defs->ranks->process_of[part->location];
    }
    return open;
}

static void send_list(trk_operation_counter *c, open_tags *open)
{
    uint64_t words[LIST_WORDS];

    memcpy(words, &open->list, sizeof words);
    if (open->counts && open->list.size)
        TRK_SPILL_TRY(c->spill, trk_shuffle_add(&c->scan->operations, words, 1, &c->spill->error));
    memset(open->list.tags, 0, sizeof open->list.tags);
    open->list.size = 0;
    open->list.order++;
    open->listed_tag = 0;
}

static inline void end_run(trk_operation_counter *c, open_tags *open)
{
    enum { LONGEST_RUN = 5 + TRK_LONGEST_NUM };
    char *tags = (char *)open->list.tags;
    char *at =
        trk_put_num(tags + open->list.size, trk_zigzag((uint64_t)open->tag - open->listed_tag));

    open->list.size = (uint8_t)(trk_put_num(at, open->count) - tags);
    open->listed_tag = open->tag;
    open->count = 0;
    if (open->list.size > sizeof open->list.tags - LONGEST_RUN)
        send_list(c, open);
}

void trk_flush_operations(trk_operation_counter *c)
{
    for (size_t i = 0; i < c->open.count; i++) {
        end_run(c, &c->open.items[i]);
        send_list(c, &c->open.items[i]);
    }
    c->open.count = 0;
    trk_map_free(&c->position_of);
}

/* NULL if memory runs out. */
static open_tags *list_for(trk_operation_counter *c, const trk_part_of_series *part, uint64_t hash)
{
    if (c->open.count == MOST_OPEN_LISTS)
        trk_flush_operations(c);

    uint64_t *position = trk_map_slot_for(&c->position_of, trk_hash_u64(hash) ^ part->first ^
                                                               (uint64_t)part->last << 32);
    if (!position) {
        trk_spill_expect(c->spill, false);
        return NULL;
    }
    if (*position && !memcmp(&c->open.items[*position - 1].list.part, part, sizeof *part))
        return &c->open.items[*position - 1];
    if (!trk_spill_expect(c->spill, trk_vec_push(&c->open, begin_list(c->scan, part))))
        return NULL;
    *position = c->open.count;
    return &c->open.items[c->open.count - 1];
}

void trk_count_operation(trk_operation_counter *c, const trk_part_of_series *part, uint32_t tag)
{
    uint64_t hash = (((uint64_t)part->location << 7 | part->kind) << 34 ^
                     (uint64_t)part->comm << 20 ^ part->peer) *
                    0x9e3779b97f4a7c15;
    uint16_t *recent = &c->recent[hash >> 56];
    open_tags *open = *recent < c->open.count ? &c->open.items[*recent] : NULL;

    if (TRK_UNLIKELY(!open || memcmp(&open->list.part, part, sizeof *part) != 0)) {
        if (!(open = list_for(c, part, hash)))
            return;
        *recent = (uint16_t)(open - c->open.items);
    }
    if (open->count && open->tag != tag)
        end_run(c, open);
    open->tag = tag;
    open->count++;
}

void trk_operation_counter_free(trk_operation_counter *c)
{
    trk_vec_free(&c->open);
    trk_map_free(&c->position_of);
}

/* Operations of one partner that are alike. */
typedef struct {
    trk_part_of_series part;
    uint32_t tag, arrival;
    uint64_t count;
} run;

/* The runs of one side of the messages that have no partners yet. */
typedef struct {
    TRK_VEC(run) runs;
    size_t next;
} side;

/* The runs of one partner in a series of collectives or teams. */
typedef struct {
    uint64_t partner, next, end;
    run at;
} partner_runs;

typedef struct {
    trk_scan *scan;
    trk_spill spill;
    trk_entry_writer out;
    bool stops_early, unsettled, incomplete;
    trk_match_key key; /* of the series at hand */

    side sides[2];
    size_t sort_at; /* the number of runs at which to pair them by tag */

    trk_spill_array runs;
    uint64_t run_count;
    TRK_VEC(partner_runs) partners;
    trk_u64_vec members;
} resolver;

static void write_stand_in(resolver *r, const run *of, trk_entry e)
{
    const trk_part_of_series *part = &of->part;
    uint64_t fields[TRK_MAX_FIELDS] = { 0 };

    e.type = TRK_ENTRY_STAND_IN;
    e.kind = (uint8_t)part->kind;
    e.location = part->location;
    e.stream = r->scan->input->input.stream_of[part->location];
    if (trk_has_envelope(part->kind)) {
        fields[TRK_MSG_PEER] = part->peer;
        fields[TRK_MSG_COMM] = part->comm;
        fields[TRK_MSG_TAG] = of->tag;
    } else if (part->kind == TRK_EV_THREAD_TEAM_END) {
        fields[0] = part->comm;
    } else {
        uint64_t *rest = fields + (part->kind == TRK_EV_RMA_COLLECTIVE_END);
        rest[TRK_COLL_COMM] = part->comm;
        rest[TRK_COLL_ROOT] = TRK_NONE;
    }
    trk_write_event_entry(&r->out, e, fields, trk_schema_fixed_words(&trk_event_schema[e.kind]));
}

/* Takes so many operations from a run, whose sets span these slabs. */
static inline void take(resolver *r, run *from, uint64_t count, uint32_t first, uint32_t last)
{
    uint32_t own_first = from->part.first, own_last = from->part.last;

    from->count -= count;
    if (own_last < last)
        write_stand_in(
            r, from,
            (trk_entry){ .slab = own_last, .first = own_last, .last = last, .count = count });
    if (first < own_first)
        write_stand_in(
            r, from,
            (trk_entry){ .slab = own_first, .first = first, .last = own_first, .count = count });
}

static size_t runs_left(const side *s)
{
    return s->runs.count - s->next;
}

/* Pairs the first runs of both sides, as long as they have the same tag. */
static void pair_first(resolver *r)
{
    side *sends = &r->sides[TRK_SEND], *receives = &r->sides[TRK_RECEIVE];

    while (runs_left(sends) && runs_left(receives)) {
        run *a = &sends->runs.items[sends->next], *b = &receives->runs.items[receives->next];
        if (a->tag != b->tag)
            break;

        uint64_t count = TRK_MIN(a->count, b->count);
        uint32_t first = TRK_MIN(a->part.first, b->part.first);
        uint32_t last = TRK_MAX(a->part.last, b->part.last);
        take(r, a, count, first, last);
        take(r, b, count, first, last);
        sends->next += a->count == 0;
        receives->next += b->count == 0;
    }
}

static void drop_paired(side *s)
{
    size_t kept = 0;

    for (size_t i = 0; i < s->runs.count; i++) {
        s->runs.items[kept] = s->runs.items[i];
        s->runs.items[kept].arrival = (uint32_t)kept;
        kept += s->runs.items[i].count > 0;
    }
    s->runs.count = kept;
    s->next = 0;
}

static int by_tag(const void *a, const void *b)
{
    TRK_ORDER_BY(((const run *)a)->tag, ((const run *)b)->tag);
    TRK_ORDER_BY(((const run *)a)->arrival, ((const run *)b)->arrival);
    return 0;
}

/* Pairs all that can be, and leaves the rest. */
static void pair_all(resolver *r)
{
    side *sends = &r->sides[TRK_SEND], *receives = &r->sides[TRK_RECEIVE];
    bool has_both = runs_left(sends) && runs_left(receives);

    for (side *s = r->sides; has_both && s < r->sides + 2; s++) {
        drop_paired(s);
        trk_vec_sort(&s->runs, by_tag);
    }
    for (pair_first(r); runs_left(sends) && runs_left(receives); pair_first(r))
        (sends->runs.items[sends->next].tag < receives->runs.items[receives->next].tag ? sends
                                                                                       : receives)
            ->next++;
    drop_paired(sends);
    drop_paired(receives);
    r->sort_at = 2 * (sends->runs.count + receives->runs.count) + 1024;
}

static void add_messages(resolver *r, const tag_list *list)
{
    side *s = &r->sides[list->part.kind == TRK_EV_MPI_RECV];
    trk_cursor c = { .data = list->tags, .len = list->size };
    uint32_t tag = 0;

    if (!trk_spill_expect(&r->spill, trk_vec_reserve(&s->runs, sizeof list->tags)))
        return;
    while (trk_cursor_left(&c)) {
        tag += (uint32_t)trk_unzigzag(trk_get_num(&c));
        s->runs.items[s->runs.count++] = (run){ list->part, tag, 0, trk_get_num(&c) };
    }
    pair_first(r);
    if (r->sides[TRK_SEND].runs.count + r->sides[TRK_RECEIVE].runs.count >= r->sort_at)
        pair_all(r);
    r->incomplete |= r->sort_at > r->scan->input->input.ctx->memory / 8 / sizeof(run);
}

/* If the pass has stopped early, an operation without a partner may yet get one. */
static void end_messages(resolver *r)
{
    pair_all(r);
    for (side *s = r->sides; s < r->sides + 2; s++) {
        for (size_t i = 0; r->stops_early && i < s->runs.count; i++) {
            run *left = &s->runs.items[i];
            r->unsettled |=
                left->part.first == TRK_WINDOW_SLAB && left->part.last == TRK_WINDOW_SLAB;
            take(r, left, left->count, left->part.first, TRK_ENDLESS);
        }
        s->runs.count = 0;
    }
}

static void add_calls(resolver *r, const tag_list *list)
{
    trk_cursor c = { .data = list->tags, .pos = 1, .len = list->size };
    run calls = { list->part, .count = trk_get_num(&c) };

    if (!r->partners.count || r->partners.items[r->partners.count - 1].partner != list->partner) {
        partner_runs first = { list->partner, r->run_count + 1, 0, calls };
        if (!trk_spill_expect(&r->spill, trk_vec_push(&r->partners, first)))
            return;
    }
    *(run *)trk_spill_at(&r->runs, r->run_count) = calls;
    r->partners.items[r->partners.count - 1].end = ++r->run_count;
}

/* How many partners a whole set has among those that are read, or SIZE_MAX if that is unknown. */
static size_t partners_due(resolver *r)
{
    const trk_defs *defs = r->scan->input->input.defs;
    size_t due = 0;

    if (r->key.series == TRK_SERIES_OF_TEAMS)
        due = trk_team_size(defs, r->key);
    else if (trk_spill_expect(&r->spill, trk_key_members(defs, r->key, &r->members)))
        for (size_t i = 0; i < r->members.count; i++)
            due += r->scan->reads_process[r->members.items[i]];
    return due ? due : SIZE_MAX;
}

/* Each round takes the sets up to the next end of any partner's run. */
static void end_calls(resolver *r)
{
    size_t due = r->stops_early ? partners_due(r) : 0;
    partner_runs *partners = r->partners.items;

    while (r->partners.count && !r->spill.failed) {
        uint64_t count = UINT64_MAX;
        uint32_t first = TRK_ENDLESS, last = 0;
        for (size_t i = 0; i < r->partners.count; i++) {
            count = TRK_MIN(count, partners[i].at.count);
            first = TRK_MIN(first, partners[i].at.part.first);
            last = TRK_MAX(last, partners[i].at.part.last);
        }
        if (r->partners.count < due) {
            r->unsettled |= first <= TRK_WINDOW_SLAB && last >= TRK_WINDOW_SLAB;
            last = TRK_ENDLESS;
        }
        for (size_t i = r->partners.count; i-- > 0;) {
            take(r, &partners[i].at, count, first, last);
            if (partners[i].at.count == 0 && partners[i].next < partners[i].end)
                partners[i].at = *(run *)trk_spill_at(&r->runs, partners[i].next++);
            else if (partners[i].at.count == 0)
                partners[i] = partners[--r->partners.count];
        }
    }
    r->run_count = r->partners.count = 0;
}

static void end_series(resolver *r)
{
    if (r->key.series == TRK_SERIES_OF_MESSAGES)
        end_messages(r);
    else
        end_calls(r);
}

static trk_status resolve(resolver *r, trk_error *err)
{
    const uint64_t *record;
    trk_status st = TRK_OK;

    TRK_TRY(trk_shuffle_exchange(&r->scan->operations, err));
    while (!r->incomplete &&
           (st = trk_sorted_next(r->scan->operations.sorted, &record, err)) == TRK_OK) {
        tag_list list;
        memcpy(&list, record, sizeof list);
        if (memcmp(&list.key, &r->key, sizeof r->key) != 0)
            end_series(r);
        r->key = list.key;
        (r->key.series == TRK_SERIES_OF_MESSAGES ? add_messages : add_calls)(r, &list);
    }
    TRK_TRY(st);
    end_series(r);
    if (r->incomplete)
        trk_write_entry(&r->out, (trk_entry){ .type = TRK_ENTRY_INCOMPLETE });
    if (r->unsettled)
        trk_write_entry(&r->out, (trk_entry){ .type = TRK_ENTRY_UNSETTLED });
    return trk_entry_writer_flush(&r->out, err);
}

trk_status trk_resolve_series(trk_scan *scan, trk_error *err)
{
    resolver r = { scan, .spill.room = scan->input->input.ctx->memory / 32,
                   .stops_early = scan->horizon != UINT64_MAX };

    r.out = (trk_entry_writer){ .to = &scan->entries, .spill = &r.spill };
    r.runs = TRK_SPILL_ARRAY(&r.spill, run);

    trk_status st = resolve(&r, err);
    trk_entry_writer_free(&r.out);
    trk_vec_free(&r.sides[TRK_SEND].runs);
    trk_vec_free(&r.sides[TRK_RECEIVE].runs);
    trk_spill_array_free(&r.runs);
    trk_vec_free(&r.partners);
    trk_vec_free(&r.members);
    return st;
}
