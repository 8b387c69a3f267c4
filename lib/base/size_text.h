/* A number of bytes for messages, such as "1.5 MiB". */
#ifndef TRK_BASE_SIZE_TEXT_H
#define TRK_BASE_SIZE_TEXT_H

#include "lib/base/common.h"

typedef struct {
    char text[32];
} trk_size_text;

trk_size_text trk_describe_size(uint64_t bytes);

#endif
