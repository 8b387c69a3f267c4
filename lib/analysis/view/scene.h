/* A scene arranges the locations of a view in the rows of a timeline. A viewport is some of those
 * rows for some time. A lane, here, is a stripe of the picture that shows one row or several.
 *
 * A query asks the view about locations, reduces what comes back to the size of a picture in a way
 * that does not depend on its order, and prints nothing. In a cluster all ranks ask together, but
 * only the root rank gets the runs of a tile. */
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

/* A picture gives a share as a number of parts out of TRK_PARTS. A mix packs that number for each
 * class into TRK_PART_BITS bits. */
enum { TRK_PARTS = 16, TRK_PART_BITS = 5 };

static inline unsigned trk_mix_parts(uint64_t mix, unsigned class)
{
    return mix >> class * TRK_PART_BITS & ((1u << TRK_PART_BITS) - 1);
}

/* Neighbouring bins of a lane that look the same. */
typedef struct {
    uint32_t lane, first, bins;
    uint32_t region;  /* or TRK_NONE */
    uint32_t row;     /* the one that a lane of several shows here, or TRK_NONE for their mean */
    unsigned opacity; /* in percent */
    uint64_t mix;     /* of the time in calls; 0 if all of it has the region's class */
} trk_tile_run;

typedef struct {
    trk_context *ctx;
    trk_view *view;
    const trk_view_facts *facts;
    const trk_defs *defs;
    uint32_t location_count, region_count;
    const char **labels, **process_labels; /* by location and by process; they tell all apart */
    trk_arena label_texts;
    trk_intern counter_names;
    uint32_t *name_of_counter; /* by counter of the view */

    /* The listed locations that can have calls and have events, by rank and thread. */
    trk_scene_row *rows;
    uint32_t row_count;
    uint32_t *row_of; /* by location, or TRK_NONE */
    bool *listed;     /* by location: it has a row */

    /* What the queries need and return. The caller may free the arena between them. */
    trk_arena arena;
    trk_view_cost *costs; /* by region */
    trk_view_calls stack;
    trk_view_moments starts;
    trk_view_messages messages;
    trk_batch events;
    TRK_VEC(trk_tile_run) runs;
} trk_scene;

/* scene.c */

/* Takes a zeroed scene, and lists all locations. Call trk_scene_close whatever the result. Until
 * trk_scene_summarise, only tiles and shares can be asked for, and they are sketches. */
trk_status trk_scene_open(trk_scene *scene, trk_pipeline *pipeline, trk_error *err);
trk_status trk_scene_summarise(trk_scene *scene, trk_error *err);
void trk_scene_close(trk_scene *scene);

/* Whether a location has a row when it is listed. */
bool trk_scene_has_calls(const trk_scene *scene, uint32_t location);

/* Makes the rows those of the chosen locations, or of all for NULL. */
void trk_scene_list(trk_scene *scene, const bool *chosen);

/* All rows, between two timestamps of the trace. It is empty if they miss the trace. */
trk_viewport trk_scene_window(const trk_scene *scene, uint64_t from, uint64_t to);

/* By location, whether a viewport has its row. It lies in the arena; NULL if memory runs out. */
bool *trk_scene_shown(trk_scene *scene, trk_viewport part);

static inline const char *trk_scene_region_name(const trk_scene *scene, uint32_t region)
{
    return scene->facts->profile->rows.items[region].name;
}

/* Fills the scene's `costs`. */
trk_status trk_scene_profile(trk_scene *scene, trk_viewport part, trk_error *err);

/* labels.c; false if memory runs out. */
bool trk_scene_label(trk_scene *scene);

/* tiles.c */

/* The timeline of a viewport. Each lane stands for `step` rows, and the scene's `runs` are their
 * content, lane by lane and without gaps. */
typedef struct {
    trk_bins bins;
    uint32_t lanes;
} trk_tile;

/* A lane shows the mean of its rows. But where one of them is in a sought region, or does what few
 * lanes do at that time, it shows that row. `sought` is by region, or NULL. */
trk_status trk_scene_tile(trk_scene *scene, trk_viewport part, uint32_t step, uint32_t pixels,
                          const bool *sought, trk_tile *tile, trk_error *err);

