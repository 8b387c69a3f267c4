#include "lib/index/entry.h"

#include "lib/model/placeholder.h"
#include "lib/model/references.h"

/* An entry travels as one or more of these, with the bytes of trk_add_entry. */
typedef struct {
    uint64_t section, place, number, time;
    uint64_t part; /* the entry's type and first slab, and the number of this fragment */
    uint16_t size, more;
    uint8_t bytes[52];
} fragment;

enum { FRAGMENT_WORDS = sizeof(fragment) / sizeof(uint64_t), FRAGMENTS_AT_ONCE = 64 };

/* Spans of about the same length and place share a section. */
uint64_t trk_entry_section(const trk_entry *e)
{
    if (e->type > TRK_ENTRY_POSITION)
        return 0;
    if (trk_is_checkpoint_entry(e))
        return (uint64_t)TRK_CHECKPOINT_SECTIONS << 32 | e->slab;

    unsigned bits = 31 - (unsigned)__builtin_clz((e->last - e->first) | 1);
    return (uint64_t)(TRK_CHECKPOINT_SECTIONS + 1 + bits) << 32 | e->first >> bits;
}

void trk_add_entry(trk_buf *out, const trk_entry *e, const trk_entry *before)
{
    const uint64_t numbers[] = { e->type,
                                 e->kind,
                                 trk_zigzag((uint64_t)e->stream - before->stream),
                                 trk_zigzag((uint64_t)e->location - before->location),
                                 e->slab,
                                 e->slab - e->first,
                                 e->last - e->slab,
                                 e->count,
                                 trk_zigzag((e->number >> 24) - (before->number >> 24)),
                                 (e->number + 1) & TRK_GROUPED_RANK,
                                 e->time ? trk_zigzag(e->time - before->time) : 0,
                                 e->size << 1 | (e->time != 0) };
    char *at = trk_buf_room(out, TRK_COUNT(numbers) * TRK_LONGEST_NUM);

    if (!at)
        return;
    for (size_t i = 0; i < TRK_COUNT(numbers); i++)
        at = trk_put_num(at, numbers[i]);
    trk_buf_commit(out, at);
    trk_buf_add(out, e->content, e->size);
}

trk_entry trk_get_entry(trk_cursor *c, const trk_entry *before)
{
    trk_entry e;

    e.type = (uint8_t)trk_get_num(c);
    e.kind = (uint8_t)trk_get_num(c);
    e.stream = before->stream + (uint32_t)trk_unzigzag(trk_get_num(c));
    e.location = before->location + (uint32_t)trk_unzigzag(trk_get_num(c));
    e.slab = (uint32_t)trk_get_num(c);
    e.first = e.slab - (uint32_t)trk_get_num(c);
    e.last = e.slab + (uint32_t)trk_get_num(c);
    e.count = trk_get_num(c);
    e.number = ((before->number >> 24) + trk_unzigzag(trk_get_num(c))) << 24;
    e.number |= (trk_get_num(c) - 1) & TRK_GROUPED_RANK;
    e.time = before->time + trk_unzigzag(trk_get_num(c));

    uint64_t size = trk_get_num(c);
    e.time = size & 1 ? e.time : 0;
    c->failed |= size >> 1 > trk_cursor_left(c);
    e.size = c->failed ? 0 : (size_t)(size >> 1);
    e.content = c->data + c->pos;
    c->pos += e.size;
    return e;
}

void trk_entry_event(const trk_entry *e, uint64_t time, trk_batch *batch)
{
    trk_cursor c = { .data = e->content, .len = e->size };

    if (!trk_batch_reserve(batch, 1, 1 + e->size))
        return;

    uint64_t *sizes = batch->arena.items + batch->arena.count, count = 0;
    while (trk_cursor_left(&c))
        sizes[++count] = trk_get_num(&c);
    if (trk_is_call(e->kind) && count <= TRK_ATTR_WORDS) {
        trk_batch_add_call(batch, time, e->location, e->kind, (uint32_t)sizes[1]);
        return;
    }
    *sizes = trk_is_call(e->kind) ? trk_wide_sizes(1, (count - 1) / TRK_ATTR_WORDS)
                                  : trk_wide_sizes(count, 0);
    batch->events[batch->count++] =
        (trk_event){ time, trk_event_head(e->location, e->kind) | TRK_WIDE,
                     (uint32_t)batch->arena.count };
    batch->arena.count += 1 + count;
}

