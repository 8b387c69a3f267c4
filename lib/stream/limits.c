#include "lib/stream/limits.h"

#include "lib/base/number.h"

trk_status trk_set_limits(trk_context *ctx, trk_error *err)
{
    const char *jobs = trk_settings_get(&ctx->settings, "jobs"), *end = jobs;
    const char *memory = trk_settings_get(&ctx->settings, "memory");
    uint64_t number = 0;

    if (jobs && (!trk_parse_u64(&end, &number) || *end || number == 0))
        return trk_fail(err, TRK_E_USAGE, "-j '%s': expected a number of threads, from 1", jobs);
    if (jobs)
        ctx->threads = (unsigned)TRK_MIN(number, TRK_MAX_THREADS);
    if (memory && (!trk_parse_size(memory, &number) || number < TRK_LEAST_MEMORY))
        return trk_fail(err, TRK_E_USAGE, "--memory '%s': expected a size from 1M, such as 2G",
                        memory);
    if (memory)
        ctx->memory = (size_t)number;
    ctx->strict = trk_settings_get(&ctx->settings, "strict") != NULL;
    ctx->salvage = trk_settings_get(&ctx->settings, "salvage") != NULL;
    return TRK_OK;
}
