/* The rows of the schema. The names are those of the text format, and so a promise to users. */
#include "lib/model/schema.h"

/* clang-format off */
#define U32(name)          { name, TRK_F_U32, 0, 0 }
#define U64(name)          { name, TRK_F_U64, 0, 0 }
#define I64(name)          { name, TRK_F_I64, 0, 0 }
#define TIME(name)         { name, TRK_F_TIME, 0, 0 }
#define TEXT(name)         { name, TRK_F_TEXT, 0, 0 }
#define VALUE(name)        { name, TRK_F_VALUE, 0, 0 }
#define ENUM(name, set)    { name, TRK_F_ENUM, TRK_ENUM_##set, 0 }
#define FLAGS(name, set)   { name, TRK_F_FLAGS, TRK_ENUM_##set, 0 }
#define REF(name, table)   { name, TRK_F_REF, TRK_##table, 0 }
#define RANK(name, word)   { name, TRK_F_RANK, word, 0 }
#define MEMBER(name, word) { name, TRK_F_MEMBER, word, 0 }
#define STRING(name)       REF(name, STRINGS)
#define MANY(name, type, of) { name, TRK_F_##type, of, TRK_REPEATS }
#define NO_FIELDS          { NULL, 0, 0, 0 }

#define COMM          REF("comm", COMMS)
#define WIN           REF("win", RMA_WINS)
#define HANDLE        REF("handle", IO_HANDLES)
#define CONTEXT       REF("context", CALLING_CONTEXTS)
#define MODEL         ENUM("model", PARADIGM)
#define STATUS        FLAGS("status", IO_STATUS_FLAGS)
#define LOCK_TYPE     ENUM("type", LOCK_TYPE)
#define MESSAGE(peer) RANK(peer, TRK_MSG_COMM), COMM, U32("tag"), U64("bytes")
#define TRAFFIC       U64("sent"), U64("received")
#define COLLECTIVE    ENUM("op", COLLECTIVE_OP), COMM, RANK("root", TRK_COLL_COMM), TRAFFIC
#define REMOTE        WIN, RANK("remote", TRK_RMA_WIN)
#define LOCK          U32("lock"), U32("order")
#define TASK          REF("team", COMMS), RANK("creator", TRK_TASK_TEAM), U32("generation")
#define THREAD        REF("contingent", COMMS), U64("sequence")
#define NAME          STRING("name")
#define PROPERTY      NAME, VALUE("value")

enum {
    IN_REGION = TRK_CLASS_REGION,
    IN_MPI = TRK_CLASS_MPI,
    IN_P2P = TRK_CLASS_MPI | TRK_CLASS_P2P,
    IN_COLLECTIVE = TRK_CLASS_MPI | TRK_CLASS_COLLECTIVE,
    IN_RMA = TRK_CLASS_RMA,
    IN_THREAD = TRK_CLASS_THREAD,
    IN_TASK = TRK_CLASS_THREAD | TRK_CLASS_TASK,
    IN_LOCK = TRK_CLASS_THREAD | TRK_CLASS_LOCK,
    IN_IO = TRK_CLASS_IO,
    IN_METRIC = TRK_CLASS_METRIC,
    IN_PARAMETER = TRK_CLASS_PARAMETER,
    IN_SAMPLE = TRK_CLASS_REGION | TRK_CLASS_SAMPLE,
    IN_PROGRAM = TRK_CLASS_PROGRAM,
    IN_MEASUREMENT = TRK_CLASS_MEASUREMENT
};

/* The columns that say what an event opens and closes. */
#define KEY(field) (1 << (field))
enum { FIRST = KEY(0), TWO = FIRST | KEY(1), THREE = TWO | KEY(2) }; /* keys of the first fields */

