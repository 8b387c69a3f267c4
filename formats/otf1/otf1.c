/* The Open Trace Format, version 1, as libotf and VampirTrace write it. */
#include "formats/otf1/reader.h"
#include "formats/otf1/writer.h"
#include "lib/open/format.h"

/* No file has a magic number, and fonts share the suffix. */
static int otf1_probe(const char *path, const uint8_t *head, size_t len)
{
    char start[64 + TRK_SOURCE_PADDING] = { 0 };

    memcpy(start, head, TRK_MIN(len, 64));

    const char *line = start + strspn(start, " \t\r\n");
    bool named = trk_has_suffix(path, OTF1_SUFFIX);
    if (trk_otf1_is_stream_line(line))
        return named ? TRK_PROBE_SURE : TRK_PROBE_MAYBE;
    return named && *line == 'i' ? TRK_PROBE_MAYBE : TRK_PROBE_NO;
}

static bool otf1_owns(const char *name, const char *member)
{
    otf1_file file;

    return strcmp(name, member) == 0 || trk_otf1_identify(name, member, &file);
}

static const trk_option otf1_options[] = {
    { "compress", NULL, "write the files of an otf1 trace as .z", 0 },
    { 0 },
};

const trk_format trk_format_otf1 = {
    .name = "otf1",
    .summary = "OTF version 1, of VampirTrace: NAME.otf and its stream files",
    .suffixes = { OTF1_SUFFIX },
    .main_file = "*" OTF1_SUFFIX,
    .layout = { .owns = otf1_owns },
    .divisible = true,
    .options = otf1_options,
    .probe = otf1_probe,
    .read = trk_otf1_read,
    .write = trk_otf1_write,
};
