#include "lib/stream/reduction.h"

#include <string.h>

static void *values_at(const trk_reduction *r, const void *results)
{
    void *values = (char *)results + r->offset;

    if (r->table != TRK_NO_TABLE)
        memcpy(&values, (const char *)results + r->offset, sizeof values);
    return values;
}

const void *trk_result_values(const trk_reduction *r, const void *results, const trk_defs *defs,
                              size_t *size)
{
    if (r->how == TRK_CONCATENATION) {
        const trk_u64_vec *vec = values_at(r, results);
        *size = vec->count * sizeof *vec->items;
        return vec->items;
    }
    *size = r->size * (r->table == TRK_NO_TABLE ? 1 : trk_defs_count(defs, r->table));
    return values_at(r, results);
}

static void combine_numbers(trk_reducer how, uint64_t *own, const uint64_t *other, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (how == TRK_SUM)
            own[i] += other[i];
        else
            own[i] = how == TRK_MINIMUM ? TRK_MIN(own[i], other[i]) : TRK_MAX(own[i], other[i]);
    }
}

bool trk_result_add(const trk_reduction *r, void *results, const void *values, size_t size,
                    bool replace)
{
    void *own = values_at(r, results);
    bool ok = true;

    if (r->how == TRK_CONCATENATION) {
        trk_u64_vec *vec = own;
        vec->count = replace ? 0 : vec->count;
        for (size_t i = 0; i < size / sizeof(uint64_t) && ok; i++)
            ok = trk_vec_push(vec, ((const uint64_t *)values)[i]);
    } else if (replace) {
        memcpy(own, values, size);
    } else if (r->how == TRK_UNION) {
        for (size_t i = 0; i < size; i++)
            ((uint8_t *)own)[i] |= ((const uint8_t *)values)[i];
    } else {
        combine_numbers(r->how, own, values, size / sizeof(uint64_t));
    }
    return ok;
}

bool trk_results_start(const trk_reduction *list, void *results, const trk_defs *defs)
{
    for (const trk_reduction *r = list; r && r->how; r++) {
        size_t count = 1;
        if (r->table != TRK_NO_TABLE) {
            count = trk_defs_count(defs, r->table);
            void *array = trk_zeroed(count, r->size);
            if (!array)
                return false;
            memcpy((char *)results + r->offset, &array, sizeof array);
        }
        if (r->how == TRK_MINIMUM)
            memset(values_at(r, results), 0xff, count * r->size);
    }
    return true;
}

void trk_results_start_lane(const trk_reduction *list, void *own, const void *whole)
{
    for (const trk_reduction *r = list; r && r->how; r++) {
        if (r->table != TRK_NO_TABLE)
            memcpy((char *)own + r->offset, (const char *)whole + r->offset, sizeof(void *));
        else if (r->how == TRK_MINIMUM)
            memset(values_at(r, own), 0xff, r->size);
    }
}

bool trk_results_end_lane(const trk_reduction *list, void *own, void *whole)
{
    bool ok = true;

    for (const trk_reduction *r = list; r && r->how; r++) {
        if (whole && r->table == TRK_NO_TABLE) {
            size_t size;
            const void *values = trk_result_values(r, own, NULL, &size);
            ok &= trk_result_add(r, whole, values, size, false);
        }
        if (r->how == TRK_CONCATENATION)
            free(((trk_u64_vec *)values_at(r, own))->items);
    }
    return ok;
}
