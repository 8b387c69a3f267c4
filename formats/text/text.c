#include "formats/text/text.h"

#include <ctype.h>

#include "formats/text/line.h"

static int score_line(trk_substr line)
{
    trk_substr word, rest = trk_text_trim(line);
    unsigned kind = trk_text_classify(&rest, &word);

    if (kind == TRK_LINE_SIGNATURE)
        return TRK_PROBE_SURE;
    if (kind == TRK_LINE_COMMENT)
        return word.len == 1 ? TRK_PROBE_MAYBE : TRK_PROBE_NO;
    if (kind != TRK_LINE_EVENT)
        return kind == TRK_LINE_UNKNOWN ? TRK_PROBE_MAYBE : TRK_PROBE_LIKELY;

    trk_substr location = trk_text_word(&rest), event = trk_text_word(&rest);
    if (trk_text_event_kind(event) != TRK_EV_COUNT)
        return TRK_PROBE_LIKELY;
    /* The reader has more to say about a mistyped line than "unknown format". */
    bool similar = trk_text_event_kind(location) != TRK_EV_COUNT ||
                   (event.len && isdigit((unsigned char)location.at[0])) ||
                   memchr(line.at, '=', line.len);
    return similar && isdigit((unsigned char)word.at[0]) ? TRK_PROBE_MAYBE : TRK_PROBE_NO;
}

static int text_probe(const char *path, const uint8_t *head, size_t len)
{
    const char *at = (const char *)head, *end = at + len;
    int best = TRK_PROBE_NO;

    (void)path;
    /* An archive or a binary trace may have such lines inside. */
    if (memchr(head, '\0', len))
        return TRK_PROBE_NO;
    while (at < end) {
        const char *feed = memchr(at, '\n', (size_t)(end - at));
        int score = score_line(trk_substr_between(at, feed ? feed : end));
        best = TRK_MAX(best, score);
        at = feed ? feed + 1 : end;
    }
    return best;
}

static const trk_option text_options[] = {
    { "no-header", NULL, "print the events only", 0 },
    { "ticks", NULL, "print times as the clock's raw ticks, not as seconds", 0 },
    { 0 },
};

const trk_format trk_format_text = {
    .name = "text",
    .summary = "one record a line, lossless, for grep, awk and sed",
    .suffixes = { ".txt", ".text" },
    .options = text_options,
    .keeps_ids = true,
    .lossless = true,
    .probe = text_probe,
    .read = trk_text_read,
    .write = trk_text_write,
};
