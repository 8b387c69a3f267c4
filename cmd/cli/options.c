#include "cmd/cli/options.h"

#include <getopt.h>
#include <stdio.h>

/* getopt_long's value for an option without a letter. */
enum { LONG_ONLY = 256 };

typedef struct {
    TRK_VEC(struct option) names;
    TRK_VEC(const trk_option *) options; /* like names */
    trk_buf letters;
} getopt_tables;

static bool build_tables(const cli_command *command, getopt_tables *tables)
{
    cli_option_group group;

    trk_buf_char(&tables->letters, ':');
    for (size_t i = 0; (group = cli_group_at(command, i)).title; i++) {
        for (const trk_option *option = group.options; option && option->name; option++) {
            char letter = cli_letter(option);
            struct option entry = { option->name,
                                    option->argument ? required_argument : no_argument, NULL,
                                    letter ? letter : LONG_ONLY };
            if (!trk_vec_push(&tables->names, entry) || !trk_vec_push(&tables->options, option))
                return false;
            if (letter)
                trk_buf_printf(&tables->letters, "%c%s", letter, option->argument ? ":" : "");
        }
    }
    return trk_vec_push(&tables->names, (struct option){ 0 }) && !tables->letters.failed;
}

/* An abbreviation would stop working on the day that a second option starts like it. */
static bool spelled_out(const char *word, const char *name)
{
    return strcspn(word + 2, "=") == strlen(name);
}

static trk_status unknown_long_option(const char *word, trk_error *err)
{
    char name[64];

    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    return cli_unknown_option(word, name, err);
}

static trk_status read_options(cli_call *call, getopt_tables *tables, int argc, char **argv,
                               trk_error *err)
{
    const char *letters = trk_buf_string(&tables->letters);

    for (int index = -1, found;
         (found = getopt_long(argc, argv, letters, tables->names.items, &index)) != -1;
         index = -1) {
        const char *word = argv[optind - (optarg == argv[optind - 1] ? 2 : 1)];
        if (found == ':')
            return trk_fail(err, TRK_E_USAGE, "%s needs a value", word);
        if (found == '?' && optopt > 0 && optopt < LONG_ONLY && !strchr(letters, optopt))
            return cli_unknown_option((char[]){ '-', (char)optopt, 0 }, cli_long_name((char)optopt),
                                      err);
        if (found == '?' && optopt)
            return trk_fail(err, TRK_E_USAGE, "%s: this option takes no value", word);
        if (found == '?' || (index >= 0 && !spelled_out(word, tables->names.items[index].name)))
            return unknown_long_option(word, err);

        for (index = TRK_MAX(index, 0); tables->names.items[index].val != found;)
            index++;

        trk_setting setting = { tables->options.items[index], .text = optarg ? optarg : "" };
        if (!trk_vec_push(&call->driver.ctx.settings, setting))
            return trk_fail_memory(err);
    }
    call->operands = argv + optind;
    call->operand_count = (size_t)(argc - optind);
    return TRK_OK;
}

static bool answer_question(const cli_call *call, trk_buf *out)
{
    if (trk_settings_get(call->settings, "help"))
        cli_print_help(out, call->command);
    else if (trk_settings_get(call->settings, "version"))
        trk_buf_printf(out, "%s (tracekit) %s\n", call->command->name, trk_version());
    else if (trk_settings_get(call->settings, "list-formats"))
        cli_print_formats(out);
    else
        return false;
    return true;
}

trk_status cli_parse(cli_call *call, int argc, char **argv, trk_buf *answer, trk_error *err)
{
    const cli_command *command = call->command;
    getopt_tables tables = { 0 };
    trk_status st = build_tables(command, &tables) ? read_options(call, &tables, argc, argv, err)
                                                   : trk_fail_memory(err);

    trk_vec_free(&tables.names);
    trk_vec_free(&tables.options);
    trk_buf_free(&tables.letters);
    if (st == TRK_OK && answer_question(call, answer))
        return TRK_END;
    if (st == TRK_OK && (call->operand_count < command->least_operands ||
                         call->operand_count > command->most_operands))
        st = trk_fail(err, TRK_E_USAGE, "expected %s, but there are %zu names", command->operands,
                      call->operand_count);
    if (st == TRK_OK)
        return trk_driver_apply_settings(&call->driver, err);
    trk_error_append(err, "; see %s --help", command->name);
    return TRK_ERROR;
}
