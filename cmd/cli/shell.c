#include "cmd/cli/shell.h"

#include "lib/base/utf8.h"

static void add_word(trk_buf *out, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%=";
    const char *quote = text[strspn(text, plain)] ? "'" : "";
    trk_buf word = { 0 };

    for (const char *c = text; *c; c++)
        trk_buf_add(&word, *c == '\'' ? "'\\''" : c, *c == '\'' ? 4 : 1);
    trk_buf_printf(out, " %s%s", quote, text[0] == '-' && text[1] ? "./" : "");
    trk_buf_tame(out, trk_buf_string(&word));
    trk_buf_text(out, quote);
    out->failed |= word.failed;
    trk_buf_free(&word);
}

void cli_add_command(trk_buf *out, const char *name, const char *input,
                     const trk_settings *settings)
{
    static const char *const options[] = { "from", "salvage", "fix-clocks", "index" };

    trk_buf_text(out, name);
    add_word(out, input);
    for (size_t i = 0; i < TRK_COUNT(options); i++) {
        const char *value = trk_settings_get(settings, options[i]);
        char *path = value && strcmp(options[i], "index") == 0 ? realpath(value, NULL) : NULL;
        if (value)
            trk_buf_printf(out, " --%s", options[i]);
        if (value && *value)
            add_word(out, path ? path : value);
        free(path);
    }
}
