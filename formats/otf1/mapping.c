#include "formats/otf1/mapping.h"

#include "lib/model/collective_ops.h"

const otf1_carrier trk_otf1_carriers[OTF1_CARRIED_COUNT] = {
    [OTF1_SOURCE] = { "otf1::source", TRK_TYPE_SOURCE_CODE_LOCATION },
    [OTF1_PEER] = { "otf1::peer", TRK_TYPE_LOCATION },
    [OTF1_ORIGIN] = { "otf1::origin", TRK_TYPE_LOCATION },
    [OTF1_ROOT] = { "otf1::root", TRK_TYPE_LOCATION },
    [OTF1_GROUP] = { "otf1::group", TRK_TYPE_COMM },
    [OTF1_FILE] = { "otf1::file", TRK_TYPE_IO_FILE },
    [OTF1_TAG] = { "otf1::tag", TRK_TYPE_UINT64 },
    [OTF1_BYTES] = { "otf1::bytes", TRK_TYPE_UINT64 },
    [OTF1_SENT] = { "otf1::sent", TRK_TYPE_UINT64 },
    [OTF1_RECEIVED] = { "otf1::received", TRK_TYPE_UINT64 },
    [OTF1_OP] = { "otf1::op", TRK_TYPE_UINT64 },
    [OTF1_MATCH] = { "otf1::match", TRK_TYPE_UINT64 },
    [OTF1_DURATION] = { "otf1::duration", TRK_TYPE_UINT64 },
    [OTF1_HANDLE] = { "otf1::handle", TRK_TYPE_UINT64 },
    [OTF1_OPERATION] = { "otf1::operation", TRK_TYPE_UINT64 },
    [OTF1_REMOTE_END] = { "otf1::remote_end", TRK_TYPE_UINT64 },
};

const uint8_t trk_otf1_key_types[OTF1_KEY_TYPES] = {
    TRK_TYPE_UINT8,  TRK_TYPE_INT8,  TRK_TYPE_UINT8,  TRK_TYPE_INT16,
    TRK_TYPE_UINT16, TRK_TYPE_INT32, TRK_TYPE_UINT32, TRK_TYPE_INT64,
    TRK_TYPE_UINT64, TRK_TYPE_FLOAT, TRK_TYPE_DOUBLE, TRK_TYPE_STRING,
};

const uint8_t trk_otf1_key_widths[OTF1_KEY_BYTES] = { 8, 8, 8, 16, 16, 32, 32, 64, 64, 32, 64 };

const uint8_t trk_otf1_severities[4] = { TRK_SEVERITY_NONE, TRK_SEVERITY_HIGH, TRK_SEVERITY_MEDIUM,
                                         TRK_SEVERITY_LOW };

const uint8_t trk_otf1_io_modes[3] = { OTF1_IO_READ, OTF1_IO_WRITE, OTF1_IO_SYNC };

/* By file operation, the one event that stands for it. */
static const uint8_t io_kinds[OTF1_IO_OTHER + 1] = {
    [OTF1_IO_OPEN] = TRK_EV_IO_CREATE_HANDLE,
    [OTF1_IO_CLOSE] = TRK_EV_IO_DESTROY_HANDLE,
    [OTF1_IO_SEEK] = TRK_EV_IO_SEEK,
    [OTF1_IO_UNLINK] = TRK_EV_IO_DELETE_FILE,
    [OTF1_IO_LOCK] = TRK_EV_IO_ACQUIRE_LOCK,
    [OTF1_IO_UNLOCK] = TRK_EV_IO_RELEASE_LOCK,
    [OTF1_IO_DUP] = TRK_EV_IO_DUPLICATE_HANDLE,
};

uint32_t trk_otf1_key_type(uint64_t type)
{
    for (uint32_t key_type = OTF1_KEY_CHAR + 1; key_type < OTF1_KEY_TYPES; key_type++)
        if (trk_otf1_key_types[key_type] == type)
            return key_type;
    return TRK_NONE;
}

