/* Visits each reference in a record or an event. The visitor may change it. */
#ifndef TRK_MODEL_REFERENCES_H
#define TRK_MODEL_REFERENCES_H

#include "lib/model/batch.h"

typedef void trk_ref_visitor(void *self, trk_table table, uint64_t *ref);

static TRK_ALWAYS_INLINE void trk_visit_record(const trk_schema *schema, uint64_t *words,
                                               size_t count, trk_ref_visitor *visit, void *self)
{
    TRK_EACH_FIELD(walk, schema, count) {
        trk_table table = trk_walk_table(schema, walk, words);
        if (table != TRK_NO_TABLE)
            visit(self, table, &words[trk_walk_last(walk)]);
    }
}

/* Those in its fields and attributes, but not its own location. */
static TRK_ALWAYS_INLINE void trk_visit_event(const trk_batch *batch, trk_event *ev,
                                              trk_ref_visitor *visit, void *self)
{
    uint64_t region;
    trk_payload payload = trk_event_payload(batch, ev, &region);

    if (!trk_is_wide(ev)) {
        visit(self, TRK_REGIONS, &region);
        ev->data = (uint32_t)region;
        return;
    }

    uint64_t *fields = trk_fields(batch, ev), *attribute = fields + payload.field_words;
    trk_visit_record(&trk_event_schema[trk_kind(ev)], fields, payload.field_words, visit, self);
    for (size_t i = 0; i < payload.attribute_count; i++, attribute += TRK_ATTR_WORDS) {
        trk_table table = trk_type_table(attribute[TRK_ATTR_TYPE]);
        visit(self, TRK_ATTRIBUTES, &attribute[TRK_ATTR_REF]);
        if (table != TRK_NO_TABLE)
            visit(self, table, &attribute[TRK_ATTR_VALUE]);
    }
}

#endif
