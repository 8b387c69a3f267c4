/* The messages and collectives in the tables of MPI. A communicator is only a handle there, which
 * means nothing to another process. So the records made here become events only if each process
 * uses a single one, which is then taken for the world, and if every row tells its partner. */
#include "formats/nsys/reader.h"

#if TRK_WITH_SQLITE

#include "lib/model/collective_ops.h"

enum { WORLD = 0 };

static bool has(const nsys_mpi_row *row, unsigned column)
{
    return row->present >> column & 1;
}

static uint64_t value(const nsys_mpi_row *row, unsigned column)
{
    return (uint64_t)row->values[column];
}

static trk_status add(nsys_reader *r, const nsys_mpi_row *row, bool at_end, trk_event_kind kind,
                      const uint64_t *fields, size_t count, trk_error *err)
{
    uint64_t words[NSYS_MPI_FIELDS + TRK_COLL_REQUEST] = { at_end && row->end > row->start, kind,
                                                           value(row, NSYS_REQUEST) };

    for (size_t i = 0; i < count; i++)
        words[NSYS_MPI_FIELDS + i] = fields[i];
    return trk_sorter_add(&r->records, at_end ? row->end : row->start, row->track, NSYS_MPI,
                          (trk_payload){ words, NSYS_MPI_FIELDS + count, NULL, 0 }, err);
}

static bool is_one_of(const char *name, const char *const *functions)
{
    while (*functions && strcmp(name, *functions) != 0)
        functions++;
    return *functions != NULL;
}

#define IS_ONE_OF(name, ...) is_one_of(name, (const char *const[]){ __VA_ARGS__, NULL })

static trk_event_kind message_kind(const nsys_mpi_row *row)
{
    if (IS_ONE_OF(row->name, "MPI_Send", "MPI_Ssend", "MPI_Bsend", "MPI_Rsend"))
        return TRK_EV_MPI_SEND;
    if (IS_ONE_OF(row->name, "MPI_Isend", "MPI_Issend", "MPI_Ibsend", "MPI_Irsend"))
        return TRK_EV_MPI_ISEND;
    if (IS_ONE_OF(row->name, "MPI_Sendrecv", "MPI_Sendrecv_replace"))
        return row->repeated ? TRK_EV_MPI_RECV : TRK_EV_MPI_SEND;
    return IS_ONE_OF(row->name, "MPI_Recv")    ? TRK_EV_MPI_RECV
           : IS_ONE_OF(row->name, "MPI_Irecv") ? TRK_EV_MPI_IRECV
                                               : TRK_EV_COUNT;
}

/* A wildcard is negative. */
static trk_status add_message(nsys_reader *r, const nsys_mpi_row *row, trk_error *err)
{
    trk_event_kind kind = message_kind(row);
    const uint64_t fields[] = { value(row, NSYS_PEER), WORLD, value(row, NSYS_TAG),
                                value(row, NSYS_SIZE) };

    if (IS_ONE_OF(row->name, "MPI_Probe", "MPI_Iprobe"))
        return TRK_OK;
    r->highest_peer = TRK_MAX(r->highest_peer, fields[TRK_MSG_PEER]);
    r->mpi_unclear |= kind == TRK_EV_COUNT || fields[TRK_MSG_TAG] > INT32_MAX;
    return add(r, row, kind == TRK_EV_MPI_RECV, kind, fields, TRK_COUNT(fields), err);
}

static trk_status add_collective(nsys_reader *r, const nsys_mpi_row *row, uint32_t op,
                                 trk_error *err)
{
    bool rooted = trk_op_has_root(op);
    const uint64_t fields[] = { op, WORLD, rooted ? value(row, NSYS_ROOT) : TRK_ROOT_NONE,
                                value(row, NSYS_SIZE), value(row, NSYS_RECEIVED) };

    r->highest_peer = TRK_MAX(r->highest_peer, rooted ? fields[TRK_COLL_ROOT] : 0);
    r->mpi_unclear |= rooted && !has(row, NSYS_ROOT);
    if (strncmp(row->name, "MPI_I", 5) == 0)
        return add(r, row, false, TRK_EV_NON_BLOCKING_COLLECTIVE_COMPLETE, fields,
                   TRK_COUNT(fields), err);
    TRK_TRY(add(r, row, false, TRK_EV_MPI_COLLECTIVE_BEGIN, fields, 0, err));
    return add(r, row, true, TRK_EV_MPI_COLLECTIVE_END, fields, TRK_COUNT(fields), err);
}

trk_status trk_nsys_add_mpi(nsys_reader *r, const nsys_mpi_row *row, trk_error *err)
{
    nsys_process *process = trk_nsys_process(r, r->tracks.items[row->track].key.process);

    if (has(row, NSYS_COMM) || has(row, NSYS_PEER)) {
        r->mpi_rows++;
        r->mpi_unclear |= process->has_comm && process->comm != row->values[NSYS_COMM];
        process->has_comm = true;
        process->comm = row->values[NSYS_COMM];
    }
    if (r->mpi_unclear)
        return TRK_OK;

    uint32_t op = has(row, NSYS_COMM) ? trk_op_of_function(row->name) : TRK_NONE;
    if (op != TRK_NONE)
        return add_collective(r, row, op, err);
    if (has(row, NSYS_PEER))
        return add_message(r, row, err);
    if (IS_ONE_OF(row->name, "MPI_Wait", "MPI_Waitall"))
        return add(r, row, true, NSYS_COMPLETION, NULL, 0, err);
    /* No row says whether a test has succeeded, or which request MPI_Waitany has completed. */
    r->mpi_unclear = has(row, NSYS_COMM) || has(row, NSYS_REQUEST);
    return TRK_OK;
}

#endif
