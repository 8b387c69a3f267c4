/* References, attributes and samples as JSON, for the formats that write no definitions. */
#ifndef TRK_EXPORT_JSON_NAMES_H
#define TRK_EXPORT_JSON_NAMES_H

#include "lib/base/json.h"
#include "lib/export/names.h"
#include "lib/model/batch.h"

/* By table, the JSON value that a reference stands for. */
typedef struct {
    const trk_defs *defs;
    trk_used_names of[TRK_DETAILS];
} trk_json_names;

/* Call trk_json_names_close whatever the result; it also takes zeroed names. */
trk_status trk_json_names_init(trk_json_names *names, const trk_defs *defs, trk_error *err);
void trk_json_names_close(trk_json_names *names, trk_context *ctx);

/* Adds an object: an event's attributes if the owners are TRK_ATTRIBUTES, or a metric's samples if
 * they are TRK_METRIC_MEMBERS. */
void trk_json_entries(trk_json *json, const char *key, const trk_json_names *names,
                      trk_table owners, trk_payload event);

#endif
