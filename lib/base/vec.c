#include "lib/base/vec.h"

#include <string.h>

bool trk_vec_grow(void *items, size_t *capacity, size_t count, size_t extra, size_t item_size)
{
    size_t most = SIZE_MAX / 2 / item_size;
    void *array;

    if (extra > most - count)
        return false;
    size_t wanted = TRK_MAX(count + extra, TRK_CLAMP(*capacity * 2, 4, most));
    memcpy(&array, items, sizeof array);
    array = realloc(array, wanted * item_size);
    if (!array)
        return false;
    memcpy(items, &array, sizeof array);
    *capacity = wanted;
    return true;
}

uint32_t *trk_nones(size_t count)
{
    uint32_t *array = trk_zeroed(count, sizeof *array);

    return array ? memset(array, 0xff, count * sizeof *array) : NULL;
}

int trk_compare_u64(const void *a, const void *b)
{
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

    return (x > y) - (x < y);
}

int trk_compare_keys(const void *a, const void *b)
{
    const trk_sort_key *x = a, *y = b;

    TRK_ORDER_BY(x->key, y->key);
    return trk_compare_u64(&x->index, &y->index);
}

void trk_heap_put(trk_sort_key *heap, size_t count, size_t at, trk_sort_key entry)
{
    for (; at > 0 && trk_compare_keys(&entry, &heap[(at - 1) / 2]) < 0; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && trk_compare_keys(&heap[child + 1], &heap[child]) < 0;
        if (trk_compare_keys(&entry, &heap[child]) < 0)
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}