/* The same for a mark, with runs whose `mix` is the parts of the time that have it. A lane has the
 * waits of the rows that it shows, and the critical path of all, which is at least one part. */
trk_status trk_scene_marks(trk_scene *scene, trk_viewport part, uint32_t step, uint32_t pixels,
                           const bool *sought, trk_view_mark mark, trk_tile *tile, trk_error *err);

/* For each bin and class, the sum of the rows' shares in 255ths. It lies in the arena. */
typedef struct {
    trk_bins bins;
    uint64_t (*sums)[TRK_VIEW_CLASSES];
} trk_shares;

trk_status trk_scene_shares(trk_scene *scene, trk_viewport part, uint32_t pixels,
                            trk_shares *shares, trk_error *err);

/* traffic.c */

/* What a viewport shows: the scene's `messages`, whose senders and receivers are rows. */
typedef struct {
    uint64_t total;
    bool thinned;   /* they are a sample, and the total is an estimate */
    double opacity; /* that keeps the calls visible */
} trk_arrows;

trk_status trk_scene_arrows(trk_scene *scene, trk_viewport part, trk_arrows *arrows,
                            trk_error *err);

/* Makes the scene's `messages` those that have the ends and the times of this one. All have
 * locations. */
trk_status trk_scene_find_messages(trk_scene *scene, trk_view_message like, trk_error *err);

enum { TRK_MATRIX_SIDE = 64 };

/* The communication within a viewport, between groups of neighbouring processes. */
typedef struct {
    uint32_t groups;
    uint32_t first_row[TRK_MATRIX_SIDE + 1]; /* by group, and the row after the last group */
    trk_view_traffic cells[TRK_MATRIX_SIDE * TRK_MATRIX_SIDE]; /* by sender * groups + receiver */
} trk_scene_matrix;

trk_status trk_scene_traffic(const trk_scene *scene, trk_viewport part, trk_scene_matrix *matrix,
                             trk_error *err);

/* charts.c */

enum { TRK_CHART_LINES = 8 };

typedef enum { TRK_READ_AS_FITS, TRK_READ_VALUE, TRK_READ_RATE } trk_chart_reading;

/* The counters with the name of this number, and how they are read. */
typedef struct {
    uint32_t name;
    trk_chart_reading reading;
} trk_scene_track;

/* An even choice among the counters that a track has in a viewport. Those are on its rows, or else
 * on a location without calls whose process has one of its rows or no row at all, as a node's power
 * meter does. */
typedef struct {
    size_t total, lines;
    uint32_t counters[TRK_CHART_LINES];
    bool accumulates, rate;
} trk_chart;

/* Sets the flags of the locations that have these counters. False if memory runs out. */
bool trk_scene_track_locations(trk_scene *scene, trk_viewport part, trk_scene_track track,
                               bool *flags);

trk_status trk_scene_chart(trk_scene *scene, trk_viewport part, trk_scene_track track,
                           trk_chart *chart, trk_error *err);

/* Stores bins.count ranges for each line. They lie in the arena. */
trk_status trk_scene_ranges(trk_scene *scene, const trk_chart *chart, trk_bins bins,
                            trk_view_range **ranges, trk_error *err);

/* Adds the unit of a chart, as in "J/s". */
void trk_scene_unit(const trk_scene *scene, const trk_chart *chart, trk_buf *out);

/* search.c */

/* By region, whether its name matches a shell pattern, holds the text in any letter case, or is
 * what the text has in double quotes. It lies in the arena; NULL if memory runs out. */
bool *trk_scene_match(trk_scene *scene, const char *text);

/* The sought calls of some rows are numbered from 0: by their start, then by row, and then in the
 * order of their events. */
typedef struct {
    uint64_t number, total;
    trk_view_moment start;
} trk_found_call;

/* The call that comes `offset` after the first one from part.from on; the first call follows the
 * last. TRK_END if there is none. */
trk_status trk_scene_find_call(trk_scene *scene, trk_viewport part, const bool *sought,
                               int64_t offset, trk_found_call *found, trk_error *err);

#endif
