/* Members go in order of name, and have no owner and a fixed date. */
#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>

#include "lib/base/locale.h"
#include "lib/io/bundle.h"

#define PIECE (256 * TRK_KIB)

/* The start of 1980. tar warns of a date in 1970, and zip has this one for a member without. */
#define FIXED_DATE 315532800

typedef struct {
    struct archive *archive;
    struct archive_entry *entry;
    const trk_bundle_kind *kind;
    const char *root;
    trk_sink *sink;
    trk_error *err;
    bool failed; /* err says why, and nothing more goes out, so the bundle never looks whole */
} packer;

const trk_bundle_kind *trk_bundle_by_name(const char *name)
{
    static const trk_bundle_kind kinds[] = {
        { ".tar", TRK_BUNDLE_TAR, NULL },
        { ".tar.gz", TRK_BUNDLE_TAR, &trk_codec_gzip },
        { ".tgz", TRK_BUNDLE_TAR, &trk_codec_gzip },
        { ".tar.zst", TRK_BUNDLE_TAR, &trk_codec_zstd },
        { ".tar.xz", TRK_BUNDLE_TAR_XZ, NULL },
        { ".zip", TRK_BUNDLE_ZIP, NULL },
    };

    for (size_t i = 0; i < TRK_COUNT(kinds); i++)
        if (trk_has_suffix(name, kinds[i].suffix))
            return &kinds[i];
    return NULL;
}

static la_ssize_t write_sink(struct archive *archive, void *self, const void *bytes, size_t size)
{
    packer *p = self;

    (void)archive;
    p->failed = p->failed || trk_sink_write(p->sink, bytes, size, p->err) != TRK_OK;
    /* After an error from here, libarchive would not free its buffers. */
    return (la_ssize_t)size;
}

static trk_status check(const packer *p, bool succeeded)
{
    if (p->failed)
        return TRK_ERROR;
    if (succeeded)
        return TRK_OK;

    const char *reason = archive_error_string(p->archive);
    return trk_fail(p->err, TRK_E_SYSTEM, "%s: cannot write the bundle: %s", p->sink->file.name,
                    reason ? reason : "unknown error");
}

static trk_status add_header(const packer *p, const char *path, bool folder)
{
    struct archive_entry *entry = archive_entry_clear(p->entry);

    archive_entry_set_pathname(entry, path + strlen(p->root) + 1);
    archive_entry_set_mode(entry, folder ? AE_IFDIR | 0755 : AE_IFREG | 0644);
    archive_entry_set_size(entry, (la_int64_t)trk_file_size(path));
    /* A date in zip would depend on the time zone. */
    if (p->kind->shape != TRK_BUNDLE_ZIP)
        archive_entry_set_mtime(entry, FIXED_DATE, 0);
    return check(p, archive_write_header(p->archive, entry) == ARCHIVE_OK);
}

static trk_status add_data(const packer *p, const char *path)
{
    trk_source source;
    trk_status st = trk_source_open(&source, path, PIECE, NULL, p->err);

    while (st == TRK_OK && (st = trk_source_more(&source, p->err)) == TRK_OK && !source.ended) {
        la_ssize_t taken = archive_write_data(p->archive, source.data, source.len);
        st = check(p, taken == (la_ssize_t)source.len);
        source.pos = source.len;
    }
    trk_source_close(&source);
    return st;
}

static trk_status add_content(const packer *p, const char *folder)
{
    trk_names names = { 0 };
    trk_status st = trk_list_folder(folder, &names, p->err);

    for (size_t i = 0; i < names.count && st == TRK_OK; i++) {
        trk_path path = trk_join_path(folder, names.items[i]);
        bool is_folder = trk_is_folder(path.text);
        st = add_header(p, path.text, is_folder);
        if (st == TRK_OK)
            st = is_folder ? add_content(p, path.text) : add_data(p, path.text);
    }
    trk_names_free(&names);
    return st;
}

static trk_status pack(packer *p, int level)
{
    struct archive *archive = p->archive;
    bool zip = p->kind->shape == TRK_BUNDLE_ZIP, xz = p->kind->shape == TRK_BUNDLE_TAR_XZ;
    char option[32];

    /* GNU's variant of tar has no limit on names and sizes, and takes names as bytes. */
    int format = zip ? ARCHIVE_FORMAT_ZIP : ARCHIVE_FORMAT_TAR_GNUTAR;
    TRK_TRY(check(p, archive_write_set_format(archive, format) == ARCHIVE_OK));
    if (xz)
        TRK_TRY(check(p, archive_write_add_filter_xz(archive) == ARCHIVE_OK));
    snprintf(option, sizeof option, "compression-level=%d", level);
    if (level && (zip || xz))
        TRK_TRY(check(p, archive_write_set_options(archive, option) == ARCHIVE_OK));

    /* Padding after the compressed stream would be an error to its tool. */
    archive_write_set_bytes_per_block(archive, PIECE);
    archive_write_set_bytes_in_last_block(archive, 1);
    TRK_TRY(check(p, archive_write_open(archive, p, NULL, write_sink, NULL) == ARCHIVE_OK));
    TRK_TRY(add_content(p, p->root));
    return check(p, archive_write_close(archive) == ARCHIVE_OK);
}

trk_status trk_bundle_pack(const trk_bundle_kind *kind, int level, const char *folder,
                           trk_sink *sink, trk_error *err)
{
    locale_t before = trk_enter_utf8();
    packer p = { archive_write_new(), archive_entry_new(), kind, folder, sink, err, false };
    trk_status st = p.archive && p.entry ? pack(&p, level) : trk_fail_memory(err);

    p.failed = true;
    archive_write_free(p.archive);
    archive_entry_free(p.entry);
    trk_leave_locale(before);
    return st;
}
