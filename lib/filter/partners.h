/* --with-partners: the ranks that those of --ranks exchange messages with. */
#ifndef TRK_FILTER_PARTNERS_H
#define TRK_FILTER_PARTNERS_H

#include "lib/filter/filter.h"

/* Surveys the locations of --ranks, within the window of --time. Stores an array for free(), which
 * says by location whether it belongs to those ranks or to a partner. */
trk_status trk_find_partners(trk_filtering *filtering, bool **wanted, trk_error *err);

/* Adds the stage that marks the messages which have no end at one of --ranks. */
trk_status trk_add_partner_messages(trk_filtering *filtering, trk_error *err);

#endif
