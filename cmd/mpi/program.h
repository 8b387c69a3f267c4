/* One program has all the commands that several ranks can share. The name that it is called by,
 * such as tcheck-mpi, chooses among them, or else its first argument does. */
#ifndef TRK_MPI_PROGRAM_H
#define TRK_MPI_PROGRAM_H

#include "cmd/cli/cli.h"

/* The Makefile compiles each of its MPI_COMMANDS once more, with such a name for its main. */
int tconv_main(int argc, char **argv);
int tfilter_main(int argc, char **argv);
int tcheck_main(int argc, char **argv);
int tinfo_main(int argc, char **argv);
int tindex_main(int argc, char **argv);
int tanalyze_main(int argc, char **argv);
int tview_main(int argc, char **argv);

/* world.c */

/* Sets ctx->cluster, unless there is only one rank. */
void cli_join_cluster(trk_context *ctx);

/* Ends this rank's part in the cluster, if it has joined one. */
void cli_leave_cluster(int exit_status);

#endif
