/* The encoder of trk_codec_gzip. */
#ifndef TRK_IO_GZIP_H
#define TRK_IO_GZIP_H

#include "lib/io/codec.h"

void *trk_gzip_open(int level);
const char *trk_gzip_step(void *state, trk_codec_step *step);
void trk_gzip_close(void *state);

#endif
