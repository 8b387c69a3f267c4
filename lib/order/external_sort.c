/* Records collect in a chunk, which is sorted and goes to the scratch store as a run. Whenever
 * FAN_IN runs have been merged equally often, they are merged into one. In memory, the number of a
 * record's words stands before it. In a run, the records are packed. */
#include "lib/order/external_sort.h"

#include "lib/order/packed_words.h"

enum { FAN_IN = 64, FEW = 8 };

/* A chunk that stays near the cache sorts faster, so more memory would not help. */
#define LARGEST_CHUNK (8 * TRK_MIB)

typedef struct {
    uint64_t next, size;
} block_header;

typedef struct trk_sorted_run {
    uint64_t first_block;
    unsigned merges;
} run;

/* A place in a run, or in the chunk, which comes after all runs. */
typedef struct {
    const uint64_t *record;
    uint64_t next; /* the offset of a block, or a position in `starts` */
    trk_buf block;
    trk_cursor bytes;
    trk_u64_vec words;
    trk_packing packing;
} source;

struct trk_sorted {
    trk_external_sort *sort;
    size_t run_count, heap_count;
    bool started;
    source **heap;
    source sources[];
};

static inline int compare_keys(const uint64_t *a, const uint64_t *b, size_t key_words)
{
    for (size_t i = 0; i < key_words; i++)
        if (a[i] != b[i])
            return a[i] < b[i] ? -1 : 1;
    return 0;
}

static inline bool is_before(const trk_external_sort *s, const trk_sort_key *a,
                             const trk_sort_key *b)
{
    if (TRK_LIKELY(a->key != b->key))
        return a->key < b->key;
    return compare_keys(s->chunk.items + a->index, s->chunk.items + b->index, s->key_words) < 0;
}

static void sort_starts(const trk_external_sort *s, trk_sort_key *starts, size_t count,
                        trk_sort_key *spare)
{
    size_t half = count / 2;

    if (count <= FEW) {
        for (size_t i = 1, to; i < count; i++) {
            trk_sort_key moving = starts[i];
            for (to = i; to && is_before(s, &moving, &starts[to - 1]); to--)
                starts[to] = starts[to - 1];
            starts[to] = moving;
        }
        return;
    }
    sort_starts(s, starts, half, spare);
    sort_starts(s, starts + half, count - half, spare);
    if (!is_before(s, &starts[half], &starts[half - 1]))
        return;
    memcpy(spare, starts, half * sizeof *starts);

    const trk_sort_key *left = spare, *right = starts + half, *end = starts + count;
    while (left < spare + half && right < end) {
        bool take_right = is_before(s, right, left);
        *starts++ = *(take_right ? right : left);
        right += take_right;
        left += !take_right;
    }
    memcpy(starts, left, (size_t)(spare + half - left) * sizeof *left);
}

static trk_status read_block(trk_scratch *scratch, source *from, trk_error *err)
{
    block_header header;

    TRK_TRY(trk_scratch_read(scratch, from->next, &header, sizeof header, err));
    if (!trk_buf_room(&from->block, header.size + TRK_PACKING_SLACK))
        return trk_fail_memory(err);
    TRK_TRY(
        trk_scratch_read(scratch, from->next + sizeof header, from->block.data, header.size, err));
    from->bytes = (trk_cursor){ .data = (const uint8_t *)from->block.data, .len = header.size };
    from->next = header.next;
    return TRK_OK;
}

/* Moves a source to its next record, or returns TRK_END. */
static trk_status advance(trk_sorted *sorted, source *from, trk_error *err)
{
    trk_external_sort *s = sorted->sort;

    if (from == sorted->sources + sorted->run_count) {
        if (from->next == s->starts.count)
            return TRK_END;
        from->record = s->chunk.items + s->starts.items[from->next++].index;
        return TRK_OK;
    }
    if (from->bytes.pos == from->bytes.len) {
        if (!from->next)
            return TRK_END;
        TRK_TRY(read_block(&s->scratch, from, err));
    }

    size_t count = trk_get_num(&from->bytes);
    if (!trk_vec_reserve(&from->words, count + 1))
        return trk_fail_memory(err);
    from->words.items[0] = count;
    trk_unpack_words(&from->packing, &from->bytes, from->words.items + 1, count);
    from->record = from->words.items + 1;
    return TRK_OK;
}

static bool comes_first(const trk_sorted *sorted, const source *a, const source *b)
{
    int order = compare_keys(a->record, b->record, sorted->sort->key_words);

    return order ? order < 0 : a < b;
}

static void sift_down(trk_sorted *sorted, size_t at)
{
    source *moving = sorted->heap[at];

    for (size_t child; (child = 2 * at + 1) < sorted->heap_count; at = child) {
        child += child + 1 < sorted->heap_count &&
                 comes_first(sorted, sorted->heap[child + 1], sorted->heap[child]);
        if (comes_first(sorted, moving, sorted->heap[child]))
            break;
        sorted->heap[at] = sorted->heap[child];
    }
    sorted->heap[at] = moving;
}

