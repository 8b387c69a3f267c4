#ifndef TRK_API_WRITER_H
#define TRK_API_WRITER_H

#include "lib/api/draft.h"
#include "lib/api/driver.h"

struct trk_writer {
    trk_driver *driver; /* its own, which owns the draft; or NULL if it is lent to a format */
    trk_draft *draft;
};

#endif
