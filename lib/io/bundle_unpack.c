/* Only folders and regular files come into being, and no name has a "..", so no path in the folder
 * can lead out of it. */
#include <archive.h>
#include <archive_entry.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/locale.h"
#include "lib/io/bundle.h"

#define PIECE (256 * TRK_KIB)

enum { TAR_BLOCK = 512, TAR_MAGIC_OFFSET = 257 };

typedef struct {
    struct archive *archive;
    trk_source *source;
    const char *folder;
    trk_bundle_listing *listing;
    char *piece;
    trk_error *err;
    uint64_t written;   /* of all members */
    bool source_failed; /* err says why, and better than libarchive could */
} unpacker;

static bool has_magic(const uint8_t *head, size_t len, size_t offset, const char *magic)
{
    return len >= offset + strlen(magic) && memcmp(head + offset, magic, strlen(magic)) == 0;
}

static bool is_zip(const uint8_t *head, size_t len)
{
    return has_magic(head, len, 0, "PK\3\4");
}

bool trk_is_bundle(const uint8_t *head, size_t len)
{
    /* Text may say "ustar" anywhere, but has no zero byte before it. */
    return is_zip(head, len) || has_magic(head, len, 0, "\3757zXZ") ||
           (has_magic(head, len, TAR_MAGIC_OFFSET, "ustar") && memchr(head, 0, TAR_MAGIC_OFFSET));
}

static la_ssize_t read_source(struct archive *archive, void *self, const void **bytes)
{
    unpacker *u = self;

    (void)archive;
    u->source_failed = u->source_failed || trk_source_need(u->source, 1, u->err) != TRK_OK;
    if (u->source_failed)
        return ARCHIVE_FATAL;

    size_t size = trk_source_left(u->source);
    *bytes = u->source->data + u->source->pos;
    u->source->pos += size;
    return (la_ssize_t)size;
}

static la_int64_t seek_source(struct archive *archive, void *self, la_int64_t offset, int whence)
{
    unpacker *u = self;
    uint64_t length = u->source->file.length, target = (uint64_t)offset;

    (void)archive;
    if (whence != SEEK_SET)
        target += whence == SEEK_END ? length : trk_source_offset(u->source);
    if (target > length)
        return ARCHIVE_FATAL;
    u->source_failed = u->source_failed || trk_source_seek(u->source, target, u->err) != TRK_OK;
    return u->source_failed ? ARCHIVE_FATAL : (la_int64_t)target;
}

/* Also for a wrong checksum, which is only a warning to libarchive. */
static trk_status fail_damaged(const unpacker *u, const char *member)
{
    const char *reason = archive_error_string(u->archive);

    if (u->source_failed)
        return TRK_ERROR;
    reason = reason ? reason : "it ends early";
    return trk_fail(u->err, TRK_E_CORRUPT, "%s: cannot unpack the bundle: %.*s",
                    member ? member : u->source->file.name, (int)strcspn(reason, "\n"), reason);
}

/* The path for a member's name. As in tar, an absolute name loses its first slash. */
static trk_status find_place(const unpacker *u, const char *name, trk_path *path)
{
    *path = trk_pathf("%s", u->folder);
    for (const char *part = name; *part; part += *part == '/') {
        size_t len = strcspn(part, "/"), used = strlen(path->text);
        if (len == 2 && strncmp(part, "..", 2) == 0)
            return trk_fail(u->err, TRK_E_CORRUPT, "%s: the name %s may lead out of the bundle",
                            u->source->file.name, name);
        if (len > 1 || (len == 1 && *part != '.'))
            snprintf(path->text + used, sizeof path->text - used, "/%.*s", (int)len, part);
        part += len;
    }
    return TRK_OK;
}

