/* Makes the definitions that Score-P would write, for a reader whose format has other ones or none.
 *
 * Each function that takes an id adds one definition, and returns the reference by which others
 * name it. Running out of memory sticks in the definitions. */
#ifndef TRK_MODEL_BUILDER_H
#define TRK_MODEL_BUILDER_H

#include "lib/model/link.h"
#include "lib/model/placeholder.h"

#define TRK_WORLD_NAME "MPI_COMM_WORLD"
#define TRK_SELF_NAME "MPI_COMM_SELF"
/* The values of an attribute with this description follow a change of the clock. */
#define TRK_DURATION_DESCRIPTION "duration in ticks"

/* With `ids`, a reference is an id, definitions come in any order, and the reader links them in the
 * end. Without, a reference is an index, and locations have to come in ascending order of id. */
typedef struct {
    trk_defs *defs;
    trk_ids *ids;
    trk_u64_vec list; /* see trk_build_push; the owner frees it */
} trk_builder;

/* The definition behind a reference, until the next is added. NULL if there is none so far. */
trk_def *trk_built(const trk_builder *b, trk_table table, uint64_t ref);

/* Lists a word for the next definition whose last fields repeat, such as a member for a group. */
void trk_build_push(trk_builder *b, uint64_t word);

/* Any kind, from its words. trk_build takes them as arguments. */
uint64_t trk_build_record(trk_builder *b, trk_def_kind kind, uint64_t id, const uint64_t *words,
                          size_t count);
#define trk_build(b, kind, id, ...)                                  \
    trk_build_record(b, kind, id, (const uint64_t[]){ __VA_ARGS__ }, \
                     TRK_COUNT(((const uint64_t[]){ __VA_ARGS__ })))

/* The system tree: a machine has nodes, a process runs on either, and a process creates devices.
 * Threads are the locations of a process, and GPU streams those of a device. */
uint64_t trk_build_machine(trk_builder *b, uint64_t id, const char *name);
uint64_t trk_build_node(trk_builder *b, uint64_t id, const char *name, uint64_t machine);
uint64_t trk_build_process(trk_builder *b, uint64_t id, const char *name, uint64_t node);
uint64_t trk_build_device(trk_builder *b, uint64_t id, const char *name, uint64_t node,
                          uint64_t process);
uint64_t trk_build_location(trk_builder *b, uint64_t id, const char *name, uint64_t type,
                            uint64_t group);

/* A group of the listed members. The world of a paradigm, TRK_GROUP_OF_COMM_LOCATIONS, lists a
 * location for each rank. A communicator's group, TRK_GROUP_OF_COMM_GROUP, lists such ranks. */
uint64_t trk_build_group(trk_builder *b, uint64_t id, const char *name, uint64_t type,
                         uint64_t paradigm);
uint64_t trk_build_comm(trk_builder *b, uint64_t id, const char *name, uint64_t group);

typedef struct {
    const char *name, *file, *description; /* the last two may be NULL */
    uint64_t role, paradigm, begin, end;
} trk_region_fields;

uint64_t trk_build_region(trk_builder *b, uint64_t id, trk_region_fields region);

typedef struct {
    const char *name, *description, *unit; /* the last two may be NULL */
    uint64_t type, mode, value_type;
} trk_member_fields;

uint64_t trk_build_metric_member(trk_builder *b, uint64_t id, trk_member_fields member);

/* A metric of one member, whose values come at any time. */
uint64_t trk_build_counter(trk_builder *b, uint64_t id, uint64_t member);

uint64_t trk_build_attribute(trk_builder *b, uint64_t id, const char *name, uint64_t type,
                             const char *description);

/* kind says what the owner is, as TRK_DEF_NODE_PROPERTY does. */
void trk_build_property(trk_builder *b, trk_def_kind kind, uint64_t owner, const char *name,
                        uint64_t type, uint64_t bits);

/* A placeholder with this string as its name, or with this text if its kind has texts instead.
 * Returns what trk_built does. */
trk_def *trk_build_placeholder(trk_builder *b, trk_table table, uint64_t id, uint32_t name,
                               const char *text);

#endif
