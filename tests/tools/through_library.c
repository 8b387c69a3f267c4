/* through_library MODE INPUT OUTPUT [OPTION VALUE]...: drives the public interface, in the locale
 * of the environment. MODE is `convert`; `copy`, which reads each field and writes it anew;
 * `watch`, with a stage that prints how many events it saw; or a number, the seed of one that drops
 * some. */
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "lib/tracekit.h"

static bool is_one_of(const char *word, const char *list)
{
    char padded[64];

    snprintf(padded, sizeof padded, " %s ", word);
    return strstr(list, padded) != NULL;
}

static void copy_field(const trk_record *from, trk_record *to, const char *field)
{
    const char *type = trk_record_type(from, field), *kind = trk_record_kind(from);
    bool typed = *field == '@' ||
                 (strncmp(field, "value", 5) == 0 && field[5] != '_' &&
                  strncmp(kind, "parameter_", 10) != 0 && strcmp(kind, "trace_property") != 0);
    char key[1024];

    snprintf(key, sizeof key, "%s%s%s", field, typed ? ":" : "", typed ? type : "");
    if (!trk_record_has(from, field))
        trk_record_set_uint(to, key, TRK_UNDEFINED);
    else if (is_one_of(type, " string enum flags float "))
        trk_record_set_text(to, key, trk_record_text(from, field));
    else if (is_one_of(type, " int8 int16 int32 int64 "))
        trk_record_set_int(to, key, trk_record_int(from, field));
    else if (strcmp(type, "double") == 0)
        trk_record_set_real(to, key, trk_record_real(from, field));
    else
        trk_record_set_uint(to, key, trk_record_uint(from, field));
}

static void copy_fields(const trk_record *from, trk_record *to)
{
    const char *field;

    for (size_t i = 0; (field = trk_record_field(from, i)); i++)
        copy_field(from, to, field);
}

static trk_status copy(const char *input, const char *output, trk_config *config, trk_error *err)
{
    trk_reader *reader;
    trk_writer *writer = NULL;
    const trk_record *r;
    uint64_t position = 0;
    trk_status st = trk_reader_open(input, NULL, &reader, err);

    if (st == TRK_OK)
        st = trk_writer_open(output, config, &writer, err);
    while (st == TRK_OK && (r = trk_reader_definition(reader, NULL, &position)))
        copy_fields(r, trk_writer_define(writer, trk_record_kind(r), NULL));
    while (st == TRK_OK && (st = trk_reader_next(reader, &r, err)) == TRK_OK)
        copy_fields(r, trk_writer_event(writer, trk_record_kind(r), trk_record_uint(r, "time"),
                                        trk_record_uint(r, "location")));
    if (st == TRK_END)
        st = trk_writer_finish(writer, err);
    trk_writer_close(writer);
    trk_reader_close(reader);
    return st;
}

static trk_status count_event(void *count, trk_record *event, trk_error *err)
{
    (void)event, (void)err;
    ++*(uint64_t *)count;
    return TRK_OK;
}

static trk_status drop_some(void *self, trk_record *event, trk_error *err)
{
    uint64_t *state = self;

    (void)err;
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    if (*state >> 60 == 0 && !strstr(trk_record_kind(event), "leave"))
        trk_record_drop(event);
    return TRK_OK;
}

int main(int argc, char **argv)
{
    trk_config *config;
    trk_error err;

    if (argc < 4 || !setlocale(LC_ALL, "") || trk_config_new(&config, &err) != TRK_OK) {
        fputs("usage: through_library MODE INPUT OUTPUT [OPTION VALUE]..., in a valid locale\n",
              stderr);
        return 2;
    }

    uint64_t state = strtoull(argv[1], NULL, 10);
    bool watches = strcmp(argv[1], "watch") == 0;
    for (int i = 4; i < argc; i += 2)
        trk_config_set(config, argv[i], *argv[i + 1] ? argv[i + 1] : NULL);
    if (watches || state)
        trk_config_add_stage(config, NULL, watches ? count_event : drop_some, &state);

    trk_status st = strcmp(argv[1], "copy") == 0 ? copy(argv[2], argv[3], config, &err)
                                                 : trk_convert(argv[2], argv[3], config, &err);
    trk_config_free(config);
    if (st == TRK_ERROR)
        fprintf(stderr, "%s\n", err.message);
    else if (watches)
        fprintf(stderr, "%.1f events\n", (double)state); /* the caller's locale is back */
    return st == TRK_ERROR ? 2 : 0;
}
