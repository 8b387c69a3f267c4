/* A view as a timeline shows it: in rows, of which a viewport has some for some time. */
#ifndef TRK_ANALYSIS_VIEW_SCENE_H
#define TRK_ANALYSIS_VIEW_SCENE_H

#include "lib/analysis/view/view.h"

typedef struct {
    uint32_t location, process;
    uint32_t rank, thread; /* as in lib/model/ranks.h */
    bool leads;            /* it is the first row of its process */
} trk_scene_row;

/* Ticks since the trace's start, and consecutive rows. */
typedef struct {
    uint64_t from, to;
    uint32_t row, rows;
} trk_viewport;

/* Neighbouring bins of a lane that look the same. */
typedef struct {
    uint32_t region; /* or TRK_NONE */
    uint32_t lane, first, bins;
    unsigned opacity; /* in percent */
} trk_tile_run;

typedef struct {
    trk_view *view;
    const trk_view_facts *facts;
    const trk_defs *defs;
    trk_scene_row *rows; /* the locations that can have calls and have events, by rank and thread */
    uint32_t row_count, region_count;
    uint32_t *row_of; /* by location, or TRK_NONE */
    trk_intern counter_names;
    uint32_t *name_of_counter; /* by counter of the view; TRK_NONE for one that is not chosen */
    bool *chosen;              /* by location, or NULL for all; the scene takes it over */

    /* What the queries need and return. The caller may free the arena between them. */
    trk_arena arena;
    trk_view_cost *costs; /* by region */
    trk_view_calls stack;
    trk_view_messages messages;
    TRK_VEC(trk_tile_run) runs;
} trk_scene;

/* `chosen` may be set in a scene that is otherwise zeroed. Call trk_scene_close whatever the
 * result. */
trk_status trk_scene_open(trk_scene *scene, trk_pipeline *pipeline, trk_error *err);
void trk_scene_close(trk_scene *scene);

/* All rows, between two timestamps of the trace. It is empty if they miss the trace. */
trk_viewport trk_scene_window(const trk_scene *scene, uint64_t from, uint64_t to);

static inline const char *trk_scene_region_name(const trk_scene *scene, uint32_t region)
{
    return scene->facts->profile->rows.items[region].name;
}

/* Names that are never empty. One that has to be made up lies in `spare`. */
typedef struct {
    char text[32];
} trk_spare_name;

const char *trk_scene_location_name(const trk_scene *scene, uint32_t location,
                                    trk_spare_name *spare);
const char *trk_scene_process_name(const trk_scene *scene, uint32_t location,
                                   trk_spare_name *spare);

/* The timeline of a viewport. Each lane shows one row, and stands for the `step` rows from it on.
 * The scene's `runs` are its content, lane by lane and without gaps. */
typedef struct {
    trk_bins bins;
    uint32_t lanes;
} trk_tile;

trk_status trk_scene_tile(trk_scene *scene, trk_viewport part, uint32_t step, uint32_t pixels,
                          trk_tile *tile, trk_error *err);

/* What a viewport shows: the scene's `messages`, whose senders and receivers are rows. */
typedef struct {
    uint64_t total;
    bool thinned;   /* they are a sample, and the total is an estimate */
    double opacity; /* that keeps the calls visible */
} trk_arrows;

trk_status trk_scene_arrows(trk_scene *scene, trk_viewport part, trk_arrows *arrows,
                            trk_error *err);

/* The view's counters that have the name with this number, and belong to a process that has a row
 * in the viewport or no row at all, as a node's power meter does. NULL if memory runs out. */
uint32_t *trk_scene_counters(trk_scene *scene, trk_viewport part, uint32_t name, size_t *count);

enum { TRK_MATRIX_SIDE = 64 };

/* The communication within a viewport, between groups of neighbouring processes. */
typedef struct {
    uint32_t groups;
    uint32_t first_row[TRK_MATRIX_SIDE + 1]; /* by group, and the row after the last group */
    trk_view_traffic cells[TRK_MATRIX_SIDE * TRK_MATRIX_SIDE]; /* by sender * groups + receiver */
} trk_scene_matrix;

trk_status trk_scene_traffic(const trk_scene *scene, trk_viewport part, trk_scene_matrix *matrix,
                             trk_error *err);

/* Whether a name holds the text, in any letter case, or is what the text has in double quotes. */
bool trk_name_matches(const char *name, const char *text);

typedef struct {
    uint64_t start, end;
    uint32_t row; /* TRK_NONE if the call takes no time, or its location has no row */
} trk_found_call;

/* The first call of a matching region that starts at or after `time`, or else the first of all.
 * TRK_END if there is none. */
trk_status trk_scene_find_call(trk_scene *scene, const char *text, uint64_t time,
                               trk_found_call *found, trk_error *err);

#endif
