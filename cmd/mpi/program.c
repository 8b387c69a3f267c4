#include "cmd/mpi/program.h"

#include <stdio.h>

#define WRITES_TRACE "OUTPUT is an otf2, otf1 or epik trace on the same file system.\n"

typedef struct {
    const char *name;
    int (*main)(int argc, char **argv);
    const char *arguments; /* of its example */
} shared_command;

static const shared_command commands[] = {
    { "tconv", tconv_main, " -o out/run.otf" },
    { "tfilter", tfilter_main, " --time 1.5s:2s -o out/run.otf" },
    { "tcheck", tcheck_main, "" },
    { "tinfo", tinfo_main, " --profile --by path" },
    { "tanalyze", tanalyze_main, " -o report.html" },
    { "tindex", tindex_main, "" },
    { "tview", tview_main, " --analyze -o timeline.svg" },
};

static const shared_command *chosen;

/* Takes the place of the cli_main that the plain commands have. */
int cli_main(const cli_command *command, int argc, char **argv)
{
    cli_command parallel = *command;
    char name[32], about[512], examples[128];

    snprintf(name, sizeof name, "%s-mpi", command->name);
    snprintf(
        about, sizeof about,
        "Do the job of %s on several MPI ranks, which share out the trace's processes.\n"
        "INPUT is a trace on a file system that all ranks see; tracekit-mpi(1) has the formats.\n"
        "%s-j and --memory are for each rank.\n",
        command->name, command->writes_trace ? WRITES_TRACE : "");
    snprintf(examples, sizeof examples, "  mpirun -n 4 %s run/traces.otf2%s\n", name,
             chosen->arguments);
    parallel.name = name;
    parallel.about = about;
    parallel.examples = examples;
    parallel.join_cluster = cli_join_cluster;

    int status = cli_run(&parallel, argc, argv);
    cli_leave_cluster(status);
    return status;
}

/* A name counts up to its first hyphen. */
static const shared_command *find_command(const char *name)
{
    size_t len = strcspn(name, "-");

    for (const shared_command *c = commands; c < commands + TRK_COUNT(commands); c++)
        if (strlen(c->name) == len && strncmp(c->name, name, len) == 0)
            return c;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc > 0 && (chosen = find_command(trk_base_name(argv[0]))))
        return chosen->main(argc, argv);
    if (argc > 1 && (chosen = find_command(argv[1])))
        return chosen->main(argc - 1, argv + 1);
    fputs("tracekit-mpi: expected one of these commands as the first argument:", stderr);
    for (size_t i = 0; i < TRK_COUNT(commands); i++)
        fprintf(stderr, " %s", commands[i].name);
    fputc('\n', stderr);
    return CLI_EXIT_FAILURE;
}
