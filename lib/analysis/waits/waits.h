/* Where a trace's time goes, along three trees: property, call path and location.
 *
 * A cell excludes the callees of its path and includes the sub-properties of its property. Only own
 * time, visits and what the patterns find are stored; derive.h derives the rest. */
#ifndef TRK_ANALYSIS_WAITS_WAITS_H
#define TRK_ANALYSIS_WAITS_WAITS_H

#include "lib/analysis/waits/cells.h"
#include "lib/analysis/waits/properties.h"
#include "lib/calls/paths.h"
#include "lib/io/spill.h"
#include "lib/match/gpu_tables.h"
#include "lib/pipeline/pipeline.h"

/* Score-P gives a GPU's copies no region, so these references stand for theirs. */
#define TRK_COPY_TO_GPU (TRK_NONE - 2)
#define TRK_COPY_FROM_GPU (TRK_NONE - 3)

/* Regions of one name are one, since some producers define them anew for each process. */
typedef struct {
    const char *name, *file;  /* they live as long as the definitions; file may be NULL */
    uint32_t ref, begin, end; /* lines, or 0 */
    uint32_t category;        /* the deepest property that its own time belongs to */
    uint32_t counter;         /* the property that counts its visits, or TRK_NONE */
    uint8_t kind;             /* a trk_region_kind */
    uint8_t work;             /* the trk_gpu_work that it is on a stream */
    bool mpi, openmp, gpu_call;
    bool synchronises; /* what no pattern finds in it is unexplained */
} trk_waits_region;

/* The call that has the largest amount of something. */
typedef struct {
    uint64_t amount, enter, leave;
    uint32_t location;
    /* The call that it waits for, if `cause` is not TRK_NONE, and a time that holds all partners.
     */
    uint32_t cause;
    uint64_t cause_enter, cause_leave, from, to;
} trk_worst;

/* Whether a has the larger amount. Of two equal ones, that which ends first is the worse. */
bool trk_is_worse(const trk_worst *a, const trk_worst *b);

/* What a pattern found on a call path. */
typedef struct trk_found {
    struct trk_found *next;
    uint32_t property, path;
    uint32_t number; /* among all that this process has; it depends on the threads */
    uint64_t instances;
    trk_cells amounts, blame; /* by the location that waits, and by the one that it waits for */
    trk_worst worst;
} trk_found;

/* The short-term cost that a call path has in one kind of wait on another. */
typedef struct trk_consequence {
    struct trk_consequence *next;
    const trk_found *wait;
    uint64_t ticks, fraction; /* in fixed point, so that a sum does not depend on its order */
} trk_consequence;

static inline double trk_consequence_ticks(const trk_consequence *c)
{
    return (double)c->ticks + (double)c->fraction * 0x1p-64;
}

/* A stretch of time on a location. */
typedef struct {
    uint64_t from, to;
    uint32_t location;
} trk_segment;

/* Whether a ends after b. Of two that end at once, the lower location counts as the later. */
static inline bool trk_ends_later(trk_segment a, trk_segment b)
{
    return a.to > b.to || (a.to && a.to == b.to && a.location < b.location);
}

/* The part of a trace that is reported on. */
typedef struct {
    uint64_t from, to;     /* the end is excluded */
    const bool *locations; /* or NULL for all */
} trk_waits_part;

/* When a call path first occurs. `order` breaks ties within one location and time. */
typedef struct {
    uint64_t time;
    uint32_t location, order;
} trk_first_visit;

/* The place of a call in the source, as the type and the value of an attribute. */
typedef struct {
    uint32_t type, ref; /* the type is 0 if the place is unknown */
} trk_call_site;

typedef struct {
    uint8_t kind;     /* of its region */
    bool in_parallel; /* it or a caller is a parallel region */
    bool in_openmp;   /* a caller is a region of OpenMP */
    trk_first_visit first;
    trk_cells own, visits;
    uint64_t on_streams;  /* the own time of GPUs' streams, which `own` leaves out */
    trk_worst longest;    /* by own time */
    trk_call_site site;   /* of that call */
    trk_worst costliest;  /* the wait of which it causes the most */
    uint64_t team_before; /* a worker of its location was last in a team then, or 0 */
    trk_found *found;     /* by property */
    trk_consequence *effects;
} trk_call_path;

