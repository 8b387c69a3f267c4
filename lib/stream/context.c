#define _GNU_SOURCE /* sched_getaffinity */
#include "lib/stream/context.h"

#include <inttypes.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/buf.h"
#include "lib/base/utf8.h"
#include "lib/io/file.h"
#include "lib/io/workdir.h"

struct trk_context_folder {
    trk_workdir dir;
    struct trk_context_folder *next;
    char shown[];
};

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

void trk_context_forget(trk_context *ctx)
{
    for (size_t i = 0; i < ctx->remarks.count; i++)
        free(ctx->remarks.items[i].text);
    trk_vec_free(&ctx->remarks);
}

void trk_context_forget_losses(trk_context *ctx)
{
    size_t kept = 0;

    for (size_t i = 0; i < ctx->remarks.count; i++) {
        if (ctx->remarks.items[i].count)
            free(ctx->remarks.items[i].text);
        else
            ctx->remarks.items[kept++] = ctx->remarks.items[i];
    }
    ctx->remarks.count = kept;
}

void trk_context_free(trk_context *ctx)
{
    trk_read_files_free(&ctx->read_files);
    trk_context_forget(ctx);
    trk_vec_free(&ctx->settings);
    for (struct trk_context_folder *folder; (folder = ctx->folders); free(folder)) {
        ctx->folders = folder->next;
        trk_workdir_remove(&folder->dir);
    }
    pthread_mutex_destroy(&ctx->lock);
}

trk_status trk_context_add_folder(trk_context *ctx, const char *shown, const char **path,
                                  trk_error *err)
{
    size_t size = strlen(shown) + 1;
    struct trk_context_folder *folder = calloc(1, sizeof *folder + size);
    trk_path prefix = trk_join_path(trk_scratch_folder(), "tracekit-");
    trk_status st =
        folder ? trk_workdir_create(&folder->dir, prefix.text, err) : trk_fail_memory(err);

    if (st != TRK_OK) {
        if (err->code == TRK_E_SYSTEM)
            trk_error_append(err, "; set TMPDIR to another folder");
        free(folder);
        return TRK_ERROR;
    }
    memcpy(folder->shown, shown, size);
    folder->next = ctx->folders;
    ctx->folders = folder;
    *path = folder->dir.path;
    return TRK_OK;
}

void trk_context_show_paths(const trk_context *ctx, trk_error *err)
{
    for (const struct trk_context_folder *folder = ctx->folders; folder; folder = folder->next) {
        trk_error old = *err;
        const char *rest = old.message;
        err->message[0] = '\0';
        for (const char *found; (found = strstr(rest, folder->dir.path)); rest += *rest == '/') {
            const char *after = found + strlen(folder->dir.path);
            trk_error_append(err, "%.*s%s%s", (int)(found - rest), rest, folder->shown,
                             *after == '/' ? ":" : "");
            rest = after;
        }
        trk_error_append(err, "%s", rest);
    }
}

static bool add_remark(trk_context *ctx, const char *text, uint64_t count)
{
    size_t at = 0;

    TRK_BISECT(at, ctx->remarks.count, i, strcmp(ctx->remarks.items[i].text, text) < 0);
    if (at == ctx->remarks.count || strcmp(ctx->remarks.items[at].text, text) != 0) {
        char *copy = trk_vec_reserve(&ctx->remarks, 1) ? strdup(text) : NULL;
        if (!copy)
            return false;
        trk_remark *item = ctx->remarks.items + at;
        memmove(item + 1, item, (ctx->remarks.count++ - at) * sizeof *item);
        *item = (trk_remark){ copy, 0 };
    }
    ctx->remarks.items[at].count += count;
    return true;
}

void trk_add_remark(trk_context *ctx, const char *text, uint64_t count)
{
    pthread_mutex_lock(&ctx->lock);
    ctx->failed |= !add_remark(ctx, text, count);
    pthread_mutex_unlock(&ctx->lock);
}

trk_remarks trk_set_remarks_aside(trk_context *ctx)
{
    trk_remarks earlier = ctx->remarks;

    ctx->remarks = (trk_remarks){ 0 };
    return earlier;
}

void trk_restore_remarks(trk_context *ctx, trk_remarks earlier)
{
    trk_remarks later = ctx->remarks;

    ctx->remarks = earlier;
    for (size_t i = 0; i < later.count; i++) {
        trk_add_remark(ctx, later.items[i].text, later.items[i].count);
        free(later.items[i].text);
    }
    trk_vec_free(&later);
}

TRK_PRINTF(3, 0)
static void remark(trk_context *ctx, uint64_t count, const char *format, va_list args)
{
    trk_error text = { 0 };

    vsnprintf(text.message, sizeof text.message, format, args);
    trk_utf8_tame(text.message);
    trk_context_show_paths(ctx, &text);
    trk_add_remark(ctx, text.message, count);
}

void trk_lose(trk_context *ctx, uint64_t count, const char *format, ...)
{
    va_list args;

    if (count == 0)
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

bool trk_notes_damage(trk_context *ctx, const trk_error *err)
{
    ctx->salvage_helps = trk_is_damage(err);
    if (!ctx->salvage || !trk_is_damage(err))
        return false;
    if (ctx->damage_notes++ < TRK_MOST_DAMAGE_NOTES)
        trk_note(ctx, "damage: %s", err->message);
    else
        trk_note(ctx, TRK_MORE_DAMAGE);
    return true;
}

bool trk_salvages(trk_context *ctx, const trk_error *err)
{
    bool goes_on = trk_notes_damage(ctx, err);

    trk_lose(ctx, goes_on, "damaged parts outside the events");
    return goes_on;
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
