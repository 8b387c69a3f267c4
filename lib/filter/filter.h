/* The filters of tfilter. Each declares its options, and adds its stages if any of them is set.
 *
 * A filter that rejects single events does not remove them: it marks them with TRK_CUT, and passes
 * over those that are marked already. The repair stage follows all such filters. It sees what was
 * cut and what belongs to it, and removes both, so that no filter has to know about messages. */
#ifndef TRK_FILTER_FILTER_H
#define TRK_FILTER_FILTER_H

#include "lib/pipeline/format.h"

typedef struct {
    trk_pipeline *pipeline;   /* its context has the settings */
    const trk_format *format; /* of the output */
    bool cuts;                /* set by a filter whose stage marks events */
    trk_buf *summary;         /* a filter may add to the closing line, starting with "; " */
} trk_filtering;

typedef struct {
    const char *title; /* in the help; "" continues the filter before */
    const trk_option *options;
    trk_status (*add)(trk_filtering *filtering, trk_error *err);
} trk_filter;

/* In the order that they act in; ends with NULL. */
extern const trk_filter *const trk_filters[];

static inline void trk_cut(trk_event *ev)
{
    ev->head |= TRK_CUT;
}

static inline bool trk_is_cut(const trk_event *ev)
{
    return ev->head & TRK_CUT;
}

#endif
