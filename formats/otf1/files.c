#include "formats/otf1/files.h"

#include <inttypes.h>
#include <stdlib.h>

#include "lib/base/buf.h"
#include "lib/io/path.h"

static const char *const endings[OTF1_FILE_KINDS] = {
    ".def", ".events", ".marker", ".snaps", ".stats", ".thumb",
};

static size_t stem_length(const char *master)
{
    return strlen(master) - (trk_has_suffix(master, OTF1_SUFFIX) ? strlen(OTF1_SUFFIX) : 0);
}

bool trk_otf1_identify(const char *master, const char *member, otf1_file *file)
{
    if (strncmp(member, master, stem_length(master)) != 0)
        return false;

    const char *rest = member + stem_length(master);
    *file = (otf1_file){ .kind = OTF1_THUMBNAILS };
    if (strcmp(rest, endings[OTF1_THUMBNAILS]) == 0)
        return true;
    file->stream = *rest ? (uint32_t)strtoul(rest + 1, NULL, 16) : 0;
    file->compressed = trk_has_suffix(rest, trk_otf1_codec.suffix);
    /* A name may have two endings in it, since "def" is also the number of a stream. */
    for (file->kind = 0; file->kind < OTF1_THUMBNAILS; file->kind++)
        if (strstr(rest, endings[file->kind]) &&
            strcmp(member, trk_otf1_file_name(master, *file).text) == 0)
            return true;
    return false;
}

trk_path trk_otf1_file_name(const char *master, otf1_file file)
{
    return trk_pathf("%.*s.%" PRIx32 "%s%s", (int)stem_length(master), master, file.stream,
                     endings[file.kind], file.compressed ? trk_otf1_codec.suffix : "");
}

trk_status trk_otf1_create(trk_output *out, otf1_file file, trk_sink *sink, trk_error *err)
{
    const trk_codec *codec =
        file.kind == OTF1_EVENT_FILES ? &trk_otf1_seekable_codec : &trk_otf1_codec;

    TRK_TRY(trk_output_create(out, trk_otf1_file_name(out->name, file).text, sink, err));
    return file.compressed ? trk_sink_encode(sink, codec, out->request.level, err) : TRK_OK;
}
