/* The texts of --help and --list-formats. */
#include <stdio.h>

#include "cmd/cli/options.h"

enum { HELP_COLUMN = 29 };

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
