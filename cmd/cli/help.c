/* The options that a command has, and the texts of --help and --list-formats. */
#include <stdio.h>

#include "cmd/cli/options.h"

enum { HELP_COLUMN = 29 };

static const trk_option output_options[] = {
    { "output", "FILE", "write to FILE; its suffix tells the format", 'o' },
    { "to", "FORMAT", "write this format, whatever the name (default: text)", 't' },
    { "force", NULL, "replace an existing trace", 0 },
    { "strict", NULL, "fail if the output cannot hold all of the input", 0 },
    { "level", "N", "how hard to compress", 0 },
    { 0 },
};

static const trk_option common_options[] = {
    { "from", "FORMAT", "read this format, whatever the content", 'f' },
    { "salvage", NULL, "read past damage, and repair what is left", 0 },
    { "jobs", "N", "use N threads (default: the CPUs available)", 'j' },
    { "memory", "SIZE", "the budget for buffers (default: 512M)", 0 },
    { "quiet", NULL, "print no notes and no progress", 'q' },
    { "list-formats", NULL, "list the formats and exit", 0 },
    { "help", NULL, "show this help and exit", 'h' },
    { "version", NULL, "show the version and exit", 0 },
    { 0 },
};

cli_option_group cli_group_at(const cli_command *command, size_t position)
{
    for (const cli_option_group *own = command->groups; own && own->title; own++)
        if (position-- == 0)
            return *own;
    if (command->writes_trace) {
        if (position-- == 0)
            return (cli_option_group){ "Output", output_options };
        for (const trk_format *const *format = trk_formats; *format; format++)
            if (position-- == 0)
                return (cli_option_group){ (*format)->name, (*format)->options };
    }
    return position == 0 ? (cli_option_group){ "General", common_options }
                         : (cli_option_group){ NULL, NULL };
}

static void print_option(const trk_option *option)
{
    int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

    width += printf("--%s%s%s", option->name, option->argument ? " " : "",
                    option->argument ? option->argument : "");
    printf("%*s%s\n", TRK_MAX(HELP_COLUMN - width, 2), "", option->help);
}

static bool is_format_group(cli_option_group group)
{
    for (const trk_format *const *format = trk_formats; *format; format++)
        if ((*format)->options == group.options)
            return true;
    return false;
}

void cli_print_help(const cli_command *command)
{
    cli_option_group group;

    printf("Usage: %s [OPTION]... %s\n%s", command->name, command->operands, command->about);
    for (size_t i = 0; (group = cli_group_at(command, i)).title; i++) {
        if (!group.options)
            continue;
        if (is_format_group(group))
            printf("\nFor %s output:\n", group.title);
        else if (*group.title)
            printf("\n%s:\n", group.title);
        for (const trk_option *option = group.options; option->name; option++)
            print_option(option);
    }
    printf("\nExamples:\n%s\nThe manual is %s(1).\n", command->examples, command->name);
}

void cli_print_formats(void)
{
    static const char row[] = "%-12s%-6s%-7s%-9s%s\n";

    printf(row, "FORMAT", "READ", "WRITE", "SUFFIX", "CONTENT");
    for (const trk_format *const *entry = trk_formats; *entry; entry++) {
        const trk_format *format = *entry;
        printf(row, format->name, format->read ? "yes" : "no", format->write ? "yes" : "no",
               format->suffixes[0] ? format->suffixes[0] : "-", format->summary);
    }
}
