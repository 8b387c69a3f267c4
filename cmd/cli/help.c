/* The options that a command has, and the texts of --help and --list-formats. */
#include "cmd/cli/options.h"
#include "lib/filter/filter.h"

enum { HELP_COLUMN = 29 };

static const trk_option output_option[] = {
    { "output", "FILE", "write to FILE; its suffix tells the format", 0 },
    { 0 },
};

static const trk_option common_options[] = {
    { "quiet", NULL, "print no notes and no progress", 0 },
    { "list-formats", NULL, "list the formats and exit", 0 },
    { "help", NULL, "show this help and exit", 0 },
    { "version", NULL, "show the version and exit", 0 },
    { 0 },
};

static const char *const lettered[] = { "from", "help", "jobs", "output", "quiet", "to" };

const char *cli_long_name(char letter)
{
    for (size_t i = 0; i < TRK_COUNT(lettered); i++)
        if (*lettered[i] == letter)
            return lettered[i];
    return "";
}

char cli_letter(const trk_option *option)
{
    const char *name = cli_long_name(*option->name);

    return *(strcmp(option->name, name) == 0 ? name : "");
}

/* Without an output there is none for --max-size to measure. */
static cli_option_group selection_group(size_t filter)
{
    static trk_option sizes[8];
    const trk_option *options = trk_filters[filter]->options;

    if (filter != TRK_SIZE_FILTER)
        return (cli_option_group){ trk_filters[filter]->title, options };
    for (size_t count = 0; options->name && count + 1 < TRK_COUNT(sizes); options++)
        if (strcmp(options->name, "max-size") != 0)
            sizes[count++] = *options;
    return (cli_option_group){ trk_filters[filter]->title, sizes };
}

cli_option_group cli_group_at(const cli_command *command, size_t position)
{
    static const cli_option_group output[] = { { "Output", output_option },
                                               { "", trk_output_options } };
    static const cli_option_group last[] = { { "General", trk_general_options },
                                             { "", common_options },
                                             { 0 } };

    for (const cli_option_group *own = command->groups; own && own->title; own++)
        if (position-- == 0)
            return *own;
    if (command->selects) {
        if (position < TRK_SELECTING_FILTERS)
            return selection_group(position);
        position -= TRK_SELECTING_FILTERS;
    }
    if (command->writes_trace) {
        if (position < TRK_COUNT(output))
            return output[position];
        position -= TRK_COUNT(output);
        for (const trk_format *const *format = trk_formats; *format; format++)
            if (position-- == 0)
                return (cli_option_group){ (*format)->name, (*format)->options };
    }
    return last[position];
}

static void print_option(trk_buf *out, const trk_option *option)
{
    size_t start = out->len;

    if (cli_letter(option))
        trk_buf_printf(out, "  -%c, ", cli_letter(option));
    else
        trk_buf_text(out, "      ");
    trk_buf_printf(out, "--%s%s%s", option->name, option->argument ? " " : "",
                   option->argument ? option->argument : "");
    trk_buf_printf(out, "%*s%s\n", TRK_MAX(HELP_COLUMN - (int)(out->len - start), 2), "",
                   option->help);
}

static bool is_format_group(cli_option_group group)
{
    for (const trk_format *const *format = trk_formats; *format; format++)
        if ((*format)->options == group.options)
            return true;
    return false;
}

void cli_print_help(trk_buf *out, const cli_command *command)
{
    cli_option_group group;

    trk_buf_printf(out, "Usage: %s [OPTION]... %s\n%s", command->name, command->operands,
                   command->about);
    for (size_t i = 0; (group = cli_group_at(command, i)).title; i++) {
        if (!group.options)
            continue;
        if (is_format_group(group))
            trk_buf_printf(out, "\nFor %s output:\n", group.title);
        else if (*group.title)
            trk_buf_printf(out, "\n%s:\n", group.title);
        for (const trk_option *option = group.options; option->name; option++)
            print_option(out, option);
    }
    trk_buf_printf(out, "\nExamples:\n%s\nThe manual is %s(1).\n", command->examples,
                   command->name);
}

void cli_print_formats(trk_buf *out)
{
    static const char row[] = "%-12s%-6s%-7s%-9s%s\n";

    trk_buf_printf(out, row, "FORMAT", "READ", "WRITE", "SUFFIX", "CONTENT");
    for (const trk_format *const *entry = trk_formats; *entry; entry++) {
        const trk_format *format = *entry;
        trk_buf_printf(out, row, format->name, format->read ? "yes" : "no",
                       format->write ? "yes" : "no",
                       format->suffixes[0] ? format->suffixes[0] : "-", format->summary);
    }
}
