/* What an omitted field stands for. */
#include <strings.h>

#include "lib/model/builder.h"
#include "lib/model/spelling.h"

/* This list is part of the text format, so it stays as it is when trk_role_of_name learns more. */
static const char *role_of(trk_substr name)
{
    /* clang-format off */
    static const char *const roles[][2] = {
        { "barrier", "barrier" }, { "bcast", "coll_one2all" }, { "reduce_scatter", "coll_all2all" },
        { "scatter", "coll_one2all" }, { "gather", "coll_all2one" }, { "reduce", "coll_all2one" },
        { "allgather", "coll_all2all" }, { "allreduce", "coll_all2all" },
        { "alltoall", "coll_all2all" }, { "scan", "coll_other" }, { "exscan", "coll_other" },
        { "send", "point2point" }, { "bsend", "point2point" }, { "rsend", "point2point" },
        { "ssend", "point2point" }, { "recv", "point2point" },
    };
    /* clang-format on */
    size_t skip = name.len > 4 && name.at[4] == 'I' ? strlen("MPI_I") : strlen("MPI_");

    for (size_t i = 0; i < TRK_COUNT(roles); i++) {
        size_t len = strlen(roles[i][0]);
        if (name.len >= skip + len && strncasecmp(name.at + skip, roles[i][0], len) == 0)
            return roles[i][1];
    }
    return "function";
}

static const char *default_enum(const trk_schema *schema, trk_enum set, trk_substr name)
{
    static const char *const usual[TRK_ENUM_COUNT] = {
        [TRK_ENUM_TYPE] = "uint64",
        [TRK_ENUM_LOCATION_TYPE] = "cpu_thread",
        [TRK_ENUM_LOCATION_GROUP_TYPE] = "process",
        [TRK_ENUM_GROUP_TYPE] = "locations",
        [TRK_ENUM_OCCURRENCE] = "asynchronous",
        [TRK_ENUM_RECORDER] = "cpu",
        [TRK_ENUM_METRIC_MODE] = "absolute_point",
        [TRK_ENUM_BASE] = "decimal",
        [TRK_ENUM_MEASUREMENT] = "on",
    };
    bool region = schema == &trk_def_schema[TRK_DEF_REGION];
    bool mpi = name.len >= 4 && memcmp(name.at, "MPI_", 4) == 0;

    if (set == TRK_ENUM_ROLE)
        return mpi ? role_of(name) : "function";
    if (set == TRK_ENUM_PARADIGM)
        return schema->classes ? "openmp" : region && !mpi ? "user" : "mpi";
    return usual[set] ? usual[set] : trk_enum_name(set, 0);
}

static const char *default_text(const trk_schema *schema, const trk_field *field, trk_substr name)
{
    bool event = schema->classes != 0;

    switch (field->type) {
    case TRK_F_ENUM:
        return default_enum(schema, (trk_enum)field->of, name);
    case TRK_F_FLAGS:
        return "none";
    case TRK_F_TEXT:
        return "";
    case TRK_F_REF:
        if (event && strcmp(field->name, "comm") == 0)
            return TRK_WORLD_NAME;
        return field->of == TRK_STRINGS ? "" : event && field->of == TRK_REGIONS ? NULL : "-";
    case TRK_F_RANK:
        return schema->classes & TRK_CLASS_P2P ? NULL : strcmp(field->name, "root") ? "0" : "-";
    case TRK_F_VALUE:
        return NULL;
    default:
        return field->flags & TRK_DERIVED ? "-" : "0";
    }
}

trk_substr trk_field_default(const trk_schema *schema, const trk_field *field, trk_substr name)
{
    if (field == &trk_def_schema[TRK_DEF_REGION].fields[TRK_REGION_CANONICAL])
        return name;

    const char *text = default_text(schema, field, name);
    return text ? trk_substr_of(text) : (trk_substr){ NULL, 0 };
}
