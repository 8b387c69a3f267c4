#include "formats/epilog/conventions.h"

#include <string.h>

/* clang-format off */
/* By the type of a region. Only type 0 stands for TRK_ROLE_UNKNOWN, and 9 and 10 do not exist. */
static const uint8_t roles[] = {
    [1] = TRK_ROLE_FUNCTION,          [2] = TRK_ROLE_LOOP,            [3] = TRK_ROLE_CODE,
    [4] = TRK_ROLE_BARRIER,           [5] = TRK_ROLE_COLL_ONE2ALL,    [6] = TRK_ROLE_COLL_ALL2ONE,
    [7] = TRK_ROLE_COLL_ALL2ALL,      [8] = TRK_ROLE_COLL_OTHER,

    [11] = TRK_ROLE_PARALLEL,         [12] = TRK_ROLE_LOOP,           [13] = TRK_ROLE_SECTIONS,
    [14] = TRK_ROLE_SECTION,          [15] = TRK_ROLE_WORKSHARE,      [16] = TRK_ROLE_SINGLE,
    [17] = TRK_ROLE_MASTER,           [18] = TRK_ROLE_CRITICAL,       [19] = TRK_ROLE_ATOMIC,
    [20] = TRK_ROLE_BARRIER,          [21] = TRK_ROLE_IMPLICIT_BARRIER, [22] = TRK_ROLE_FLUSH,
    [23] = TRK_ROLE_CRITICAL_SBLOCK,  [24] = TRK_ROLE_SINGLE_SBLOCK,  [25] = TRK_ROLE_ORDERED,
    [26] = TRK_ROLE_ORDERED_SBLOCK,
};

/* Of two for one paradigm, the first is written. */
static const struct {
    const char *description;
    uint8_t paradigm;
} descriptions[] = {
    { "MPI", TRK_PARADIGM_MPI },     { "OMP", TRK_PARADIGM_OPENMP },
    { "POMP", TRK_PARADIGM_OPENMP }, { "USR", TRK_PARADIGM_USER },
    { "SHMEM", TRK_PARADIGM_SHMEM }, { "EPIK", TRK_PARADIGM_MEASUREMENT_SYSTEM },
};
/* clang-format on */

uint32_t trk_elg_role(uint64_t type)
{
    return type < TRK_COUNT(roles) && (roles[type] || type == 0) ? roles[type] : TRK_NONE;
}

uint32_t trk_elg_region_type(uint64_t role, bool openmp)
{
    for (uint32_t type = openmp ? TRK_COUNT(roles) : ELG_REGION_FIRST_OPENMP; type-- > 0;)
        if (trk_elg_role(type) == role)
            return type;
    return TRK_NONE;
}

bool trk_elg_is_collective(uint64_t role)
{
    return role == TRK_ROLE_BARRIER ||
           (role >= TRK_ROLE_COLL_ONE2ALL && role <= TRK_ROLE_COLL_OTHER);
}

const char *trk_elg_description(uint64_t paradigm)
{
    for (size_t i = 0; i < TRK_COUNT(descriptions); i++)
        if (descriptions[i].paradigm == paradigm)
            return descriptions[i].description;
    return NULL;
}

uint32_t trk_elg_paradigm(const char *description)
{
    for (size_t i = 0; description && i < TRK_COUNT(descriptions); i++)
        if (strcmp(descriptions[i].description, description) == 0)
            return descriptions[i].paradigm;
    return TRK_NONE;
}
