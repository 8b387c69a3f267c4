/* What the reader and the writer agree on about OTF1 in the model.
 *
 * The model also carries what only OTF1 has. If an event lacks a field of its record, or would give
 * it back differently, the field becomes the attribute "otf1::FIELD". A record for which the model
 * has no event becomes a generic event: a string parameter whose value is the keyword, with all
 * fields as such attributes. The writer makes a record of the event, and then replaces the fields
 * for which it finds an attribute. */
#ifndef TRK_OTF1_MAPPING_H
#define TRK_OTF1_MAPPING_H

#include "formats/otf1/records.h"
#include "lib/base/map.h"
#include "lib/model/defs.h"

#define OTF1_RECORD_PARAMETER "otf1::record"
#define OTF1_COMMENT_PARAMETER "otf1::comment"
/* Marks a trace that came from OTF1. */
#define OTF1_VERSION_PROPERTY "TRACEKIT::OTF1::VERSION"
/* Its definitions of collective operations, as they stand in a file. */
#define OTF1_OPS_PROPERTY "TRACEKIT::OTF1::COLLECTIVES"
/* The communicator of all processes that stands for group 0. */
#define OTF1_NO_GROUP "<no group>"
/* The I/O paradigm that stands for file group 0, and the group of all marker classes. */
#define OTF1_OWN_NAME "OTF1"

/* Starts a comment of ours that joins counters into a metric class. The class's occurrence and
 * recorder follow, as numbers, and then the ids of the counters. */
#define OTF1_CLASS_COMMENT "tracekit metric class:"

/* The model's undefined status of a program. */
#define OTF1_NO_STATUS ((uint64_t)INT64_MIN)

#define OTF1_SLOT(slot) (1u << OTF1_##slot)

typedef struct {
    const char *name;
    uint8_t type;
} otf1_carrier;

extern const otf1_carrier trk_otf1_carriers[OTF1_CARRIED_COUNT];

/* By the type of a key, its TRK_TYPE. A byte array is a string in which "%" and two digits stand
 * for a byte that is not printable ASCII, or for "%" itself. */
extern const uint8_t trk_otf1_key_types[OTF1_KEY_TYPES];
extern const uint8_t trk_otf1_key_widths[OTF1_KEY_BYTES]; /* in bits */

/* The type of a key for a TRK_TYPE, or TRK_NONE. */
uint32_t trk_otf1_key_type(uint64_t type);

/* By the type of a marker, its TRK_SEVERITY. */
extern const uint8_t trk_otf1_severities[4];

/* By TRK_IO_MODE, the file operation. */
extern const uint8_t trk_otf1_io_modes[3];

/* The file operation that an I/O event means, with its flags. */
uint64_t trk_otf1_io_operation(trk_event_kind kind, const uint64_t *fields);

/* A metric's mode for a counter's properties, and the reverse. */
uint64_t trk_otf1_metric_mode(uint64_t properties);
uint64_t trk_otf1_counter_properties(uint64_t mode, uint64_t value_type);

static inline uint64_t otf1_value_type(uint64_t properties)
{
    if (properties & OTF1_FLOAT)
        return TRK_TYPE_DOUBLE;
    return properties & OTF1_SIGNED ? TRK_TYPE_INT64 : TRK_TYPE_UINT64;
}

/* The paradigm of a function by its group, which may be NULL, and its name; and the reverse. */
uint32_t trk_otf1_paradigm(const char *group, const char *function);
const char *trk_otf1_paradigm_group(uint64_t paradigm);

/* The TRK_OP for the definition of a collective operation, and the type for a TRK_OP. */
uint32_t trk_otf1_op(const char *name, uint64_t type);
uint32_t trk_otf1_op_type(uint64_t op);

enum { OTF1_OP_COUNT = TRK_OP_DESTROY_HANDLE_AND_DEALLOCATE + 1 };

/* Fills in the id that each TRK_OP goes back to: the first that is defined for it, or else 0.
 * Call it for each definition, in ascending order of id. */
static inline void otf1_claim_op(uint32_t ids[OTF1_OP_COUNT], uint64_t id, uint32_t op)
{
    if (!ids[op])
        ids[op] = (uint32_t)id;
}

/* Transfers with the same key share their end. */
static inline uint64_t otf1_transfer_key(const otf1_record *record)
{
    return record->at[OTF1_GROUP] << 32 | record->at[OTF1_TAG];
}

static inline bool otf1_is_vampirtrace(const char *creator)
{
    return strncmp(creator, "VampirTrace", strlen("VampirTrace")) == 0;
}

#endif
