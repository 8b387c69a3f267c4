/* The wording of otf2-print 3.0.2. */
#ifndef TRK_OTF2_PRINT_LINES_H
#define TRK_OTF2_PRINT_LINES_H

#include "lib/model/schema.h"

typedef struct {
    const char *text; /* what follows the time; $N stands for field N of the schema */
    const char *name; /* NULL if it is the schema's, in capitals */
} trk_print_line;

/* clang-format off */
#define ENVELOPE   ": $0, Communicator: $1, Tag: $2, Length: $3"
#define REQUEST    "Request: $0"
#define COLLECTIVE "Operation: $0, Communicator: $1, Root: $2, Sent: $3, Received: $4"
#define OMP_LOCK   "Lock: $0, Acquisition Order: $1"
#define PARAMETER  "Parameter: $0, Value: $1"
#define WINDOW     "Window: $0"
#define REMOTE     WINDOW ", Remote: $1"
#define RMA_LOCK   REMOTE ", Lock: $2, Type: $3"
#define TRANSFER   REMOTE ", Bytes: $2, Matching: $3"
#define RMA_OP     WINDOW ", Matching: $1"
#define LOCK       "Model: $0, Lock: $1, Acquisition Order: $2"
#define TEAM       "Thread Team: $0"
#define TASK       TEAM ", Creating Thread: $1, Generation Number: $2"
#define THREAD     "Thread Contingent: $0, Sequence Count: $1"
#define CONTEXT    "Calling Context: $0"
#define HANDLE     "Handle: $0"
#define IO_OP      HANDLE ", Matching Id: $1"
#define IO_LOCK    HANDLE ", Type: $1"

#define LINE(kind, text)          [TRK_EV_##kind] = { text, NULL }
#define RENAMED(kind, name, text) [TRK_EV_##kind] = { text, name }

