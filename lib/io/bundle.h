/* Bundles: the files of a trace in one tar or zip file. libarchive knows their structure, and xz.
 * gzip and zstd are left to sources and sinks, because it neither checks nor writes their sums. */
#ifndef TRK_IO_BUNDLE_H
#define TRK_IO_BUNDLE_H

#include "lib/io/path.h"
#include "lib/io/sink.h"
#include "lib/io/source.h"

/* Whether bytes, after gzip or zstd, start as a tar, xz or zip file does. */
bool trk_is_bundle(const uint8_t *head, size_t len);

/* Paths under the folder. A zeroed one is empty. */
typedef struct {
    trk_names files;
    trk_names skipped; /* symbolic links, devices and the like, which were not created */
} trk_bundle_listing;

/* Unpacks a source, of which nothing has been consumed, into an empty folder. Nothing outside that
 * is read or written. The caller frees the listing, whatever the result. */
trk_status trk_bundle_unpack(trk_source *source, const char *folder, trk_bundle_listing *listing,
                             trk_error *err);

typedef struct {
    const char *suffix;
    enum { TRK_BUNDLE_TAR, TRK_BUNDLE_TAR_XZ, TRK_BUNDLE_ZIP } shape;
    const trk_codec *codec; /* that the sink has to apply, or NULL */
} trk_bundle_kind;

/* The highest level of compression for xz and zip. */
enum { TRK_BUNDLE_HIGHEST_LEVEL = 9 };

/* The kind whose suffix ends this name, or NULL. */
const trk_bundle_kind *trk_bundle_by_name(const char *name);

/* Writes a folder's content. The bytes depend only on its names and data. Level 0 is the default.
 * The caller finishes the sink. */
trk_status trk_bundle_pack(const trk_bundle_kind *kind, int level, const char *folder,
                           trk_sink *sink, trk_error *err);

#endif
