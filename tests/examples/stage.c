/* stage INPUT OUTPUT [OPTION VALUE]...: filters as tfilter does, drops the messages below 64 KiB,
 * and hides the arguments of the program. */
#include <inttypes.h>
#include <string.h>
#include <tracekit.h>

static trk_status keep_large(void *self, trk_record *event, trk_error *err)
{
    uint64_t *dropped = (uint64_t *)self;

    (void)err;
    /* The receive goes with its send, and so do their requests. */
    if (trk_record_uint(event, "bytes") < 65536) {
        trk_record_drop(event);
        ++*dropped;
    }
    return TRK_OK;
}

static trk_status hide_arguments(void *self, trk_record *event, trk_error *err)
{
    const char *field;

    (void)self, (void)err;
    for (size_t i = 0; (field = trk_record_field(event, i)) != NULL; i++)
        if (strstr(field, "argument[") == field)
            trk_record_set_text(event, field, "hidden");
    return TRK_OK;
}

static void print_note(void *self, uint64_t lost, const char *text)
{
    (void)self;
    if (lost)
        fprintf(stderr, "lost %" PRIu64 " ", lost);
    fprintf(stderr, "%s\n", text);
}

int main(int argc, char **argv)
{
    trk_config *config;
    uint64_t dropped = 0;
    trk_error err;
    trk_status st = trk_config_new(&config, &err);

    if (st == TRK_OK) {
        for (int i = 3; i < argc; i += 2)
            trk_config_set(config, argv[i], argv[i + 1]);
        trk_config_add_stage(config, "mpi_send,mpi_isend", keep_large, &dropped);
        trk_config_add_stage(config, "program_begin", hide_arguments, NULL);
        trk_config_set(config, "prune", NULL); /* or the old strings stay among the definitions */
        trk_config_on_note(config, print_note, NULL);
        st = trk_convert(argc > 1 ? argv[1] : "-", argc > 2 ? argv[2] : "-", config, &err);
    }
    trk_config_free(config);
    if (st == TRK_ERROR)
        fprintf(stderr, "%s\n", err.message);
    else
        fprintf(stderr, "dropped %" PRIu64 " messages\n", dropped);
    return st == TRK_ERROR ? 2 : 0;
}
