/* From the name of a field, as in "location.group.name" or "member[2]", to its value. */
#ifndef TRK_API_FIELD_H
#define TRK_API_FIELD_H

#include "lib/api/record.h"

/* A zeroed one stands for a field that is not there. */
typedef struct {
    const trk_field *field;
    uint64_t type;   /* the TRK_TYPE that a number has, or that a typed value claims */
    trk_table table; /* that it refers to, or TRK_NO_TABLE */
    uint64_t bits;
} trk_field_value;

trk_field_value trk_value_at(const trk_record_view *view, trk_walk walk);

/* From the two words of a typed value that is no sample. */
trk_field_value trk_typed_value(uint64_t type, uint64_t bits);

bool trk_value_is_defined(trk_field_value value);

/* The TRK_TYPE by which the bits of a number are read. */
uint64_t trk_value_encoding(trk_field_value value);

/* The field of the schema that a name starts with. Its repetition may lie past the view's last. */
typedef struct {
    trk_walk walk; /* its `field` is NULL if there is none */
    bool indexed;
    const char *rest;
} trk_field_match;

trk_field_match trk_match_field(const trk_record_view *view, const char *name);

/* The same for the sample of a metric whose member a name starts with. */
trk_field_match trk_match_sample(const trk_defs *defs, const trk_record_view *view,
                                 const char *name);

/* err may be NULL, which saves the wording where a missing field is no mistake. */
trk_status trk_find_value(const trk_record *record, const char *name, trk_field_value *value,
                          trk_error *err);

#endif
