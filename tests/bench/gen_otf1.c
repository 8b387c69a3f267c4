/* gen_otf1 STUB RANKS STEPS COMPRESSION: the ring exchange of gen_otf2, written by libotf.
 * Prints the number of enter, leave and message events. */
#include <otf.h>

#include "tests/bench/workload.h"

enum { MAIN = 1, STEP, SEND, RECV, KERNEL0, REGIONS = KERNEL0 + 2 * KERNELS };
enum { APPLICATION = 1, MPI };

static OTF_Writer *writer;
static uint32_t ranks, process;
static uint64_t total;

static void enter(uint64_t time, uint32_t function)
{
    OTF_Writer_writeEnter(writer, time, function, process, 0);
    total++;
}

static void leave(uint64_t time, uint32_t function)
{
    OTF_Writer_writeLeave(writer, time, function, process, 0);
    total++;
}

static void write_step(uint64_t base)
{
    uint32_t next = process % ranks + 1, previous = (process + ranks - 2) % ranks + 1;
    uint64_t t = base + 1000 + draw(500);

    enter(t, STEP);
    t = write_kernels(t, KERNEL0, enter, leave);
    enter(t += 200, SEND);
    OTF_Writer_writeSendMsg(writer, t += 50, process, next, 0, TAG, MESSAGE_BYTES, 0);
    leave(t += 900 + draw(200), SEND);
    enter(t + 200, RECV);
    t = base + 1000000 + draw(9000);
    OTF_Writer_writeRecvMsg(writer, t, process, previous, 0, TAG, MESSAGE_BYTES, 0);
    leave(t += 80 + draw(20), RECV);
    leave(t + 100 + draw(50), STEP);
    total += 2;
}

static void define_functions(void)
{
    static const char *const fixed[] = { "", "main", "step", "MPI_Send", "MPI_Recv" };
    char name[32];

    OTF_Writer_writeDefFunctionGroup(writer, 0, APPLICATION, "Application");
    OTF_Writer_writeDefFunctionGroup(writer, 0, MPI, "MPI");
    for (uint32_t f = MAIN; f < REGIONS; f++) {
        snprintf(name, sizeof name, "kernel_%02u", f - KERNEL0);
        OTF_Writer_writeDefFunction(writer, 0, f, f < KERNEL0 ? fixed[f] : name,
                                    f == SEND || f == RECV ? MPI : APPLICATION, 0);
    }
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: gen_otf1 STUB RANKS STEPS COMPRESSION\n", stderr);
        return 2;
    }
    ranks = number(argv[2]);
    writer = OTF_Writer_open(argv[1], ranks, OTF_FileManager_open(200));
    if (!writer)
        return 1;
    OTF_Writer_setCompression(writer, number(argv[4]));
    OTF_Writer_writeDefTimerResolution(writer, 0, 1000000000);
    define_functions();

    uint64_t steps = number(argv[3]);
    for (process = 1; process <= ranks; process++) {
        char name[32];
        snprintf(name, sizeof name, "Process %u", process - 1);
        OTF_Writer_writeDefProcess(writer, 0, process, name, 0);
        enter(0, MAIN);
        for (uint64_t step = 0; step < steps; step++)
            write_step(step * STEP_TICKS);
        leave(steps * STEP_TICKS, MAIN);
    }
    printf("%" PRIu64 "\n", total);
    return !OTF_Writer_close(writer);
}
