/* The files of a trace: NAME.otf, and NAME.STREAM.KIND, each with or without ".z". */
#ifndef TRK_OTF1_FILES_H
#define TRK_OTF1_FILES_H

#include "lib/io/output.h"

#define OTF1_SUFFIX ".otf"

typedef enum {
    OTF1_DEF_FILES,
    OTF1_EVENT_FILES,
    OTF1_MARKER_FILES,
    OTF1_SNAPSHOT_FILES,
    OTF1_STATISTICS_FILES,
    OTF1_THUMBNAILS,
    OTF1_FILE_KINDS
} otf1_file_kind;

typedef struct {
    uint32_t stream;
    otf1_file_kind kind;
    bool compressed;
} otf1_file;

/* Whether member is one of the other files of the trace with that master file, and which. */
bool trk_otf1_identify(const char *master, const char *member, otf1_file *file);

/* The reverse. */
trk_path trk_otf1_file_name(const char *master, otf1_file file);

trk_status trk_otf1_create(trk_output *out, otf1_file file, trk_sink *sink, trk_error *err);

/* For ".z" files. libotf seeks in events files, and reads the others from their start. */
extern const trk_codec trk_otf1_codec, trk_otf1_seekable_codec;

#endif