static inline void note_reference(void *self, trk_table table, uint64_t *ref)
{
    (void)table;
    *(bool *)self |= trk_is_late(*ref);
}

bool trk_uses_placeholder(const trk_batch *batch, trk_event *ev)
{
    bool found = false;

    trk_visit_event(batch, ev, note_reference, &found);
    return found;
}

/* All of a fragment is its key, so that the order does not depend on the lanes. */
void trk_entries_init(trk_shuffle *entries, trk_context *ctx)
{
    trk_shuffle_init(entries, ctx, FRAGMENT_WORDS, FRAGMENT_WORDS, 0);
}

static void hand_over(trk_entry_writer *w)
{
    TRK_SPILL_TRY(w->spill, trk_shuffle_add(w->to, w->records.items,
                                            w->records.count / FRAGMENT_WORDS, &w->spill->error));
    w->records.count = 0;
}

void trk_write_entry(trk_entry_writer *w, trk_entry e)
{
    fragment p = { trk_entry_section(&e), (uint64_t)e.stream << 32 | e.location, e.number, e.time,
                   .part = (uint64_t)e.type << 56 | (uint64_t)e.first << 24 };

    w->bytes.len = 0;
    trk_add_entry(&w->bytes, &e, &(trk_entry){ 0 });
    for (size_t at = 0; at < w->bytes.len; at += p.size, p.part++) {
        p.size = (uint16_t)TRK_MIN(w->bytes.len - at, sizeof p.bytes);
        p.more = at + p.size < w->bytes.len;
        memset(p.bytes, 0, sizeof p.bytes);
        memcpy(p.bytes, w->bytes.data + at, p.size);
        if (!trk_spill_expect(w->spill, trk_vec_reserve(&w->records, FRAGMENT_WORDS)))
            return;
        memcpy(w->records.items + w->records.count, &p, sizeof p);
        w->records.count += FRAGMENT_WORDS;
    }
    trk_spill_expect(w->spill, !w->bytes.failed && !w->fields.failed);
    if (w->records.count / FRAGMENT_WORDS >= FRAGMENTS_AT_ONCE)
        hand_over(w);
}

void trk_write_event_entry(trk_entry_writer *w, trk_entry e, const uint64_t *fields, size_t count)
{
    w->fields.len = 0;
    for (size_t i = 0; i < count; i++)
        trk_add_num(&w->fields, fields[i]);
    e.content = (const uint8_t *)w->fields.data;
    e.size = w->fields.len;
    trk_write_entry(w, e);
}

trk_status trk_entry_writer_flush(trk_entry_writer *w, trk_error *err)
{
    hand_over(w);
    return trk_spill_check(w->spill, err);
}

void trk_entry_writer_free(trk_entry_writer *w)
{
    trk_vec_free(&w->records);
    trk_buf_free(&w->bytes);
    trk_buf_free(&w->fields);
}

trk_status trk_next_entry(trk_shuffle *entries, trk_buf *room, trk_entry *e, trk_error *err)
{
    fragment p = { .more = true };

    for (room->len = 0; p.more;) {
        const uint64_t *record;
        trk_status st = trk_sorted_next(entries->sorted, &record, err);
        if (st != TRK_OK)
            return st;
        memcpy(&p, record, sizeof p);
        trk_buf_add(room, p.bytes, p.size);
    }
    if (room->failed)
        return trk_fail_memory(err);
    *e = trk_get_entry(&(trk_cursor){ .data = (const uint8_t *)room->data, .len = room->len },
                       &(trk_entry){ 0 });
    return TRK_OK;
}
