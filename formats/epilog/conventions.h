/* What EPILOG's codes and names mean in the model, for the reader and the writer alike. */
#ifndef TRK_EPILOG_CONVENTIONS_H
#define TRK_EPILOG_CONVENTIONS_H

#include "lib/model/builder.h"

/* A field that the model lacks becomes a property or an attribute of such a name. */
#define ELG_CARRIED "tracekit::epilog::"
#define ELG_CARRIED_NODES ELG_CARRIED "nodec"
#define ELG_CARRIED_CPUS ELG_CARRIED "cpuc"
#define ELG_CARRIED_CLOCK_RATE ELG_CARRIED "cr"
#define ELG_CARRIED_CALL_SITE ELG_CARRIED "csid"

/* The names of what has no PROCESS or THREAD record, followed by its number. */
#define ELG_PROCESS_NAME "Process"
#define ELG_THREAD_NAME "Thread"

/* The types of a region that code has to tell apart. */
enum {
    ELG_REGION_FUNCTION = 1,
    ELG_REGION_FIRST_OPENMP = 11,
    ELG_REGION_PARALLEL = 11,
    ELG_REGION_SECTIONS = 13,
    ELG_REGION_ORDERED = 25
};

/* TRK_NONE for an unknown type. */
uint32_t trk_elg_role(uint64_t type);

/* The type for a role, or TRK_NONE. Loops and barriers have one for OpenMP and one otherwise. */
uint32_t trk_elg_region_type(uint64_t role, bool openmp);

/* Whether the role is that of a barrier or another collective operation. */
bool trk_elg_is_collective(uint64_t role);

/* A region has no paradigm, but its description stands for one. NULL and TRK_NONE if there is no
 * such convention. */
const char *trk_elg_description(uint64_t paradigm);
uint32_t trk_elg_paradigm(const char *description);

#endif