/* The faults of a trace that make the results less reliable. */
typedef enum {
    TRK_EARLY_RECEIVES,
    TRK_EARLY_COLLECTIVES,
    TRK_LONE_SENDS,
    TRK_LONE_RECEIVES,
    TRK_PARTIAL_COLLECTIVES,
    TRK_LONE_EPOCHS,
    TRK_BROKEN_CALLS,
    /* The following are 1 or 0. */
    TRK_CUT_IN_TIME,
    TRK_CUT_BY_RANK,
    TRK_WARNING_COUNT
} trk_warning;

typedef struct {
    const char *name, *meaning;
} trk_warning_text;

extern const trk_warning_text trk_warning_texts[TRK_WARNING_COUNT];

struct trk_waits {
    const trk_defs *defs;
    uint32_t locations;
    uint64_t *rank; /* by location; processes outside MPI's world are numbered after it */
    TRK_VEC(trk_property) properties;                                      /* `time` is the first */
    uint32_t execution, management, point_to_point, nonblocking, critical; /* five of them */
    uint32_t gpu_properties[TRK_GPU_PROPERTY_COUNT];

    /* The caller may change these before the run. */
    bool only_scalasca; /* leave out our own patterns, and find causes as Scalasca does */
    trk_waits_part part;
    /* If `taker` is set, take_wait gets the waits of each location, from the last to the first, and
     * then an empty one. Any thread may call it. */
    void (*take_wait)(void *taker, trk_segment wait);
    void *taker;

    /* The rest comes from the run. */
    trk_u32_vec order; /* the properties, each before its children */
    TRK_VEC(trk_waits_region) regions;
    trk_call_tree tree;           /* sorted; its regions are indices into `regions` */
    TRK_VEC(trk_call_path) paths; /* numbered as in the tree */
    /* By location, the thread for whose OpenMP teams it works; itself for the master of a process
     * that has calls; otherwise TRK_NONE. */
    uint32_t *leader;

    trk_gpu_tables gpus; /* without streams for `only_scalasca` */
    bool has_openmp;
    uint64_t first_teams;        /* by then each master that has workers has had one in a team */
    uint64_t start, first, last; /* of the trace, and its first and last events */
    uint64_t warnings[TRK_WARNING_COUNT];

    trk_segment critical_end; /* its location is TRK_NONE if there is no critical path */
    trk_spill spill;          /* for the following */
    trk_spill_array segments; /* of the critical path, the last first */
    uint64_t segment_count;

    struct trk_cell_source *source; /* of the remote cells, or NULL */
    void (*release_source)(struct trk_cell_source *source);

    /* For adding to `found` and `effects` of the paths. */
    uint32_t found_count;
    TRK_VEC(trk_consequence *) consequences;
    trk_map consequence_of; /* the position + 1 in those, by path << 32 | the number of the wait */

    trk_arena arena;
    bool failed; /* running out of memory sticks */
};

/* Call trk_waits_free whatever the result. */
trk_status trk_waits_init(trk_waits *w, const trk_defs *defs, trk_error *err);
void trk_waits_free(trk_waits *w);

/* The number of the property with this name, or TRK_NONE. */
uint32_t trk_waits_property(const trk_waits *w, const char *name);

/* Before the run: adds a property in seconds, with a copy of the name, under a parent or TRK_NONE.
 * It is the last of `properties`. */
trk_status trk_waits_add_property(trk_waits *w, const char *name, uint32_t parent, trk_error *err);

/* Before the run: adds the regions that match to a category of the user's, which may be new. Stores
 * their number in *matches. */
trk_status trk_waits_add_category(trk_waits *w, const char *name, const char *glob,
                                  uint32_t *matches, trk_error *err);

/* The final pass of the pipeline whose definitions `w` has. */
trk_status trk_waits_run(trk_waits *w, trk_pipeline *pipeline, trk_error *err);

/* In a cluster only the root rank has the results, and it fetches the cells as it reads them. The
 * others send those from here, until the root calls this too. It fails if a fetch has. */
trk_status trk_waits_serve(trk_waits *w, trk_error *err);

