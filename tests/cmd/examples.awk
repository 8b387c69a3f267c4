# The run that the manual's examples speak of, as text: 8 ranks, 15 s, 120 time steps. Each rank
# computes for longer than the one before it, by skew seconds a step.

function event(rank, after, text) {
    now[rank] += after
    printf "%.9f\t%d\t%s\n", now[rank], rank, text
}

function call(rank, region, duration, first, last) {
    event(rank, 1e-6, "enter\tregion=" region)
    if (first) event(rank, 0, first)
    now[rank] += duration
    if (last) event(rank, 0, last)
    event(rank, 0, "leave\tregion=" region)
}

function step(rank, start, sender) {
    sender = (rank + 1) % RANKS
    event(rank, start - now[rank], "enter\tregion=timestep")
    call(rank, "MPI_Comm_rank", 2e-7)
    call(rank, "solve", 0.08 + rank * skew)
    call(rank, "MPI_Send", 1e-5, "mpi_send\treceiver=" (rank + RANKS - 1) % RANKS "\tbytes=8192")
    call(rank, "MPI_Recv", 1e-4 + (sender > rank) * skew, "", "mpi_recv\tsender=" sender "\tbytes=8192")
    call(rank, "MPI_Allreduce", start + 0.124 - now[rank], "mpi_collective_begin",
         "mpi_collective_end\top=allreduce\tsent=8\treceived=8")
    event(rank, 1e-6, "leave\tregion=timestep")
}

BEGIN {
    RANKS = 8
    for (rank = 0; rank < RANKS; rank++) {
        event(rank, 0, "enter\tregion=main")
        for (i = 0; i < 120; i++)
            step(rank, i * 0.125 + 1e-4)
        event(rank, 15 - now[rank], "leave\tregion=main")
    }
}
