#include "lib/base/size_text.h"

#include <stdio.h>

trk_size_text trk_describe_size(uint64_t bytes)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
    trk_size_text result;
    double size = (double)bytes;
    size_t unit = 0;

    for (; size >= 1024 && unit + 1 < TRK_COUNT(units); unit++)
        size /= 1024;
    snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, size, units[unit]);
    return result;
}
