/* What a piece says about itself, and how its events turn back into those of the whole trace.
 *
 * The label is bytes, in hexadecimal, in properties of the piece's first location. That of the
 * first piece also has the definitions of the whole. A checksum ends it. An event that only the
 * piece has bears an attribute. An event that the piece lacks travels in a carrier: a parameter
 * event, whose value and attributes are the event's bytes. Files hold all of these, so their form
 * must not change. */
#ifndef TRK_SPLIT_LABEL_H
#define TRK_SPLIT_LABEL_H

#include "lib/model/remap.h"
#include "lib/split/store.h"

typedef struct {
    uint64_t run; /* the same in all pieces of one split */
    uint64_t number, count;
    trk_digest digest; /* of its events of the whole trace */

    /* The piece's definitions for carriers. The attribute of made-up events comes first, and those
     * for the bytes of a carrier follow it. */
    uint32_t parameter, attribute, attribute_count;

    const trk_defs *piece, *whole;
    trk_remap origins; /* from the piece's references to those of the whole */
} trk_piece_label;

/* Completes unsealed definitions of a piece with those for carriers and with the label, whose
 * origins are set but for strings and locations. No event has more than that many words. */
void trk_add_label(trk_piece_label *label, trk_defs *defs, size_t longest_event);

bool trk_is_piece(const trk_defs *defs);

/* Reads the label of a piece into a zeroed one. If whole is not NULL and this is the first piece,
 * it stores the definitions of the whole there on success, for the caller to free. Free the origins
 * whatever the result. */
trk_status trk_read_label(trk_piece_label *label, const trk_pipeline *piece, trk_defs **whole,
                          trk_error *err);

/* Once `piece` and `whole` are set: finds the origins of strings and locations. Locations that the
 * whole lacks get TRK_NONE. False if memory runs out. */
bool trk_link_label(trk_piece_label *label);

/* Puts an event of the piece into the terms of the whole. Its location has to have an origin. */
void trk_restore_event(const trk_piece_label *label, trk_batch *batch, trk_event *ev);

/* These append to a batch of the piece: one of its events with the attribute of a made-up one, and
 * the carrier of an event of the whole, at the location and a time that is not before that one's.
 * `bytes` is room to work in. */
void trk_add_made_up(const trk_piece_label *label, trk_batch *to, const trk_batch *from,
                     const trk_event *ev);
void trk_add_carrier(const trk_piece_label *label, trk_batch *to, trk_event at,
                     const trk_batch *from, const trk_event *ev, trk_buf *bytes);

/* Appends what an event of the piece stands for in the whole, if anything. False if it is a carrier
 * that makes no sense. */
bool trk_add_original(const trk_piece_label *label, trk_batch *to, const trk_batch *from,
                      const trk_event *ev, trk_buf *bytes);

#endif
