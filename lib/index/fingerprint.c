/* Where the index of a trace is, and how it tells that the trace has changed. */
#include "lib/base/map.h"
#include "lib/index/file.h"

trk_path trk_index_path(const trk_pipeline *pipeline)
{
    const char *named = trk_settings_get(&pipeline->ctx->settings, "index");

    return named ? trk_pathf("%s", named) : trk_pathf("%s.tix", pipeline->path);
}

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = trk_hash_u64(hash ^ ((const uint8_t *)bytes)[i]);
    return hash;
}

/* A folder changes with any file that is put into it, so only files count. */
static uint64_t hash_file(uint64_t hash, const char *path, const char *name)
{
    struct stat info;

    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode))
        return hash;
    hash = trk_hash_u64(hash_bytes(hash, name, strlen(name) + 1) ^ (uint64_t)info.st_size);
    hash = trk_hash_u64(hash ^ (uint64_t)info.st_mtim.tv_sec);
    return trk_hash_u64(hash ^ (uint64_t)info.st_mtim.tv_nsec);
}

trk_status trk_index_fingerprint(const trk_pipeline *pipeline, uint64_t *hash, trk_error *err)
{
    trk_read_file trace = { pipeline->path, &pipeline->format->layout };
    trk_names members = { 0 };
    trk_file main = { 0 };
    uint8_t start[4 * TRK_KIB];
    size_t got = 0;
    trk_status st = trk_file_open(&main, pipeline->path, NULL, err);

    if (st == TRK_OK)
        st = trk_file_read(&main, 0, start, sizeof start, &got, err);
    if (st == TRK_OK && trace.layout->owns)
        st = trk_list_member_paths(&trace, &members, err);
    *hash = hash_file(hash_bytes(0, start, got), pipeline->path, "");
    for (size_t i = 0; i < members.count; i++)
        *hash = hash_file(*hash, members.items[i], trk_base_name(members.items[i]));
    trk_names_free(&members);
    trk_file_close(&main);
    return st;
}

bool trk_can_have_index(const trk_pipeline *pipeline)
{
    return pipeline->input->seeking && pipeline->path && !pipeline->unpacked &&
           !pipeline->ctx->salvage;
}
