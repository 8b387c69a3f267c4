/* What Scalasca and ViTE demand of the definitions, beyond what makes an archive valid. */
#ifndef TRK_OTF2_SCALASCA_H
#define TRK_OTF2_SCALASCA_H

#include "lib/model/batch.h"
#include "lib/model/defs.h"
#include "lib/stream/context.h"

/* Stores a copy of the definitions that meets the demands in *out, or NULL if they do already.
 * Every reference means the same in both. The caller frees the copy, whatever the result. */
trk_status trk_otf2_conform(trk_context *ctx, const trk_defs *defs, trk_defs **out, trk_error *err);

/* Each program that begins needs a region, and only the events tell the programs. This adds the
 * fields of a program_begin to a list. Such lists can be joined. False if memory runs out. */
bool trk_otf2_note_program(trk_u64_vec *programs, trk_payload begin);

/* Each is the name of a region, a zero byte, and its canonical name. */
typedef TRK_VEC(const char *) otf2_program_vec;

/* Lists the regions that the programs lack, sorted. Their texts live in `keys`. False if memory
 * runs out. */
bool trk_otf2_missing_programs(const trk_defs *defs, const trk_u64_vec *programs, trk_intern *keys,
                               otf2_program_vec *missing);

#endif
