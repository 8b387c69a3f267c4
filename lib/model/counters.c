#include "lib/model/counters.h"

#include "lib/model/enums.h"
#include "lib/model/fields.h"

uint32_t *trk_joinable_classes(const trk_defs *defs)
{
    uint32_t count = trk_defs_count(defs, TRK_METRICS), *occurrences = trk_nones(count);
    uint32_t *uses = trk_zeroed(trk_defs_count(defs, TRK_METRIC_MEMBERS), sizeof *uses);
    /* Such formats lose the samples of the call stack. Values that were synchronous with those
     * then have no event to go with. */
    bool sampled = trk_defs_count(defs, TRK_INTERRUPT_GENERATORS) > 0;

    if (!uses || !occurrences) {
        free(uses);
        free(occurrences);
        return NULL;
    }
    for (uint32_t i = 0; i < count; i++) {
        const trk_def *class = trk_metric_class(defs, i);
        for (size_t k = TRK_METRIC_CLASS_MEMBERS; class && k < class->count; k++)
            if (class->words[k] != TRK_NONE)
                uses[class->words[k]]++;
    }
    for (uint32_t i = 0; i < count; i++) {
        const trk_def *def = trk_defs_get(defs, TRK_METRICS, i);
        size_t k = TRK_METRIC_CLASS_MEMBERS;
        if (def->kind != TRK_DEF_METRIC_CLASS)
            continue;
        while (k < def->count && def->words[k] != TRK_NONE && uses[def->words[k]] == 1)
            k++;
        if (k == def->count && k > TRK_METRIC_CLASS_MEMBERS)
            occurrences[i] = sampled ? TRK_OCCURRENCE_ASYNCHRONOUS
                                     : (uint32_t)def->words[TRK_METRIC_CLASS_OCCURRENCE];
    }
    free(uses);
    return occurrences;
}

void trk_abandon_metric(trk_joined_metric *joined)
{
    joined->strays += joined->fields.count / 2;
    joined->fields.count = 0;
}

size_t trk_join_counter(trk_joined_metric *joined, trk_counter_place place, uint64_t time,
                        uint64_t type, uint64_t bits)
{
    trk_u64_vec *fields = &joined->fields;
    size_t at = TRK_METRIC_VALUES + 2 * (size_t)place.position;
    bool continues = fields->count == at && fields->items[TRK_METRIC_REF] == place.metric &&
                     joined->time == time;

    if (!continues)
        trk_abandon_metric(joined);
    if (!continues && place.position > 0) {
        joined->strays++;
        return 0;
    }
    if (!trk_vec_reserve(fields, TRK_METRIC_VALUES + 2)) {
        joined->failed = true;
        return 0;
    }
    joined->time = time;
    fields->items[TRK_METRIC_REF] = place.metric;
    fields->items[at] = type;
    fields->items[at + 1] = bits;
    fields->count = place.position + 1 < place.size ? at + 2 : 0;
    return fields->count ? 0 : at + 2;
}
