/* trk, tracekit's own format: one small file that pipes, seeks and notices damage.
 * tracekit-trk(5) specifies it. */
#include "formats/trk/trk.h"

#include "formats/trk/frames.h"

static int probe(const char *path, const uint8_t *head, size_t len)
{
    (void)path;
    if (memcmp(head, TRKF_SIGNATURE, TRK_MIN(len, TRKF_SIGNATURE_SIZE)) != 0)
        return TRK_PROBE_NO;
    return len >= TRKF_SIGNATURE_SIZE ? TRK_PROBE_SURE : TRK_PROBE_MAYBE;
}

static const trk_option_type slab = { trk_number_setting, NULL, 1, TRKF_LARGEST_SLAB };

static const trk_option options[] = {
    { "precision", "TIME", "round timestamps to multiples of TIME, for a smaller file",
      &trk_any_duration },
    { "slab", "N", "write N events at a time: fewer for finer seeks and prompter pipes", &slab },
    { 0 },
};

const trk_format trk_format_trk = {
    .name = "trk",
    .summary = "one small file that pipes, seeks and notices damage; lossless",
    .suffixes = { ".trk" },
    .main_file = "*.trk",
    .binary = true,
    .divisible = true,
    .options = options,
    .keeps_ids = true,
    .lossless = true,
    .probe = probe,
    .read = trk_trk_read,
    .write = trk_trk_write,
};
