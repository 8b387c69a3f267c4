#include "formats/chrome/chrome.h"

#include "lib/base/utf8.h"

#define SPACE " \t\r\n"

/* Any number of other members may come before the events. */
static int chrome_probe(const char *path, const uint8_t *head, size_t len)
{
    char text[4 * TRK_KIB + 2] = { 0 };

    (void)path;
    memcpy(text, head, TRK_MIN(len, 4 * TRK_KIB));

    const char *start = text + trk_bom_length(head, len), *first = start + strspn(start, SPACE);
    char second = first[1 + strspn(first + 1, SPACE)];
    if (*first == '[' && (second == '{' || second == ']'))
        return TRK_PROBE_LIKELY;
    if (*first != '{' || second != '"')
        return TRK_PROBE_NO;
    return strstr(text, "\"" CHROME_EVENTS "\"") ? TRK_PROBE_SURE : TRK_PROBE_MAYBE;
}

const trk_format trk_format_chrome = {
    .name = "chrome",
    .summary = "Chrome Trace Event JSON, for Perfetto and chrome://tracing",
    .suffixes = { ".json" },
    .probe = chrome_probe,
    .read = trk_chrome_read,
    .write = trk_chrome_write,
};