uint64_t trk_otf1_io_operation(trk_event_kind kind, const uint64_t *fields)
{
    if (kind == TRK_EV_IO_OPERATION_BEGIN) {
        uint64_t mode = fields[TRK_IO_BEGIN_MODE], flags = fields[TRK_IO_BEGIN_FLAGS];
        return (mode < TRK_COUNT(trk_otf1_io_modes) ? trk_otf1_io_modes[mode] : OTF1_IO_OTHER) |
               (flags & TRK_IO_FLAG_NON_BLOCKING ? OTF1_IO_ASYNCHRONOUS : 0) |
               (flags & TRK_IO_FLAG_COLLECTIVE ? OTF1_IO_COLLECTIVE : 0);
    }

    bool shared = trk_event_schema[kind].group.family == TRK_FAMILY_IO_LOCK &&
                  fields[1] == TRK_LOCK_IS_SHARED;
    for (uint64_t operation = 0; operation < OTF1_IO_OTHER; operation++)
        if (io_kinds[operation] == kind)
            return operation | (shared ? OTF1_IO_READ_LOCK : 0);
    return OTF1_IO_OTHER;
}

/* Both have the kind of value in their lowest bits and the scope in two higher ones. */
uint64_t trk_otf1_metric_mode(uint64_t properties)
{
    uint64_t mode = (properties & OTF1_SCOPE) << 2 | (properties & OTF1_ABSOLUTE);

    return mode == OTF1_ABSOLUTE ? TRK_MODE_ABSOLUTE_POINT : mode;
}

uint64_t trk_otf1_counter_properties(uint64_t mode, uint64_t value_type)
{
    return (mode >> 2 & OTF1_SCOPE) | (mode & 15 ? OTF1_ABSOLUTE : 0) |
           (value_type == TRK_TYPE_DOUBLE ? OTF1_DOUBLE : 0) |
           (value_type == TRK_TYPE_INT64 ? OTF1_SIGNED : 0);
}

/* VampirTrace's names. A group may go on after one, as "OMP-SYNC" does. */
static const struct {
    const char *prefix, *group;
    uint8_t paradigm;
} paradigms[] = {
    { "MPI", "MPI", TRK_PARADIGM_MPI },
    { "OMP", "OMP", TRK_PARADIGM_OPENMP },
    { "PTHREAD", "PTHREAD", TRK_PARADIGM_PTHREAD },
    { "CUDA", "CUDA", TRK_PARADIGM_CUDA },
    { "CUDRV", "CUDA", TRK_PARADIGM_CUDA },
    { "VT_", "VT_API", TRK_PARADIGM_MEASUREMENT_SYSTEM },
    { "Application", "Application", TRK_PARADIGM_USER },
};

uint32_t trk_otf1_paradigm(const char *group, const char *function)
{
    for (size_t i = 0; group && i < TRK_COUNT(paradigms); i++)
        if (strncmp(group, paradigms[i].prefix, strlen(paradigms[i].prefix)) == 0)
            return paradigms[i].paradigm;

    uint32_t named = group ? trk_enum_find(TRK_ENUM_PARADIGM, group, strlen(group)) : TRK_NONE;
    return named == TRK_NONE ? trk_paradigm_of_name(function) : named;
}

const char *trk_otf1_paradigm_group(uint64_t paradigm)
{
    for (size_t i = 0; i < TRK_COUNT(paradigms); i++)
        if (paradigms[i].paradigm == paradigm)
            return paradigms[i].group;
    return trk_enum_name(TRK_ENUM_PARADIGM, paradigm);
}

/* By the type of a collective operation. */
static const uint8_t typical_ops[] = { TRK_OP_BARRIER, TRK_OP_BARRIER, TRK_OP_BCAST, TRK_OP_GATHER,
                                       TRK_OP_ALLTOALL };

uint32_t trk_otf1_op(const char *name, uint64_t type)
{
    uint32_t op = trk_op_of_function(name);

    return op != TRK_NONE ? op : typical_ops[type < TRK_COUNT(typical_ops) ? type : 0];
}

uint32_t trk_otf1_op_type(uint64_t op)
{
    /* As in VampirTrace, a scan is all-to-all and the making of a handle is a barrier. */
    uint32_t shape = trk_op_shape(op == TRK_OP_SCAN || op == TRK_OP_EXSCAN ? TRK_OP_ALLTOALL : op);
    uint32_t type = TRK_COUNT(typical_ops) - 1;

    while (type > 1 && trk_op_shape(typical_ops[type]) != shape)
        type--;
    return type;
}
