#include "formats/chrome/chrome.h"

#include "lib/base/utf8.h"

static size_t skip_space(const uint8_t *head, size_t at, size_t len)
{
    while (at < len && head[at] && strchr(" \t\r\n", head[at]))
        at++;
    return at;
}

static bool holds(const uint8_t *head, size_t len, const char *text)
{
    for (size_t at = 0; at + strlen(text) <= len; at++)
        if (memcmp(head + at, text, strlen(text)) == 0)
            return true;
    return false;
}

/* Any number of other members may come before the events. */
static int chrome_probe(const char *path, const uint8_t *head, size_t len)
{
    size_t first = skip_space(head, trk_bom_length(head, len), len);
    size_t second = skip_space(head, first + 1, len);

    (void)path;
    if (second >= len)
        return TRK_PROBE_NO;
    if (head[first] == '[' && (head[second] == '{' || head[second] == ']'))
        return TRK_PROBE_LIKELY;
    if (head[first] != '{' || head[second] != '"')
        return TRK_PROBE_NO;
    return holds(head, len, "\"" CHROME_EVENTS "\"") ? TRK_PROBE_SURE : TRK_PROBE_MAYBE;
}

const trk_format trk_format_chrome = {
    .name = "chrome",
    .summary = "Chrome Trace Event JSON, for Perfetto and chrome://tracing",
    .suffixes = { ".json" },
    .probe = chrome_probe,
    .read = trk_chrome_read,
    .write = trk_chrome_write,
};