/* The line of a call site, or 0 if it has none. Its file is added to an empty buffer. */
uint32_t trk_call_site_line(const trk_defs *defs, trk_call_site site, trk_buf *file);

/* Adds the sentence for a warning whose count is not 0. */
void trk_waits_describe_warning(const trk_waits *w, trk_warning warning, trk_buf *out);

/* Adds a note for each such warning. */
void trk_waits_note_warnings(const trk_waits *w, trk_context *ctx);

/* What a pattern found on a path, or NULL. */
trk_found *trk_waits_found(const trk_waits *w, uint32_t property, uint32_t path);

/* The same, for adding to it. NULL if memory runs out. */
trk_found *trk_waits_found_for(trk_waits *w, uint32_t property, uint32_t path);

/* At the end of the run: places the user's categories in the tree, and fills in `order`. */
void trk_waits_arrange_properties(trk_waits *w);

void trk_waits_add(trk_waits *w, trk_cells *cells, uint32_t location, uint64_t amount);

uint64_t trk_cells_sum(const trk_waits *w, trk_cells cells);

/* Adds to a cell of a property that is `real`. */
void trk_add_amount(trk_waits *w, uint32_t property, uint32_t path, uint32_t location,
                    double ticks);

/* Adds to what a path costs in a wait. The ticks have 64 bits after the point. */
void trk_add_consequence(trk_waits *w, uint32_t path, const trk_found *wait, trk_u128 ticks);

/* Whether only a part of the trace is reported on. */
static inline bool trk_has_part(const trk_waits *w)
{
    return w->part.from || w->part.to != UINT64_MAX || w->part.locations;
}

/* Of the part that is reported on, in ticks. */
static inline uint64_t trk_waits_duration(const trk_waits *w)
{
    return trk_excess(TRK_MIN(w->last, w->part.to), TRK_MAX(w->first, w->part.from));
}

/* GPU streams do not count as threads. Nor do metric locations, on which some readers put the marks
 * of a profiler. */
static inline bool trk_counts_as_thread(const trk_waits *w, uint32_t location)
{
    uint64_t type = trk_defs_word(w->defs, TRK_LOCATIONS, location, TRK_LOCATION_TYPE);

    return type != TRK_LOCATION_IS_METRIC && !trk_is_stream(&w->gpus, location);
}

static inline bool trk_reports_on(const trk_waits *w, uint32_t location)
{
    return !w->part.locations || w->part.locations[location];
}

/* How many of these ticks on a location lie in the part that is reported on. */
static inline uint64_t trk_reported(const trk_waits *w, uint32_t location, uint64_t from,
                                    uint64_t ticks)
{
    return trk_reports_on(w, location)
               ? trk_excess(TRK_MIN(from + ticks, w->part.to), TRK_MAX(from, w->part.from))
               : 0;
}

/* Whether a call counts in that part: it begins there, or lasts into it. */
static inline bool trk_touches_part(const trk_waits *w, uint32_t location, uint64_t enter,
                                    uint64_t leave)
{
    return trk_reports_on(w, location) && enter < w->part.to &&
           (enter >= w->part.from || leave > w->part.from);
}

/* The kind of a property's waits in the search for causes, or TRK_DELAY_NONE. */
static inline trk_delay trk_delay_of(const trk_waits *w, uint32_t property)
{
    trk_delay delay = (trk_delay)w->properties.items[property].delay;

    return w->only_scalasca && delay >= TRK_DELAY_P2P ? TRK_DELAY_NONE : delay;
}

/* The first location from this one on whose cell is not 0, or TRK_NONE. */
static inline uint32_t trk_cells_next(const trk_waits *w, trk_cells cells, uint32_t location)
{
    return trk_next_cell(cells, w->locations, location);
}

/* Whether a property is another one, or above it. */
static inline bool trk_property_holds(const trk_waits *w, uint32_t property, uint32_t other)
{
    while (other != TRK_NONE && other != property)
        other = w->properties.items[other].parent;
    return other == property;
}

static inline const trk_waits_region *trk_path_region(const trk_waits *w, uint32_t path)
{
    return &w->regions.items[w->tree.nodes.items[path].region];
}

static inline uint32_t trk_path_parent(const trk_waits *w, uint32_t path)
{
    return w->tree.nodes.items[path].parent;
}

#endif
