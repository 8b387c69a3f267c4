#define _GNU_SOURCE /* sched_getaffinity */
#include "lib/pipeline/context.h"

#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/utf8.h"

static long available_cpus(void)
{
#ifdef CPU_COUNT
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    return sysconf(_SC_NPROCESSORS_ONLN);
}

void trk_context_init(trk_context *ctx)
{
    long cpus = available_cpus();

    *ctx = (trk_context){ .threads = (unsigned)TRK_CLAMP(cpus, 1, TRK_MAX_THREADS),
                          .memory = TRK_DEFAULT_MEMORY };
    pthread_mutex_init(&ctx->lock, NULL);
}

void trk_context_free(trk_context *ctx)
{
    for (size_t i = 0; i < ctx->remarks.count; i++)
        free(ctx->remarks.items[i].text);
    trk_vec_free(&ctx->remarks);
    trk_vec_free(&ctx->settings);
    pthread_mutex_destroy(&ctx->lock);
}

static bool add_remark(trk_context *ctx, const char *text, uint64_t count)
{
    size_t at = 0;
    int order = 1;

    while (at < ctx->remarks.count && (order = strcmp(ctx->remarks.items[at].text, text)) < 0)
        at++;
    if (order != 0) {
        char *copy = trk_vec_reserve(&ctx->remarks, 1) ? strdup(text) : NULL;
        if (!copy)
            return false;
        trk_remark *place = ctx->remarks.items + at;
        memmove(place + 1, place, (ctx->remarks.count++ - at) * sizeof *place);
        *place = (trk_remark){ copy, 0 };
    }
    ctx->remarks.items[at].count += count;
    return true;
}

TRK_PRINTF(3, 0)
static void remark(trk_context *ctx, uint64_t count, const char *format, va_list args)
{
    char text[1024];

    vsnprintf(text, sizeof text, format, args);
    trk_utf8_tame(text);
    pthread_mutex_lock(&ctx->lock);
    ctx->failed |= !add_remark(ctx, text, count);
    pthread_mutex_unlock(&ctx->lock);
}

void trk_lose(trk_context *ctx, uint64_t count, const char *format, ...)
{
    va_list args;

    if (count == 0 || ctx->surveying)
        return;
    va_start(args, format);
    remark(ctx, count, format, args);
    va_end(args);
}

void trk_note(trk_context *ctx, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    remark(ctx, 0, format, args);
    va_end(args);
}

trk_status trk_check_loss(trk_context *ctx, trk_error *err)
{
    size_t listed = 0;

    if (ctx->failed)
        return trk_fail_memory(err);
    for (size_t i = 0; ctx->strict && i < ctx->remarks.count; i++) {
        const trk_remark *loss = &ctx->remarks.items[i];
        if (loss->count == 0)
            continue;
        if (listed++ == 0)
            trk_error_set(err, TRK_E_LOSS, "--strict forbids losing");
        trk_error_append(err, "%s %" PRIu64 " %s", listed > 1 ? ";" : "", loss->count, loss->text);
    }
    return listed ? TRK_ERROR : TRK_OK;
}
