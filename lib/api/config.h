/* A configuration, as the driver reads it. */
#ifndef TRK_API_CONFIG_H
#define TRK_API_CONFIG_H

#include "lib/base/arena.h"
#include "lib/filter/filter.h"

typedef struct {
    trk_stage_fn *call;
    void *self;
    bool sees[TRK_EV_COUNT];
} trk_user_stage;

/* A zeroed one has the defaults. */
struct trk_config {
    trk_settings settings; /* their texts are in `values` */
    trk_arena values;
    TRK_VEC(trk_user_stage) stages;
    trk_note_fn *note;
    void *note_self;
    trk_error mistake;
};

/* The options of the library that no filter or format declares. */
extern const trk_option trk_output_options[], trk_general_options[];

/* Any option of the library, or NULL. */
const trk_option *trk_find_option(const char *name);

/* Copies into a zeroed one, or repeats the mistake. from may be NULL. */
trk_status trk_config_copy(trk_config *to, const trk_config *from, trk_error *err);

/* Frees what it holds. */
void trk_config_clear(trk_config *config);

/* Appends a user's stage, which has to outlive the pipeline, anywhere before the repair. */
trk_status trk_add_user_stage(trk_filtering *filtering, const trk_user_stage *user, trk_error *err);

#endif
