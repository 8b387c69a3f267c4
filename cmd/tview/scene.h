/* A trace as the page and the picture show it: its rows in order, and a colour for each region. */
#ifndef TRK_TVIEW_SCENE_H
#define TRK_TVIEW_SCENE_H

#include "cmd/tview/colours.h"
#include "lib/analysis/view/view.h"

enum { TVIEW_MOST_PIXELS = 8192 };

typedef struct {
    uint32_t location, process;
    uint32_t rank, thread; /* as in lib/model/ranks.h */
    bool leads;            /* it is the first row of its process */
} tview_row;

/* Ticks since the trace's start, and consecutive rows. */
typedef struct {
    uint64_t from, to;
    uint32_t row, rows;
} tview_part;

typedef struct {
    trk_view *view;
    const trk_view_facts *facts;
    const trk_defs *defs;
    tview_row *rows; /* the locations that can have calls and have events, by rank and thread */
    uint32_t row_count, region_count;
    uint32_t *row_of;    /* by location, or TRK_NONE */
    tview_paint *paints; /* by region of the view */
    trk_intern counter_names;
    uint32_t *name_of_counter; /* by counter of the view; TRK_NONE for one that is not chosen */
    bool *chosen;              /* by location, or NULL for all; the scene takes it over */
} tview_scene;

/* `chosen` may be set in a scene that is otherwise zeroed. Call tview_scene_close whatever the
 * result. */
trk_status tview_scene_open(tview_scene *scene, trk_pipeline *pipeline, trk_error *err);
void tview_scene_close(tview_scene *scene);

static inline const char *tview_region_name(const tview_scene *scene, uint32_t region)
{
    return scene->facts->profile->rows.items[region].name;
}

/* The end of that name, without its modules, namespaces and classes, for where room is short. */
const char *tview_brief_name(const tview_scene *scene, uint32_t region);

/* Names that are never empty. One that has to be made up lies in `spare`. */
typedef struct {
    char text[32];
} tview_spare_name;

const char *tview_location_name(const tview_scene *scene, uint32_t location,
                                tview_spare_name *spare);
const char *tview_process_name(const tview_scene *scene, uint32_t location,
                               tview_spare_name *spare);

/* Neighbouring bins of a lane that look the same. */
typedef struct {
    uint32_t region; /* or TRK_NONE */
    uint32_t lane, first, bins;
    unsigned opacity; /* in percent */
} tview_run;

/* The timeline of a part. Each lane shows one row, and stands for the `step` rows from it on. */
typedef struct {
    trk_bins bins;
    uint32_t lanes;
    TRK_VEC(tview_run) runs; /* lane by lane, without gaps; the caller frees them */
} tview_tile;

trk_status tview_read_tile(const tview_scene *scene, tview_part part, uint32_t step,
                           uint32_t pixels, tview_tile *tile, trk_error *err);

/* The messages that a part shows. Their senders and receivers are rows. */
typedef struct {
    trk_view_messages messages; /* the caller frees them */
    uint64_t total;
    bool thinned;   /* they are a sample, and the total is an estimate */
    double opacity; /* that keeps the calls visible */
} tview_arrows;

trk_status tview_read_arrows(const tview_scene *scene, tview_part part, tview_arrows *arrows,
                             trk_error *err);

#endif