/* Makes the folders above a path. One that cannot be made shows when it is used. */
static void make_parents(const unpacker *u, char *path)
{
    for (char *slash = path + strlen(u->folder); *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* A sparse member is larger than its bytes in the tar stream, and an empty one is smaller. */
static trk_status check_expansion(const unpacker *u)
{
    uint64_t stream = (uint64_t)archive_filter_bytes(u->archive, 0);

    return trk_source_check_expansion(u->source, TRK_MAX(u->written, stream), u->err);
}

static trk_status copy_data(unpacker *u, trk_file *file, uint64_t size)
{
    bool ended = false;

    for (uint64_t offset = 0;;) {
        la_ssize_t got = ended ? 0 : archive_read_data(u->archive, u->piece, PIECE);
        /* libarchive fills only the holes that data follows. */
        if (got == 0 && offset < size) {
            got = (la_ssize_t)TRK_MIN(size - offset, PIECE);
            memset(u->piece, 0, (size_t)got);
            ended = true;
        }
        if (got <= 0)
            return got < 0 ? fail_damaged(u, file->name) : trk_file_finish(file, u->err);
        u->written += (uint64_t)got;
        TRK_TRY(check_expansion(u));
        if (trk_file_write(file, offset, u->piece, (size_t)got, u->err) != TRK_OK) {
            trk_error_append(u->err, "; set TMPDIR to a folder with room for the unpacked trace");
            return TRK_ERROR;
        }
        offset += (uint64_t)got;
    }
}

static trk_status create_file(unpacker *u, const char *path, uint64_t size)
{
    trk_file file = { 0 };
    trk_status st = trk_file_create(&file, path, path, u->err);

    if (st == TRK_OK)
        st = copy_data(u, &file, size);
    trk_file_close(&file);
    return st;
}

static trk_status unpack_member(unpacker *u, struct archive_entry *entry)
{
    const char *name = archive_entry_pathname(entry), *first_name = archive_entry_hardlink(entry);
    trk_path path, first;

    TRK_TRY(name ? find_place(u, name, &path) : fail_damaged(u, NULL));
    TRK_TRY(check_expansion(u));
    make_parents(u, path.text);
    if (archive_entry_filetype(entry) == AE_IFDIR) {
        mkdir(path.text, 0700);
        return TRK_OK;
    }

    /* Of two members with one name the later counts, as after tar --update. tar stores the further
     * names of a file as links to the first. */
    bool is_new = unlink(path.text) != 0;
    if (!first_name && archive_entry_filetype(entry) == AE_IFREG)
        TRK_TRY(create_file(u, path.text, (uint64_t)archive_entry_size(entry)));
    else if (!first_name || find_place(u, first_name, &first) != TRK_OK ||
             link(first.text, path.text) != 0)
        return trk_names_add(&u->listing->skipped, path.text, u->err);
    return is_new ? trk_names_add(&u->listing->files, path.text, u->err) : TRK_OK;
}

/* Only the directory at the end of a zip file shows that it is whole, so that needs seeking. A tar
 * file is read past its end mark, which takes the compressor to its checksum. */
static trk_status open_archive(unpacker *u, bool zip)
{
    struct archive *archive = u->archive;
    bool ready;

    if (zip) {
        TRK_TRY(trk_source_retain(u->source, u->err));
        ready = archive_read_support_format_zip_seekable(archive) == ARCHIVE_OK &&
                archive_read_set_seek_callback(archive, seek_source) == ARCHIVE_OK;
    } else {
        ready = archive_read_support_filter_xz(archive) == ARCHIVE_OK &&
                archive_read_support_format_tar(archive) == ARCHIVE_OK &&
                archive_read_support_format_raw(archive) == ARCHIVE_OK &&
                archive_read_set_options(archive, "read_concatenated_archives") == ARCHIVE_OK;
    }
    if (!ready || archive_read_open(archive, u, NULL, read_source, NULL) != ARCHIVE_OK)
        return fail_damaged(u, NULL);
    return TRK_OK;
}

/* What is not tar is raw data to libarchive. So is xz data that breaks off at its start. */
static trk_status fail_not_tar(const unpacker *u)
{
    if (archive_read_data(u->archive, u->piece, TAR_BLOCK) < 0)
        return fail_damaged(u, NULL);
    if (archive_filter_code(u->archive, 0) == ARCHIVE_FILTER_XZ)
        return trk_fail_compression(u->err, u->source->file.name,
                                    "xz, which is read only around a tar file");
    return trk_fail(u->err, TRK_E_CORRUPT,
                    "%s: cannot unpack the bundle: its first header is damaged",
                    u->source->file.name);
}

static trk_status unpack(unpacker *u)
{
    bool zip = !u->source->decoding && is_zip(u->source->data, u->source->len);
    struct archive_entry *entry;
    int result;

    TRK_TRY(open_archive(u, zip));
    /* A name in a pax header that is not UTF-8 draws a warning, and arrives as it is. */
    while ((result = archive_read_next_header(u->archive, &entry)) == ARCHIVE_OK ||
           (result == ARCHIVE_WARN && !zip)) {
        if (archive_format(u->archive) == ARCHIVE_FORMAT_RAW)
            return fail_not_tar(u);
        TRK_TRY(unpack_member(u, entry));
    }
    if (result != ARCHIVE_EOF || u->source_failed)
        return fail_damaged(u, NULL);

    /* libarchive takes a cut between two members for the end. */
    la_int64_t end = archive_filter_bytes(u->archive, 0);
    if (!zip && end - archive_read_header_position(u->archive) < TAR_BLOCK)
        return trk_fail_at(u->err, TRK_E_TRUNCATED, u->source->file.name, (uint64_t)end,
                           "the bundle ends without tar's end mark, so members may be missing");
    return TRK_OK;
}

trk_status trk_bundle_unpack(trk_source *source, const char *folder, trk_bundle_listing *listing,
                             trk_error *err)
{
    locale_t before = trk_enter_utf8();
    unpacker u = { archive_read_new(), source, folder, listing, malloc(PIECE), err, 0, false };
    trk_status st = u.archive && u.piece ? unpack(&u) : trk_fail_memory(err);

    archive_read_free(u.archive);
    free(u.piece);
    trk_leave_locale(before);
    return st;
}