/* By kind. One without a row has no text. */
static const trk_print_line trk_print_lines[TRK_EV_COUNT] = {
    LINE(BUFFER_FLUSH, "Stop Time: $0"),
    LINE(MEASUREMENT_ON_OFF, "Mode: $0"),
    LINE(ENTER, "Region: $0"),
    LINE(LEAVE, "Region: $0"),

    LINE(MPI_SEND, "Receiver" ENVELOPE),
    LINE(MPI_ISEND, "Receiver" ENVELOPE ", Request: $4"),
    LINE(MPI_ISEND_COMPLETE, REQUEST),
    LINE(MPI_IRECV_REQUEST, REQUEST),
    LINE(MPI_RECV, "Sender" ENVELOPE),
    LINE(MPI_IRECV, "Sender" ENVELOPE ", Request: $4"),
    LINE(MPI_REQUEST_TEST, REQUEST),
    LINE(MPI_REQUEST_CANCELLED, REQUEST),
    LINE(MPI_COLLECTIVE_END, COLLECTIVE),

    LINE(OMP_FORK, "# Requested Threads: $0"),
    LINE(OMP_ACQUIRE_LOCK, OMP_LOCK),
    LINE(OMP_RELEASE_LOCK, OMP_LOCK),
    LINE(OMP_TASK_CREATE, "Task: $0"),
    LINE(OMP_TASK_SWITCH, "Task: $0"),
    LINE(OMP_TASK_COMPLETE, "Task: $0"),

    LINE(METRIC, "Metric: $0, $1"),
    LINE(PARAMETER_STRING, PARAMETER),
    RENAMED(PARAMETER_INT, "PARAMETER_INT64", PARAMETER),
    RENAMED(PARAMETER_UNSIGNED_INT, "PARAMETER_UINT64", PARAMETER),

    LINE(RMA_WIN_CREATE, WINDOW),
    LINE(RMA_WIN_DESTROY, WINDOW),
    LINE(RMA_COLLECTIVE_END,
         "Operation: $0, Window: $2, Level of Synchronicity: $1, Root: $3, Sent: $4, Received: $5"),
    LINE(RMA_GROUP_SYNC, "Level of Synchronicity: $0, Window: $1, Group: $2"),
    LINE(RMA_REQUEST_LOCK, RMA_LOCK),
    LINE(RMA_ACQUIRE_LOCK, RMA_LOCK),
    LINE(RMA_TRY_LOCK, RMA_LOCK),
    LINE(RMA_RELEASE_LOCK, REMOTE ", Lock: $2"),
    LINE(RMA_SYNC, REMOTE ", Sync Type: $2"),
    LINE(RMA_WAIT_CHANGE, WINDOW),
    LINE(RMA_PUT, TRANSFER),
    LINE(RMA_GET, TRANSFER),
    LINE(RMA_ATOMIC, REMOTE ", Type: $2, Sent: $3, Received: $4, Matching: $5"),
    LINE(RMA_OP_COMPLETE_BLOCKING, RMA_OP),
    LINE(RMA_OP_COMPLETE_NON_BLOCKING, RMA_OP),
    LINE(RMA_OP_TEST, RMA_OP),
    LINE(RMA_OP_COMPLETE_REMOTE, RMA_OP),

    LINE(THREAD_FORK, "Model: $0, # Requested Threads: $1"),
    LINE(THREAD_JOIN, "Model: $0"),
    LINE(THREAD_TEAM_BEGIN, TEAM),
    LINE(THREAD_TEAM_END, TEAM),
    LINE(THREAD_ACQUIRE_LOCK, LOCK),
    LINE(THREAD_RELEASE_LOCK, LOCK),
    LINE(THREAD_TASK_CREATE, TASK),
    LINE(THREAD_TASK_SWITCH, TASK),
    LINE(THREAD_TASK_COMPLETE, TASK),
    LINE(THREAD_CREATE, THREAD),
    LINE(THREAD_BEGIN, THREAD),
    LINE(THREAD_WAIT, THREAD),
    LINE(THREAD_END, THREAD),

    LINE(CALLING_CONTEXT_ENTER, CONTEXT ", Unwind Distance: $1"),
    LINE(CALLING_CONTEXT_LEAVE, CONTEXT),
    LINE(CALLING_CONTEXT_SAMPLE, CONTEXT ", Unwind Distance: $1, Interrupt Generator: $2"),

    LINE(IO_CREATE_HANDLE, HANDLE ", Access Mode: $1, Creation Flags: $2, Status Flags: $3"),
    LINE(IO_DESTROY_HANDLE, HANDLE),
    LINE(IO_DUPLICATE_HANDLE, "Old Handle: $0, New Handle: $1, Status Flags: $2"),
    LINE(IO_SEEK, HANDLE ", Offset Request: $1, Whence: $2, Offset Result: $3"),
    RENAMED(IO_CHANGE_STATUS_FLAGS, "IO_CHANGE_FLAGS", HANDLE ", Status Flags: $1"),
    LINE(IO_DELETE_FILE, "I/O Paradigm: $0, File: $1"),
    LINE(IO_OPERATION_BEGIN,
         HANDLE ", Mode: $1, Operation Flags: $2, Bytes Request: $3, Matching Id: $4"),
    LINE(IO_OPERATION_TEST, IO_OP),
    LINE(IO_OPERATION_ISSUED, IO_OP),
    LINE(IO_OPERATION_COMPLETE, HANDLE ", Bytes Result: $1, Matching Id: $2"),
    LINE(IO_OPERATION_CANCELLED, IO_OP),
    LINE(IO_ACQUIRE_LOCK, IO_LOCK),
    LINE(IO_RELEASE_LOCK, IO_LOCK),
    LINE(IO_TRY_LOCK, IO_LOCK),

    LINE(PROGRAM_BEGIN, "Name: $0, $1"),
    LINE(PROGRAM_END, "Exit status: $0"),
    LINE(NON_BLOCKING_COLLECTIVE_REQUEST, REQUEST),
    LINE(NON_BLOCKING_COLLECTIVE_COMPLETE, COLLECTIVE ", Request: $5"),
    LINE(COMM_CREATE, "Communicator: $0"),
    LINE(COMM_DESTROY, "Communicator: $0"),
};
/* clang-format on */

#endif
