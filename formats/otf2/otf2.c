/* OTF2, the format of Score-P, Scalasca 2 and Vampir. An archive called NAME is the anchor
 * NAME.otf2, the global definitions NAME.def, and the folder NAME with two files a location. */
#include "formats/otf2/reader.h"
#include "formats/otf2/writer.h"

static bool owns(const char *name, const char *member)
{
    static const char *const plain[] = { OTF2_SUFFIX, ".def", ".marker", "/" };
    static const char *const numbered[] = { "/.evt", "/.def", "/.snap", "..thumb" };

    if (strncmp(name, member, otf2_stem_length(name)) != 0)
        return false;

    const char *rest = member + otf2_stem_length(name);
    size_t digits = *rest ? strspn(rest + 1, "0123456789") : 0;
    for (size_t i = 0; i < TRK_COUNT(plain); i++)
        if (strcmp(rest, plain[i]) == 0)
            return true;
    /* The number stands after the first character of these. */
    for (size_t i = 0; digits && i < TRK_COUNT(numbered); i++)
        if (*rest == *numbered[i] && strcmp(rest + 1 + digits, numbered[i] + 1) == 0)
            return true;
    return false;
}

const trk_format trk_format_otf2 = {
    .name = "otf2",
    .summary = "OTF2 archive, as from Score-P; library versions 1.0 to 3.1",
    .suffixes = { OTF2_SUFFIX },
    .main_file = "*" OTF2_SUFFIX,
    .event_files = "[0-9]*.evt",
    .layout = { .owns = owns },
    .binary = true,
    .needs_scorep_ids = true,
    .keeps_ids = true,
    .divisible = true,
    .lossless = true,
    .probe = trk_otf2_probe,
    .read = trk_otf2_read,
    .write = trk_otf2_write,
};
