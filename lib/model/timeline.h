/* What the formats of timeline viewers hold beyond OTF2's records, and how the model keeps it. All
 * of it is ordinary definitions and events, so it passes through filters and other formats.
 *
 * Categories. A name has one region for each category, and the category is its description.
 *
 * Arguments. Each is an attribute of the enter. An attribute has one type, so a key that comes with
 * values of several types is as many attributes with one name. A boolean, a null, an array or an
 * object is a string of JSON, in an attribute with the description TRK_JSON_DESCRIPTION.
 * Arguments describe a whole call, so a call that a window cuts keeps them.
 *
 * Flows. A flow is a chain of arrows between calls. Each of its points is a parameter_unsigned_int
 * event inside a call: the parameter says which point it is, and the value is the flow's id. The
 * points of one flow have the same id and the same optional name and category. Messages are no
 * flows, and a launch is one only if the file records it as such. */
#ifndef TRK_MODEL_TIMELINE_H
#define TRK_MODEL_TIMELINE_H

#include "lib/model/batch.h"
#include "lib/model/gpu.h"

/* Properties of the trace, whose value is "true". The first says that descriptions are categories.
 * The second says that the trace comes from one file, and still has the ids of its processes,
 * threads and flows. */
#define TRK_CATEGORIES_PROPERTY "TRACEKIT::CATEGORIES"
#define TRK_FILE_IDS_PROPERTY "TRACEKIT::FILE_IDS"

void trk_build_trace_flag(trk_builder *b, const char *property);

/* Nanoseconds since 1970 in the year 2001. No machine has been up for that long, so a file with
 * later times counts them from 1970. */
#define TRK_EARLIEST_DATE 1000000000000000000U

/* The value of a property of the trace, or NULL. It searches, so do not call it for each event. */
const char *trk_trace_property(const trk_defs *defs, const char *name);

static inline bool trk_is_from_timeline(const trk_defs *defs)
{
    return trk_trace_property(defs, TRK_CATEGORIES_PROPERTY) != NULL;
}

/* `described` says whether the trace has TRK_CATEGORIES_PROPERTY. A region that has no description
 * then, and is the user's, has the category "". Any other has the name of its paradigm. */
const char *trk_region_category(const trk_defs *defs, uint64_t region, bool described);

/* Whether a category is one that PyTorch gives to a GPU's calls or work, and to which of them. */
bool trk_is_gpu_category(const char *category, trk_gpu_region *kind);

#define TRK_JSON_DESCRIPTION "JSON"

/* The value of an event's attribute if it is declared as JSON and is valid JSON, or else NULL. */
const char *trk_json_attribute(const trk_defs *defs, const uint64_t *attribute);

typedef enum { TRK_FLOW_START, TRK_FLOW_STEP, TRK_FLOW_END, TRK_NO_FLOW } trk_flow_point;

/* The names of their parameters. */
extern const char *const trk_flow_point_names[TRK_NO_FLOW];

/* The names of the two attributes of a point, which are strings. */
#define TRK_FLOW_NAME "flow name"
#define TRK_FLOW_CATEGORY "flow category"

uint64_t trk_build_flow_parameter(trk_builder *b, uint64_t id, trk_flow_point point);

/* What a parameter, which is any reference, stands for. */
trk_flow_point trk_flow_point_of(const trk_defs *defs, uint64_t parameter);

bool trk_has_flows(const trk_defs *defs);

typedef struct {
    trk_flow_point point; /* TRK_NO_FLOW for any other event */
    uint64_t id;
    const char *name, *category; /* or NULL */
} trk_flow;

trk_flow trk_flow_of(const trk_defs *defs, trk_event_kind kind, trk_payload event);

#endif
