/* OTF2, the format of Score-P, Scalasca 2 and Vampir. An archive called NAME is the anchor
 * NAME.otf2, the global definitions NAME.def, and the folder NAME with two files a location. */
#include "formats/otf2/reader.h"
#include "formats/otf2/writer.h"

#define SUFFIX ".otf2"

static size_t stem_length(const char *name)
{
    return strlen(name) - (trk_has_suffix(name, SUFFIX) ? strlen(SUFFIX) : 0);
}

static bool owns(const char *name, const char *member)
{
    static const char *const plain[] = { SUFFIX, ".def", ".marker", "/" };
    static const char *const numbered[] = { "/.evt", "/.def", "/.snap", "..thumb" };

    if (strncmp(name, member, stem_length(name)) != 0)
        return false;

    const char *rest = member + stem_length(name);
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

static trk_status otf2_write(trk_pipeline *pipeline, trk_output *out, trk_error *err)
{
    const trk_defs *defs = pipeline->input->defs;

    if (trk_defs_count(defs, TRK_LOCATIONS) == 0)
        return trk_fail(err, TRK_E_EMPTY, "%s: the trace has no location, and OTF2 needs one",
                        pipeline->name);

    otf2_writer writer = {
        .pipeline = pipeline,
        .defs = defs,
        .out = out,
        .stem = strndup(out->name, stem_length(out->name)),
        .anchor = { .major = 3, .minor = 0, .event_chunk = TRK_MIB },
    };
    trk_status st = writer.stem ? trk_otf2_write_archive(&writer, err) : trk_fail_memory(err);

    free(writer.stem);
    free(writer.written.events);
    return st;
}

const trk_format trk_format_otf2 = {
    .name = "otf2",
    .summary = "OTF2 archive, as from Score-P; library versions 1.0 to 3.1",
    .suffixes = { SUFFIX },
    .main_file = "*" SUFFIX,
    .event_files = "[0-9]*.evt",
    .layout = { .owns = owns },
    .binary = true,
    .divisible = true,
    .probe = trk_otf2_probe,
    .read = trk_otf2_read,
    .write = otf2_write,
};
