/* EPILOG, the format of KOJAK and Scalasca 1, in its two shapes. */
#include "formats/epilog/reader.h"
#include "formats/epilog/writer.h"
#include "lib/open/format.h"

static bool has_magic(const uint8_t *head, size_t len)
{
    return len >= sizeof ELG_MAGIC && memcmp(head, ELG_MAGIC, sizeof ELG_MAGIC) == 0;
}

/* Nothing in the header tells the shapes apart. */
static bool is_experiment(const char *path)
{
    return strncmp(trk_base_name(path), EPIK_DEFINITIONS, strlen(EPIK_DEFINITIONS)) == 0;
}

static int probe_merged(const char *path, const uint8_t *head, size_t len)
{
    return has_magic(head, len) && !is_experiment(path) ? TRK_PROBE_SURE : TRK_PROBE_NO;
}

static int probe_directory(const char *path, const uint8_t *head, size_t len)
{
    return has_magic(head, len) && is_experiment(path) ? TRK_PROBE_SURE : TRK_PROBE_NO;
}

static trk_status read_merged(trk_context *ctx, const char *path, trk_source *source,
                              trk_input **out, trk_error *err)
{
    return trk_elg_read(ctx, path, source, false, out, err);
}

static trk_status read_directory(trk_context *ctx, const char *path, trk_source *source,
                                 trk_input **out, trk_error *err)
{
    return trk_elg_read(ctx, path, source, true, out, err);
}

static bool directory_owns(const char *name, const char *member)
{
    static const char *const members[] = { "/", "/" EPIK_DEFINITIONS, "/" EPIK_MAP };
    static const char ranks[] = "/" EPIK_RANK_FOLDER "/";

    if (strncmp(member, name, strlen(name)) != 0)
        return false;
    member += strlen(name);
    for (size_t i = 0; i < TRK_COUNT(members); i++)
        if (strcmp(member, members[i]) == 0)
            return true;
    if (strncmp(member, ranks, sizeof ranks - 1) != 0)
        return false;
    member += sizeof ranks - 1;
    return member[strspn(member, "0123456789")] == '\0';
}

const trk_format trk_format_epilog = {
    .name = "epilog",
    .summary = "merged EPILOG file of KOJAK and Scalasca 1",
    .suffixes = { ".elg" },
    .main_file = "*.elg",
    .binary = true,
    .probe = probe_merged,
    .read = read_merged,
    .write = trk_elg_write,
};

const trk_format trk_format_epik = {
    .name = "epik",
    .summary = "EPILOG experiment directory of Scalasca 1",
    .prefix = EPIK_PREFIX,
    .main_file = EPIK_DEFINITIONS,
    .layout = { directory_owns, EPIK_DEFINITIONS },
    .binary = true,
    .divisible = true,
    .probe = probe_directory,
    .read = read_directory,
    .write = trk_elg_write,
};