#define TO_ANY(effect, family, key)     .group = { TRK_FAMILY_##family, TRK_##effect, key },
#define DOES(effect, family, key, kind) \
    .group = { TRK_FAMILY_##family, TRK_##effect, key }, .opener = TRK_EV_##kind,
#define ALONE(family)                   .group = { TRK_FAMILY_##family, TRK_STANDS_ALONE, 0 },
#define LIFETIME(effect, family, key)   .lifetime = { TRK_FAMILY_##family, TRK_##effect, key },
#define USES_HANDLE                     LIFETIME(OBSERVES, IO_HANDLE, FIRST)

#define PART(kind, text, class, columns, ...) \
    [TRK_EV_##kind] = { columns .name = text, .fields = { __VA_ARGS__ }, .classes = IN_##class }
#define EVENT(kind, text, class, ...) \
    [TRK_EV_##kind] = { .name = text, .fields = { __VA_ARGS__ }, .classes = IN_##class }

const trk_schema trk_event_schema[TRK_EV_COUNT] = {
    EVENT(BUFFER_FLUSH, "buffer_flush", MEASUREMENT, TIME("stop")),
    EVENT(MEASUREMENT_ON_OFF, "measurement_on_off", MEASUREMENT, ENUM("mode", MEASUREMENT)),
    EVENT(ENTER, "enter", REGION, REF("region", REGIONS)),
    EVENT(LEAVE, "leave", REGION, REF("region", REGIONS)),

    PART(MPI_SEND, "mpi_send", P2P, ALONE(REQUEST), MESSAGE("receiver")),
    PART(MPI_ISEND, "mpi_isend", P2P, DOES(OPENS, REQUEST, KEY(TRK_MSG_REQUEST), MPI_ISEND),
         MESSAGE("receiver"), U64("request")),
    PART(MPI_ISEND_COMPLETE, "mpi_isend_complete", P2P,
         DOES(CLOSES, REQUEST, FIRST, MPI_ISEND), U64("request")),
    PART(MPI_IRECV_REQUEST, "mpi_irecv_request", P2P,
         DOES(OPENS, REQUEST, FIRST, MPI_IRECV_REQUEST), U64("request")),
    PART(MPI_RECV, "mpi_recv", P2P, ALONE(REQUEST), MESSAGE("sender")),
    PART(MPI_IRECV, "mpi_irecv", P2P,
         DOES(CLOSES, REQUEST, KEY(TRK_MSG_REQUEST), MPI_IRECV_REQUEST),
         MESSAGE("sender"), U64("request")),
    PART(MPI_REQUEST_TEST, "mpi_request_test", P2P,
         TO_ANY(OBSERVES, REQUEST, FIRST), U64("request")),
    PART(MPI_REQUEST_CANCELLED, "mpi_request_cancelled", P2P,
         TO_ANY(CLOSES, REQUEST, FIRST), U64("request")),
    PART(MPI_COLLECTIVE_BEGIN, "mpi_collective_begin", COLLECTIVE,
         DOES(OPENS, COLLECTIVE, 0, MPI_COLLECTIVE_BEGIN), NO_FIELDS),
    PART(MPI_COLLECTIVE_END, "mpi_collective_end", COLLECTIVE,
         DOES(CLOSES, COLLECTIVE, 0, MPI_COLLECTIVE_BEGIN), COLLECTIVE),

    PART(OMP_FORK, "omp_fork", THREAD, DOES(OPENS, TEAM, 0, OMP_FORK), U32("threads")),
    PART(OMP_JOIN, "omp_join", THREAD, DOES(CLOSES, TEAM, 0, OMP_FORK), NO_FIELDS),
    PART(OMP_ACQUIRE_LOCK, "omp_acquire_lock", LOCK,
         DOES(OPENS, LOCK, TWO, OMP_ACQUIRE_LOCK), LOCK),
    PART(OMP_RELEASE_LOCK, "omp_release_lock", LOCK,
         DOES(CLOSES, LOCK, TWO, OMP_ACQUIRE_LOCK), LOCK),
    PART(OMP_TASK_CREATE, "omp_task_create", TASK,
         DOES(OPENS, TASK, FIRST, OMP_TASK_CREATE), U64("task")),
    PART(OMP_TASK_SWITCH, "omp_task_switch", TASK,
         DOES(CONTINUES, TASK, FIRST, OMP_TASK_CREATE), U64("task")),
    PART(OMP_TASK_COMPLETE, "omp_task_complete", TASK,
         DOES(CLOSES, TASK, FIRST, OMP_TASK_CREATE), U64("task")),

    EVENT(METRIC, "metric", METRIC, REF("metric", METRICS), MANY("value", SAMPLE, 0)),
    EVENT(PARAMETER_STRING, "parameter_string", PARAMETER,
          REF("parameter", PARAMETERS), STRING("value")),
    EVENT(PARAMETER_INT, "parameter_int", PARAMETER, REF("parameter", PARAMETERS), I64("value")),
    EVENT(PARAMETER_UNSIGNED_INT, "parameter_unsigned_int", PARAMETER,
          REF("parameter", PARAMETERS), U64("value")),

    PART(RMA_WIN_CREATE, "rma_win_create", RMA, ALONE(WINDOW) LIFETIME(OPENS, WINDOW, FIRST), WIN),
    PART(RMA_WIN_DESTROY, "rma_win_destroy", RMA,
         ALONE(WINDOW) LIFETIME(CLOSES, WINDOW, FIRST), WIN),
    PART(RMA_COLLECTIVE_BEGIN, "rma_collective_begin", RMA,
         DOES(OPENS, RMA_COLLECTIVE, 0, RMA_COLLECTIVE_BEGIN), NO_FIELDS),
    PART(RMA_COLLECTIVE_END, "rma_collective_end", RMA,
         DOES(CLOSES, RMA_COLLECTIVE, 0, RMA_COLLECTIVE_BEGIN),
         ENUM("op", COLLECTIVE_OP), FLAGS("level", RMA_SYNC_LEVEL), WIN,
         RANK("root", TRK_RMA_COLL_WIN), TRAFFIC),
    EVENT(RMA_GROUP_SYNC, "rma_group_sync", RMA,
          FLAGS("level", RMA_SYNC_LEVEL), WIN, REF("group", GROUPS)),
    PART(RMA_REQUEST_LOCK, "rma_request_lock", RMA,
         TO_ANY(OPENS, RMA_LOCK, THREE), REMOTE, U64("lock"), LOCK_TYPE),
    PART(RMA_ACQUIRE_LOCK, "rma_acquire_lock", RMA,
         TO_ANY(OPENS, RMA_LOCK, THREE), REMOTE, U64("lock"), LOCK_TYPE),
    EVENT(RMA_TRY_LOCK, "rma_try_lock", RMA, REMOTE, U64("lock"), LOCK_TYPE),
    PART(RMA_RELEASE_LOCK, "rma_release_lock", RMA,
         TO_ANY(CLOSES, RMA_LOCK, THREE), REMOTE, U64("lock")),
    EVENT(RMA_SYNC, "rma_sync", RMA, REMOTE, ENUM("type", RMA_SYNC_TYPE)),
    EVENT(RMA_WAIT_CHANGE, "rma_wait_change", RMA, WIN),
    PART(RMA_PUT, "rma_put", RMA, TO_ANY(OPENS, RMA_TRANSFER, FIRST | KEY(TRK_RMA_MATCH)),
         REMOTE, U64("bytes"), U64("match")),
    PART(RMA_GET, "rma_get", RMA, TO_ANY(OPENS, RMA_TRANSFER, FIRST | KEY(TRK_RMA_MATCH)),
         REMOTE, U64("bytes"), U64("match")),
    PART(RMA_ATOMIC, "rma_atomic", RMA, TO_ANY(OPENS, RMA_TRANSFER, FIRST | KEY(TRK_ATOMIC_MATCH)),
         REMOTE, ENUM("type", RMA_ATOMIC_TYPE), TRAFFIC, U64("match")),
    PART(RMA_OP_COMPLETE_BLOCKING, "rma_op_complete_blocking", RMA,
         TO_ANY(CLOSES, RMA_TRANSFER, TWO), WIN, U64("match")),
    PART(RMA_OP_COMPLETE_NON_BLOCKING, "rma_op_complete_non_blocking", RMA,
         TO_ANY(CLOSES, RMA_TRANSFER, TWO), WIN, U64("match")),
    PART(RMA_OP_TEST, "rma_op_test", RMA, TO_ANY(OBSERVES, RMA_TRANSFER, TWO), WIN, U64("match")),
    PART(RMA_OP_COMPLETE_REMOTE, "rma_op_complete_remote", RMA,
         TO_ANY(OBSERVES, RMA_TRANSFER, TWO), WIN, U64("match")),

    PART(THREAD_FORK, "thread_fork", THREAD,
         DOES(OPENS, TEAM, FIRST, THREAD_FORK), MODEL, U32("threads")),
    PART(THREAD_JOIN, "thread_join", THREAD, DOES(CLOSES, TEAM, FIRST, THREAD_FORK), MODEL),
    PART(THREAD_TEAM_BEGIN, "thread_team_begin", THREAD,
         DOES(OPENS, TEAM, FIRST, THREAD_TEAM_BEGIN), REF("team", COMMS)),
    PART(THREAD_TEAM_END, "thread_team_end", THREAD,
         DOES(CLOSES, TEAM, FIRST, THREAD_TEAM_BEGIN), REF("team", COMMS)),
    PART(THREAD_ACQUIRE_LOCK, "thread_acquire_lock", LOCK,
         DOES(OPENS, LOCK, THREE, THREAD_ACQUIRE_LOCK), MODEL, LOCK),
    PART(THREAD_RELEASE_LOCK, "thread_release_lock", LOCK,
         DOES(CLOSES, LOCK, THREE, THREAD_ACQUIRE_LOCK), MODEL, LOCK),
    PART(THREAD_TASK_CREATE, "thread_task_create", TASK,
         DOES(OPENS, TASK, THREE, THREAD_TASK_CREATE), TASK),
    PART(THREAD_TASK_SWITCH, "thread_task_switch", TASK,
         DOES(CONTINUES, TASK, THREE, THREAD_TASK_CREATE), TASK),
    PART(THREAD_TASK_COMPLETE, "thread_task_complete", TASK,
         DOES(CLOSES, TASK, THREE, THREAD_TASK_CREATE), TASK),
    PART(THREAD_CREATE, "thread_create", THREAD,
         ALONE(THREAD) LIFETIME(OPENS, THREAD_START, TWO), THREAD),
    PART(THREAD_BEGIN, "thread_begin", THREAD,
         DOES(OPENS, THREAD, 0, THREAD_BEGIN) LIFETIME(CLOSES, THREAD_START, TWO), THREAD),
    PART(THREAD_WAIT, "thread_wait", THREAD,
         ALONE(THREAD) LIFETIME(CLOSES, THREAD_WAIT, TWO), THREAD),
    PART(THREAD_END, "thread_end", THREAD,
         DOES(CLOSES, THREAD, 0, THREAD_BEGIN) LIFETIME(OPENS, THREAD_WAIT, TWO), THREAD),

    EVENT(CALLING_CONTEXT_ENTER, "calling_context_enter", REGION, CONTEXT, U32("unwind")),
    EVENT(CALLING_CONTEXT_LEAVE, "calling_context_leave", REGION, CONTEXT),
    EVENT(CALLING_CONTEXT_SAMPLE, "calling_context_sample", SAMPLE,
          CONTEXT, U32("unwind"), REF("generator", INTERRUPT_GENERATORS)),

    PART(IO_CREATE_HANDLE, "io_create_handle", IO,
         ALONE(IO_HANDLE) LIFETIME(OPENS, IO_HANDLE, FIRST),
         HANDLE, ENUM("mode", IO_ACCESS), FLAGS("creation", IO_CREATION_FLAGS), STATUS),
    PART(IO_DESTROY_HANDLE, "io_destroy_handle", IO,
         ALONE(IO_HANDLE) LIFETIME(CLOSES, IO_HANDLE, FIRST), HANDLE),
    PART(IO_DUPLICATE_HANDLE, "io_duplicate_handle", IO,
         ALONE(IO_HANDLE) LIFETIME(OPENS, IO_HANDLE, KEY(1)),
         HANDLE, REF("new", IO_HANDLES), STATUS),
    PART(IO_SEEK, "io_seek", IO,
         USES_HANDLE, HANDLE, I64("offset"), ENUM("whence", IO_WHENCE), U64("result")),
    PART(IO_CHANGE_STATUS_FLAGS, "io_change_status_flags", IO, USES_HANDLE, HANDLE, STATUS),
    EVENT(IO_DELETE_FILE, "io_delete_file", IO,
          REF("paradigm", IO_PARADIGMS), REF("file", IO_FILES)),
    PART(IO_OPERATION_BEGIN, "io_operation_begin", IO,
         DOES(OPENS, IO_OPERATION, FIRST | KEY(TRK_IO_BEGIN_MATCH), IO_OPERATION_BEGIN)
         USES_HANDLE,
         HANDLE, ENUM("mode", IO_MODE), FLAGS("flags", IO_OPERATION_FLAGS),
         U64("bytes"), U64("match")),
    PART(IO_OPERATION_TEST, "io_operation_test", IO,
         DOES(OBSERVES, IO_OPERATION, TWO, IO_OPERATION_BEGIN), HANDLE, U64("match")),
    PART(IO_OPERATION_ISSUED, "io_operation_issued", IO,
         DOES(CONTINUES, IO_OPERATION, TWO, IO_OPERATION_BEGIN), HANDLE, U64("match")),
    PART(IO_OPERATION_COMPLETE, "io_operation_complete", IO,
         DOES(CLOSES, IO_OPERATION, FIRST | KEY(TRK_IO_END_MATCH), IO_OPERATION_BEGIN),
         HANDLE, U64("bytes"), U64("match")),
    PART(IO_OPERATION_CANCELLED, "io_operation_cancelled", IO,
         DOES(CLOSES, IO_OPERATION, TWO, IO_OPERATION_BEGIN), HANDLE, U64("match")),
    PART(IO_ACQUIRE_LOCK, "io_acquire_lock", IO,
         DOES(OPENS, IO_LOCK, FIRST, IO_ACQUIRE_LOCK) USES_HANDLE, HANDLE, LOCK_TYPE),
    PART(IO_RELEASE_LOCK, "io_release_lock", IO,
         DOES(CLOSES, IO_LOCK, FIRST, IO_ACQUIRE_LOCK) USES_HANDLE, HANDLE, LOCK_TYPE),
    PART(IO_TRY_LOCK, "io_try_lock", IO, USES_HANDLE, HANDLE, LOCK_TYPE),

    PART(PROGRAM_BEGIN, "program_begin", PROGRAM,
         DOES(OPENS, PROGRAM, 0, PROGRAM_BEGIN), NAME, MANY("argument", REF, TRK_STRINGS)),
    PART(PROGRAM_END, "program_end", PROGRAM,
         DOES(CLOSES, PROGRAM, 0, PROGRAM_BEGIN), I64("status")),
    PART(NON_BLOCKING_COLLECTIVE_REQUEST, "non_blocking_collective_request", COLLECTIVE,
         DOES(OPENS, REQUEST, FIRST, NON_BLOCKING_COLLECTIVE_REQUEST), U64("request")),
    PART(NON_BLOCKING_COLLECTIVE_COMPLETE, "non_blocking_collective_complete", COLLECTIVE,
         DOES(CLOSES, REQUEST, KEY(TRK_COLL_REQUEST), NON_BLOCKING_COLLECTIVE_REQUEST),
         COLLECTIVE, U64("request")),
    PART(COMM_CREATE, "comm_create", MPI, ALONE(COMM) LIFETIME(OPENS, COMM, FIRST), COMM),
    PART(COMM_DESTROY, "comm_destroy", MPI, ALONE(COMM) LIFETIME(CLOSES, COMM, FIRST), COMM),
};

#define DEF(kind, name, home, ...) [TRK_DEF_##kind] = { name, { __VA_ARGS__ }, .table = TRK_##home }

const trk_schema trk_def_schema[TRK_DEF_COUNT] = {
    DEF(TRACE, "trace", DETAILS,
        TEXT("machine"), TEXT("creator"), TEXT("description"), U64("uid")),
    DEF(TRACE_PROPERTY, "trace_property", DETAILS, TEXT("name"), TEXT("value")),
    DEF(PARADIGM, "paradigm", DETAILS,
        ENUM("paradigm", PARADIGM), NAME, ENUM("class", PARADIGM_CLASS)),
    DEF(PARADIGM_PROPERTY, "paradigm_property", DETAILS,
        ENUM("paradigm", PARADIGM), ENUM("property", PARADIGM_PROPERTY), VALUE("value")),
    DEF(ATTRIBUTE, "attribute", ATTRIBUTES, NAME, ENUM("type", TYPE), STRING("description")),
    DEF(PARAMETER, "parameter", PARAMETERS, NAME, ENUM("type", PARAMETER_TYPE)),

    DEF(NODE, "node", NODES, NAME, STRING("class"), REF("parent", NODES)),
    DEF(NODE_PROPERTY, "node_property", DETAILS, REF("node", NODES), PROPERTY),
    DEF(NODE_DOMAIN, "node_domain", DETAILS, REF("node", NODES), ENUM("domain", DOMAIN)),
    DEF(LOCATION_GROUP, "location_group", LOCATION_GROUPS, NAME,
        ENUM("type", LOCATION_GROUP_TYPE), REF("node", NODES), REF("creator", LOCATION_GROUPS)),
    DEF(LOCATION_GROUP_PROPERTY, "location_group_property", DETAILS,
        REF("group", LOCATION_GROUPS), PROPERTY),
    DEF(LOCATION, "location", LOCATIONS, NAME, ENUM("type", LOCATION_TYPE),
        { "events", TRK_F_U64, 0, TRK_DERIVED }, REF("group", LOCATION_GROUPS)),
    DEF(LOCATION_PROPERTY, "location_property", DETAILS, REF("location", LOCATIONS), PROPERTY),

    DEF(REGION, "region", REGIONS, NAME, ENUM("role", ROLE), ENUM("paradigm", PARADIGM),
        STRING("file"), U32("begin"), U32("end"), STRING("canonical"), STRING("description"),
        FLAGS("flags", REGION_FLAGS)),
    DEF(CALLSITE, "callsite", CALLSITES,
        STRING("file"), U32("line"), REF("entered", REGIONS), REF("left", REGIONS)),
    DEF(CALLPATH, "callpath", CALLPATHS, REF("parent", CALLPATHS), REF("region", REGIONS)),
    DEF(CALLPATH_PARAMETER, "callpath_parameter", DETAILS,
        REF("callpath", CALLPATHS), REF("parameter", PARAMETERS), VALUE("value")),
    DEF(SOURCE_LOCATION, "source_location", SOURCE_LOCATIONS, STRING("file"), U32("line")),
    DEF(CALLING_CONTEXT, "calling_context", CALLING_CONTEXTS,
        REF("region", REGIONS), REF("source", SOURCE_LOCATIONS), REF("parent", CALLING_CONTEXTS)),
    DEF(CALLING_CONTEXT_PROPERTY, "calling_context_property", DETAILS, CONTEXT, PROPERTY),
    DEF(INTERRUPT_GENERATOR, "interrupt_generator", INTERRUPT_GENERATORS, NAME,
        ENUM("mode", INTERRUPT_MODE), ENUM("base", BASE), I64("exponent"), U64("period")),

    DEF(GROUP, "group", GROUPS, NAME, ENUM("type", GROUP_TYPE), ENUM("paradigm", PARADIGM),
        FLAGS("flags", GROUP_FLAGS), MANY("member", MEMBER, TRK_GROUP_TYPE)),
    DEF(COMM, "comm", COMMS,
        NAME, REF("group", GROUPS), REF("parent", COMMS), FLAGS("flags", COMM_FLAGS)),
    DEF(INTER_COMM, "inter_comm", COMMS, NAME, REF("group_a", GROUPS), REF("group_b", GROUPS),
        REF("common", COMMS), FLAGS("flags", COMM_FLAGS)),
    DEF(RMA_WIN, "rma_win", RMA_WINS, NAME, COMM, FLAGS("flags", COMM_FLAGS)),
    DEF(CART_DIMENSION, "cart_dimension", CART_DIMENSIONS,
        NAME, U32("size"), ENUM("periodic", BOOLEAN)),
    DEF(CART_TOPOLOGY, "cart_topology", CART_TOPOLOGIES,
        NAME, COMM, MANY("dimension", REF, TRK_CART_DIMENSIONS)),
    DEF(CART_COORDINATE, "cart_coordinate", DETAILS, REF("topology", CART_TOPOLOGIES),
        RANK("rank", TRK_COORDINATE_TOPOLOGY), MANY("coordinate", U32, 0)),

    DEF(METRIC_MEMBER, "metric_member", METRIC_MEMBERS, NAME, STRING("description"),
        ENUM("type", METRIC_TYPE), ENUM("mode", METRIC_MODE), ENUM("value_type", TYPE),
        ENUM("base", BASE), I64("exponent"), STRING("unit")),
    DEF(METRIC_CLASS, "metric_class", METRICS, ENUM("occurrence", OCCURRENCE),
        ENUM("recorder", RECORDER), MANY("member", REF, TRK_METRIC_MEMBERS)),
    DEF(METRIC_INSTANCE, "metric_instance", METRICS, REF("class", METRICS),
        REF("recorder", LOCATIONS), ENUM("scope", METRIC_SCOPE),
        MEMBER("target", TRK_INSTANCE_SCOPE)),
    DEF(METRIC_RECORDER, "metric_recorder", DETAILS,
        REF("metric", METRICS), REF("recorder", LOCATIONS)),

    DEF(IO_PARADIGM, "io_paradigm", IO_PARADIGMS, STRING("identification"), NAME,
        ENUM("class", IO_PARADIGM_CLASS), FLAGS("flags", IO_PARADIGM_FLAGS),
        MANY("property", ENUM, TRK_ENUM_IO_PARADIGM_PROPERTY), MANY("value", VALUE, 0)),
    DEF(IO_REGULAR_FILE, "io_regular_file", IO_FILES, NAME, REF("scope", NODES)),
    DEF(IO_DIRECTORY, "io_directory", IO_FILES, NAME, REF("scope", NODES)),
    DEF(IO_FILE_PROPERTY, "io_file_property", DETAILS, REF("file", IO_FILES), PROPERTY),
    DEF(IO_HANDLE, "io_handle", IO_HANDLES, NAME, REF("file", IO_FILES),
        REF("paradigm", IO_PARADIGMS), FLAGS("flags", IO_HANDLE_FLAGS), COMM,
        REF("parent", IO_HANDLES)),
    DEF(IO_HANDLE_STATE, "io_handle_state", DETAILS, HANDLE, ENUM("mode", IO_ACCESS), STATUS),

    DEF(MARKER_CLASS, "marker_class", MARKER_CLASSES,
        TEXT("group"), TEXT("category"), ENUM("severity", SEVERITY)),
    DEF(MARKER, "marker", DETAILS, TIME("time"), U64("duration"), REF("class", MARKER_CLASSES),
        ENUM("scope", MARKER_SCOPE), MEMBER("target", TRK_MARKER_SCOPE), TEXT("text")),
};

const char *const trk_class_names[TRK_CLASS_COUNT] = {
    "region", "mpi", "p2p", "collective", "rma", "thread", "task", "lock", "io", "metric",
    "parameter", "sample", "program", "measurement",
};

const char *const trk_table_names[TRK_TABLE_COUNT] = {
    "string", "attribute", "io_paradigm", "node", "location_group", "location", "region",
    "callsite", "callpath", "metric_member", "group", "metric", "comm", "parameter", "rma_win",
    "cart_dimension", "cart_topology", "source_location", "calling_context",
    "interrupt_generator", "io_file", "io_handle", "marker_class", "detail",
};
/* clang-format on */
