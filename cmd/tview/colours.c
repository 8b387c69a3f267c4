#include "cmd/tview/colours.h"

#include "lib/io/path.h"
#include "lib/model/enums.h"
#include "lib/model/fields.h"

typedef enum { SEA, RED, VIOLET, GOLD, BROWN, GREY } hue;

/* Each list ends with 0. */
static const uint32_t shades[TVIEW_HUE_COUNT][15] = {
    [SEA] = { 0x4a8fd3, 0x5bb785, 0x9ccbee, 0x2a629f, 0xb0dba0, 0x35a7ad, 0x2b7d54, 0x8fd8d0,
              0x7392c9, 0x84b04f, 0x1f6f7c, 0xc6dff0, 0x62b4e4, 0x6f9f92 },
    [RED] = { 0xdc4840, 0xf59a5b, 0x9f2430, 0xf6aaa4, 0xe5701f, 0xd4607f, 0xfacba2, 0xb5513a },
    [VIOLET] = { 0xa08ad8, 0x5b3a9b, 0xd5c4f0, 0xbf68bd, 0x7f5fc4, 0xe6b0de, 0x853a85 },
    [GOLD] = { 0xf0c23f, 0xb3861b, 0xf8e49a, 0x857018, 0xd9a520, 0xcfc266, 0xffd966, 0xa39a3c },
    [BROWN] = { 0x9a6848, 0xcba688, 0x66422b, 0xb58562 },
    [GREY] = { 0xa3aab3, 0x6d747e, 0xc6cbd1 },
};

typedef struct {
    const char *title;
    hue hue;
} family;

static const family application = { "Application", SEA }, kernels = { "Kernels", SEA },
                    input_output = { "I/O", BROWN };

static const family paradigms[] = {
    [TRK_PARADIGM_MPI] = { "MPI", RED },
    [TRK_PARADIGM_SHMEM] = { "SHMEM", RED },
    [TRK_PARADIGM_GASPI] = { "GASPI", RED },
    [TRK_PARADIGM_UPC] = { "UPC", RED },
    [TRK_PARADIGM_OPENMP] = { "OpenMP", VIOLET },
    [TRK_PARADIGM_OPENMP_TARGET] = { "OpenMP", VIOLET },
    [TRK_PARADIGM_OPENACC] = { "OpenACC", VIOLET },
    [TRK_PARADIGM_OMPSS] = { "OmpSs", VIOLET },
    [TRK_PARADIGM_KOKKOS] = { "Kokkos", VIOLET },
    [TRK_PARADIGM_MTAPI] = { "MTAPI", VIOLET },
    [TRK_PARADIGM_PTHREAD] = { "Threads", VIOLET },
    [TRK_PARADIGM_WINTHREAD] = { "Threads", VIOLET },
    [TRK_PARADIGM_QTTHREAD] = { "Threads", VIOLET },
    [TRK_PARADIGM_ACETHREAD] = { "Threads", VIOLET },
    [TRK_PARADIGM_TBBTHREAD] = { "Threads", VIOLET },
    [TRK_PARADIGM_CUDA] = { "CUDA", GOLD },
    [TRK_PARADIGM_HIP] = { "HIP", GOLD },
    [TRK_PARADIGM_OPENCL] = { "OpenCL", GOLD },
    [TRK_PARADIGM_HMPP] = { "HMPP", GOLD },
    [TRK_PARADIGM_MEASUREMENT_SYSTEM] = { "Measurement", GREY },
};

static const family *family_of(const trk_defs *defs, const trk_def *region)
{
    if (!region)
        return &application;

    uint64_t paradigm = region->words[TRK_REGION_PARADIGM], role = region->words[TRK_REGION_ROLE];
    const char *file = trk_defs_string(defs, region->words[TRK_REGION_FILE]);

    /* Before OTF2 had that role, Score-P gave kernels a file such as CUDA_KERNEL. */
    if (role == TRK_ROLE_KERNEL || (file && trk_has_suffix(file, "_KERNEL")))
        return &kernels;
    if (paradigm < TRK_COUNT(paradigms) && paradigms[paradigm].title)
        return &paradigms[paradigm];
    return role == TRK_ROLE_FILE_IO || role == TRK_ROLE_FILE_IO_METADATA ? &input_output
                                                                         : &application;
}

/* The shades of a hue come round again, a quarter lighter and then a quarter darker. */
static uint32_t shade_of(hue h, uint32_t number)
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

tview_paint tview_next_paint(tview_palette *palette, const trk_defs *defs, uint32_t region)
{
    const family *f = family_of(defs, trk_defs_get(defs, TRK_REGIONS, region));
    uint32_t fill = shade_of(f->hue, palette->taken[f->hue]++);

    return (tview_paint){ f->title, shades[f->hue][0], fill,
                          is_light(fill) ? TVIEW_INK : TVIEW_PAPER };
}

uint32_t tview_line_colour(size_t line)
{
    return shades[line % BROWN][line / BROWN % 2];
}