/* Opens the merge of the chunk and the runs from that one on. */
static trk_status open_merge(trk_external_sort *s, size_t first_run, trk_sorted **out,
                             trk_error *err)
{
    size_t runs = s->runs.count - first_run, count = s->starts.count;
    trk_sorted *sorted = *out = calloc(1, sizeof *sorted + (runs + 1) * sizeof(source));

    if (!sorted || !(sorted->heap = calloc(runs + 1, sizeof(source *))) ||
        !trk_vec_reserve(&s->starts, count / 2))
        return trk_fail_memory(err);
    if (!s->sorted && count) {
        for (size_t i = 0; s->key_words && i < count; i++)
            s->starts.items[i].key = s->chunk.items[s->starts.items[i].index];
        sort_starts(s, s->starts.items, count, s->starts.items + count);
        s->sorted = true;
    }
    sorted->sort = s;
    sorted->run_count = runs;
    for (size_t i = 0; i <= runs; i++) {
        sorted->sources[i].next = i < runs ? s->runs.items[first_run + i].first_block : 0;
        trk_status st = advance(sorted, &sorted->sources[i], err);
        TRK_TRY(st);
        if (st == TRK_OK)
            sorted->heap[sorted->heap_count++] = &sorted->sources[i];
    }
    for (size_t at = sorted->heap_count / 2; at-- > 0;)
        sift_down(sorted, at);
    return TRK_OK;
}

trk_status trk_sorted_open(trk_external_sort *sort, trk_sorted **out, trk_error *err)
{
    return open_merge(sort, 0, out, err);
}

trk_status trk_sorted_next(trk_sorted *sorted, const uint64_t **record, trk_error *err)
{
    if (sorted->started && sorted->heap_count) {
        trk_status st = advance(sorted, sorted->heap[0], err);
        TRK_TRY(st);
        if (st == TRK_END)
            sorted->heap[0] = sorted->heap[--sorted->heap_count];
        sift_down(sorted, 0);
    }
    sorted->started = true;
    *record = sorted->heap_count ? sorted->heap[0]->record : NULL;
    return sorted->heap_count ? TRK_OK : TRK_END;
}

void trk_sorted_close(trk_sorted *sorted)
{
    if (!sorted)
        return;
    for (size_t i = 0; i < sorted->run_count; i++) {
        trk_buf_free(&sorted->sources[i].block);
        trk_vec_free(&sorted->sources[i].words);
    }
    free(sorted->heap);
    free(sorted);
}

static trk_status write_block(trk_scratch *scratch, trk_chain *chain, trk_buf *block,
                              trk_error *err)
{
    block_header header = { 0, block->len };

    block->len = 0;
    if (!header.size)
        return TRK_OK;
    TRK_TRY(trk_chain_extend(scratch, chain, sizeof header + header.size, err));
    TRK_TRY(trk_scratch_write(scratch, chain->last, &header, sizeof header, err));
    return trk_scratch_write(scratch, chain->last + sizeof header, block->data, header.size, err);
}

static trk_status write_run(trk_sorted *sorted, trk_chain *chain, trk_buf *block, trk_error *err)
{
    trk_external_sort *s = sorted->sort;
    trk_packing packing = { 0 };
    const uint64_t *record;
    trk_status st;

    while ((st = trk_sorted_next(sorted, &record, err)) == TRK_OK) {
        char *at = trk_buf_room(block, trk_packed_size_limit(record[-1]));
        if (!at)
            return trk_fail_memory(err);
        trk_buf_commit(block, trk_pack_words(&packing, at, record, record[-1]));
        if (block->len >= s->chunk_size / FAN_IN / 4)
            TRK_TRY(write_block(&s->scratch, chain, block, err));
    }
    return st == TRK_END ? write_block(&s->scratch, chain, block, err) : st;
}

/* Makes one run of the chunk, and of the runs before it that are due to be merged. */
static trk_status spill(trk_external_sort *s, trk_error *err)
{
    size_t kept = s->runs.count;
    unsigned merges = 0;
    trk_chain chain = { 0 };
    trk_buf block = { 0 };
    trk_sorted *sorted;

    for (; kept >= FAN_IN && s->runs.items[kept - FAN_IN].merges == merges; merges++)
        kept -= FAN_IN;

    trk_status st = open_merge(s, kept, &sorted, err);
    if (st == TRK_OK)
        st = write_run(sorted, &chain, &block, err);
    trk_sorted_close(sorted);
    trk_buf_free(&block);
    s->runs.count = kept;
    s->chunk.count = s->starts.count = 0;
    s->sorted = false;
    TRK_TRY(st);
    return trk_vec_push(&s->runs, (run){ chain.first, merges }) ? TRK_OK : trk_fail_memory(err);
}

trk_external_sort trk_external_sort_new(size_t key_words, size_t memory)
{
    return (trk_external_sort){ .key_words = key_words,
                                .chunk_size = TRK_CLAMP(memory / 2, 32 * TRK_KIB, LARGEST_CHUNK) };
}

void trk_external_sort_free(trk_external_sort *s)
{
    trk_vec_free(&s->chunk);
    trk_vec_free(&s->starts);
    trk_vec_free(&s->runs);
    trk_scratch_free(&s->scratch);
}

void trk_external_sort_reset(trk_external_sort *s, size_t key_words)
{
    s->key_words = key_words;
    s->chunk.count = s->starts.count = s->runs.count = 0;
    s->sorted = false;
    trk_scratch_free(&s->scratch);
}

trk_status trk_external_sort_add(trk_external_sort *s, size_t words, uint64_t **record,
                                 trk_error *err)
{
    if (s->chunk.count &&
        (s->chunk.count + words + 1 + 2 * s->starts.count) * sizeof(uint64_t) > s->chunk_size)
        TRK_TRY(spill(s, err));
    if (!trk_vec_reserve(&s->chunk, words + 1) ||
        !trk_vec_push(&s->starts, (trk_sort_key){ 0, s->chunk.count + 1 }))
        return trk_fail_memory(err);
    s->chunk.items[s->chunk.count] = words;
    *record = s->chunk.items + s->chunk.count + 1;
    s->chunk.count += words + 1;
    return TRK_OK;
}
