#include "cmd/tview/colours.h"

#include <ctype.h>

#include "lib/analysis/profile/profile.h"
#include "lib/model/region_class.h"

/* Each list ends with 0. */
static const uint32_t shades[TRK_VIEW_CLASSES][12] = {
    [TRK_VIEW_APPLICATION] = { 0x4a8fd3, 0x9ccbee, 0x2a629f, 0x35a7ad, 0x8fd8d0, 0x7392c9, 0x1f6f7c,
                               0xc6dff0, 0x62b4e4, 0x1d4470 },
    [TRK_VIEW_KERNELS] = { 0x4fae62, 0xb0dba0, 0x25733f, 0x94bd3f, 0x7fd49a, 0x567d22, 0xd0e58c },
    [TRK_VIEW_COMMUNICATION] = { 0xdc4840, 0xf59a5b, 0x9f2430, 0xf6aaa4, 0xe5701f, 0xd4607f,
                                 0xfacba2, 0xb5513a },
    [TRK_VIEW_THREADS] = { 0xa08ad8, 0x5b3a9b, 0xd5c4f0, 0xbf68bd, 0x7f5fc4, 0xe6b0de, 0x853a85 },
    [TRK_VIEW_GPU_CALLS] = { 0xf0c23f, 0xb3861b, 0xf8e49a, 0x857018, 0xd9a520, 0xcfc266, 0xffd966,
                             0xa39a3c },
    [TRK_VIEW_IO] = { 0x9a6848, 0xcba688, 0x66422b, 0xb58562 },
    [TRK_VIEW_MEASUREMENT] = { 0xa3aab3, 0x6d747e, 0xc6cbd1 },
};

/* The shades of a hue come round again, a quarter lighter and then a quarter darker. */
static uint32_t shade_of(unsigned h, uint32_t number)
{
    uint32_t count = 1;

    while (shades[h][count])
        count++;

    uint32_t shade = shades[h][number % count], round = number / count % 3;
    return round == 0   ? shade
           : round == 1 ? shade + (~shade >> 2 & 0x3f3f3f)
                        : shade - (shade >> 2 & 0x3f3f3f);
}

static bool is_light(uint32_t colour)
{
    return 299 * (colour >> 16) + 587 * (colour >> 8 & 255) + 114 * (colour & 255) > 140000;
}

static const char *brief_name(const char *brief)
{
    int depth = 0;

    for (const char *at = brief; *at && (depth || *at != '('); at++) {
        depth += (*at == '<') - (*at == '>');
        if (!depth && at[0] == ':' && at[1] == ':' && isalpha((unsigned char)at[2]))
            brief = at + 2;
    }
    return brief;
}

static int by_time(const void *left, const void *right)
{
    return trk_compare_exclusive(*(const void *const *)left, *(const void *const *)right);
}

/* The earlier shades of a hue differ most, so they go to the regions with the most time. */
tview_paint *tview_paint_regions(trk_scene *scene)
{
    const void **order = trk_arena_alloc(&scene->arena, scene->region_count * sizeof *order);
    tview_paint *paints = order ? trk_zeroed(scene->region_count, sizeof *paints) : NULL;
    uint32_t taken[TRK_VIEW_CLASSES] = { 0 };

    if (!paints)
        return NULL;
    for (uint32_t i = 0; i < scene->region_count; i++)
        order[i] = &scene->facts->profile->rows.items[i];
    qsort(order, scene->region_count, sizeof *order, by_time);
    for (uint32_t i = 0; i < scene->region_count; i++) {
        const trk_profile_row *row = order[i];
        trk_region_class class = trk_classify_region(scene->defs, row->region);
        size_t region = (size_t)(row - scene->facts->profile->rows.items);
        unsigned hue = scene->facts->class_of[region];
        uint32_t fill = shade_of(hue, taken[hue]++);
        bool communicates = class.code == TRK_CODE_GPU_KERNEL && hue == TRK_VIEW_COMMUNICATION;
        paints[region] = (tview_paint){ brief_name(row->name), communicates ? "NCCL" : class.title,
                                        fill, is_light(fill) ? TVIEW_INK : TVIEW_PAPER };
    }
    return paints;
}

uint32_t tview_class_colour(unsigned class)
{
    return shades[class][0];
}

uint32_t tview_line_colour(size_t line)
{
    static const uint32_t colours[TRK_CHART_LINES] = { 0x4a8fd3, 0xdc4840, 0x4fae62, 0xa08ad8,
                                                       0xd9a520, 0x35a7ad, 0xd4609f, 0x9a6848 };

    return colours[line];
}
