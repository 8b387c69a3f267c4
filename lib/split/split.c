#include "lib/split/split.h"

#include <inttypes.h>

#include "lib/base/number.h"
#include "lib/model/packing.h"
#include "lib/model/ranks.h"
#include "lib/pipeline/plan.h"
#include "lib/repair/stages.h"
#include "lib/split/piece.h"

/* By size, a slab has about this many events for each location. */
enum { SLAB_EVENTS = 512, MOST_SLABS = 4096 };

typedef struct {
    trk_pipeline *whole;
    const trk_split_rule *rule;
    const char *pattern;
    trk_digest digest;
    uint64_t run;
    trk_u64_vec starts; /* of the pieces: times, or positions in the order of ranks */
    trk_u64_vec candidates, slab_starts; /* by size */
    trk_excerpts excerpts;
    trk_target *targets; /* by piece */
    size_t opened;
} splitting;

static trk_status name_piece(const char *pattern, uint64_t number, trk_path *name, trk_error *err)
{
    trk_buf text = { 0 };
    unsigned numbers = 0;

    for (const char *at = pattern; *at; at++) {
        uint64_t width = 0;
        if (*at != '%' || *++at == '%') {
            trk_buf_char(&text, *at);
        } else if ((*at != '0' || trk_parse_u64(&at, &width)) && *at == 'd' && width <= 20) {
            trk_buf_printf(&text, "%0*" PRIu64, (int)width, number);
            numbers++;
        } else {
            numbers = 0;
            break;
        }
    }
    *name = trk_pathf("%s", trk_buf_string(&text));

    bool failed = text.failed;
    trk_buf_free(&text);
    if (numbers != 1)
        return trk_fail(err, TRK_E_USAGE,
                        "-o '%s': the name needs one %%d or %%03d for the number of the piece, as "
                        "in piece-%%d.trk",
                        pattern);
    return failed ? trk_fail_memory(err) : TRK_OK;
}

trk_status trk_open_piece(trk_target *target, trk_context *ctx, const char *pattern,
                          uint64_t number, trk_error *err)
{
    trk_path name;

    TRK_TRY(name_piece(pattern, number, &name, err));
    return trk_target_open(target, ctx, name.text, trk_settings_get(&ctx->settings, "to"), err);
}

/* Without carriers, what the repair has removed is in no piece. */
static trk_status count_removed(const trk_filtering *filtering, trk_error *err)
{
    uint64_t removed = 0;

    for (const trk_repair_stage *stage = filtering->repaired; stage; stage = stage->before)
        for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
            removed += stage->removed[kind];
    trk_lose(filtering->pipeline->ctx, removed, "events that belong together across pieces");
    return trk_check_loss(filtering->pipeline->ctx, err);
}

static trk_status measure(const splitting *s, const trk_piece *piece, const trk_target *target,
                          trk_pipeline *pipeline, uint64_t *size, trk_error *err)
{
    trk_path name;

    if (!trk_target_is_bundle_file(target))
        return trk_target_measure(target, pipeline, size, err);
    TRK_TRY(name_piece(s->pattern, piece->label.number, &name, err));
    return trk_target_measure_packed(target, pipeline, name.text, size, err);
}

/* If `size` is not NULL, this only adds up the bytes there. */
static trk_status write_piece(const splitting *s, trk_piece *piece, trk_target *target,
                              uint64_t *size, trk_error *err)
{
    trk_pipeline pipeline = *s->whole;
    trk_buf summary = { 0 };
    trk_filtering filtering = { &pipeline, target->format, target, .summary = &summary };
    trk_status st = trk_add_piece(&filtering, piece, err);

    if (st == TRK_OK)
        st = size ? measure(s, piece, target, &pipeline, size, err)
                  : trk_target_fill(target, &pipeline, err);
    if (st == TRK_OK && !target->format->lossless)
        st = count_removed(&filtering, err);
    trk_plan_cut_back(&pipeline, s->whole->input);
    trk_buf_free(&summary);
    return st;
}

/* The result has a margin, because the final label differs and may compress less well. */
static trk_status measure_piece(splitting *s, trk_target *target, trk_window window,
                                uint64_t *bytes, trk_error *err)
{
    trk_context *ctx = s->whole->ctx;
    trk_piece piece = { window, &s->excerpts,
                        .label = { s->run, s->starts.count - 1, .count = TRK_MOST_PIECES } };
    trk_remarks remarks = trk_set_remarks_aside(ctx);
    uint64_t size = 0;
    bool strict = ctx->strict;

    ctx->strict = false;

    trk_status st = write_piece(s, &piece, target, &size, err);
    ctx->strict = strict;
    trk_context_forget(ctx);
    trk_restore_remarks(ctx, remarks);
    *bytes = size + size / 512 + 32;
    return st;
}

/* Finds the candidate at which the piece from `first` ends, so that it fits and is nearly full.
 * *length is the first guess for their distance, and gets the next. */
static trk_status fit_piece(splitting *s, trk_target *target, const trk_u64_vec *times,
                            size_t first, size_t *length, size_t *fits, trk_error *err)
{
    size_t least = first, too_far = times->count + 1;
    uint64_t most = s->rule->number, bytes = 0;

    TRK_BISECT(least, times->count, i, times->items[i] <= times->items[first]);
    *fits = 0;
    for (int tries = 0; !*fits || (tries < 6 && *fits < times->count); tries++) {
        size_t end = TRK_CLAMP(first + *length, TRK_MAX(least, *fits + 1), too_far - 1);
        trk_window window = { first ? times->items[first] : 0,
                              end < times->count ? times->items[end] : UINT64_MAX };
        TRK_TRY(measure_piece(s, target, window, &bytes, err));
        *(bytes <= most ? fits : &too_far) = end;
        *length = (size_t)TRK_MIN((double)(end - first) * 0.96 * (double)most / (double)bytes,
                                  (double)times->count);
        if (too_far == least)
            return trk_fail(err, TRK_E_USAGE,
                            "--by '%s': piece %zu needs at least %" PRIu64
                            " bytes, since each has the definitions and the open calls",
                            s->rule->text, s->starts.count - 1, bytes);
        if ((bytes <= most && bytes >= most / 10 * 9) || too_far == *fits + 1)
            break;
        if (!*fits && tries >= 2)
            *length = TRK_MIN(*length, (end - first) * 3 / 4);
    }
    return TRK_OK;
}

static trk_status fit_pieces(splitting *s, trk_error *err)
{
    const trk_u64_vec *times = &s->candidates;
    uint64_t events = SLAB_EVENTS * (uint64_t)trk_defs_count(s->whole->input->defs, TRK_LOCATIONS);
    size_t slabs = (size_t)TRK_CLAMP(s->digest.events / events, 1, MOST_SLABS);
    trk_target target = { 0 };

    for (size_t i = 0; i < slabs; i++)
        if (!trk_vec_push(&s->slab_starts, times->items[i * times->count / slabs]))
            return trk_fail_memory(err);
    trk_keep_distinct(&s->slab_starts);
    TRK_TRY(trk_excerpts_find(&s->excerpts, s->whole, &s->slab_starts, err));

    trk_status st = trk_open_piece(&target, s->whole->ctx, s->pattern, 0, err);
    for (size_t first = 0, length = times->count / 64; st == TRK_OK && first < times->count;) {
        st = trk_vec_push(&s->starts, times->items[first])
                 ? fit_piece(s, &target, times, first, &length, &first, err)
                 : trk_fail_memory(err);
    }
    trk_target_close(&target);
    return st;
}

static trk_status choose_starts(splitting *s, trk_error *err)
{
    const trk_split_rule *rule = s->rule;
    uint32_t processes = s->whole->input->defs->ranks->process_count;

    if (rule->by == TRK_SPLIT_BY_SIZE) {
        TRK_TRY(trk_find_edges(s->whole, rule, &s->candidates, err));
        return fit_pieces(s, err);
    }
    if (rule->by != TRK_SPLIT_BY_RANK) {
        TRK_TRY(trk_find_edges(s->whole, rule, &s->starts, err));
        return trk_excerpts_find(&s->excerpts, s->whole, &s->starts, err);
    }
    for (uint64_t i = 0; i < processes; i += TRK_MIN(rule->number, processes))
        if (!trk_vec_push(&s->starts, i))
            return trk_fail_memory(err);
    return TRK_OK;
}

static trk_piece piece_at(splitting *s, size_t number)
{
    const uint64_t *start = s->starts.items + number;
    bool last = number + 1 == s->starts.count;
    trk_piece piece = { TRK_ALL_TIME, .label = { s->run, number, .count = s->starts.count } };

    if (s->rule->by == TRK_SPLIT_BY_RANK) {
        piece.first = (uint32_t)start[0];
        piece.end = last ? s->whole->input->defs->ranks->process_count : (uint32_t)start[1];
    } else {
        piece.window = (trk_window){ number ? start[0] : 0, last ? UINT64_MAX : start[1] };
        piece.excerpts = &s->excerpts;
    }
    return piece;
}

/* The same trace and the same edges give the same bytes, so the run's id is a hash of those. */
static trk_status plan(splitting *s, trk_error *err)
{
    trk_buf bytes = { 0 };

    if (!s->digest.events)
        return trk_fail(err, TRK_E_EMPTY, "%s has no events to split", s->whole->name);
    trk_pack_definitions(&bytes, s->whole->input->defs);
    s->run = s->digest.hash + s->rule->by;
    for (size_t i = 0; i < bytes.len; i++)
        s->run = trk_hash_u64(s->run + (uint8_t)bytes.data[i]);

    bool failed = bytes.failed;
    trk_buf_free(&bytes);
    TRK_TRY(failed ? trk_fail_memory(err) : choose_starts(s, err));
    for (size_t i = 0; i < s->starts.count; i++)
        s->run = trk_hash_u64(s->run + s->starts.items[i]);
    return TRK_OK;
}

/* Opens all outputs first, so that an existing file is an error before any piece is written. */
static trk_status open_pieces(splitting *s, trk_buf *summary, trk_error *err)
{
    trk_context *ctx = s->whole->ctx;
    size_t count = s->starts.count;
    trk_path next;

    if (!(s->targets = trk_zeroed(count, sizeof *s->targets)))
        return trk_fail_memory(err);
    for (size_t i = 0; i < count; i++)
        TRK_TRY(trk_open_piece(&s->targets[s->opened++], ctx, s->pattern, i, err));
    TRK_TRY(name_piece(s->pattern, count, &next, err));
    if (trk_file_size(next.text) || trk_is_folder(next.text))
        trk_note(ctx, "%s was there before, and is no piece of this split", next.text);
    trk_buf_printf(summary, "; wrote %" PRIu64 " events as %zu piece%s", s->digest.events, count,
                   count == 1 ? "" : "s");
    if (count && !s->targets->format->lossless)
        trk_buf_printf(summary, "; pieces in %s cannot be joined again", s->targets->format->name);
    return TRK_OK;
}

static trk_status write_pieces(splitting *s, trk_error *err)
{
    for (size_t i = 0; i < s->starts.count; i++) {
        trk_piece piece = piece_at(s, i);
        TRK_TRY(write_piece(s, &piece, &s->targets[i], NULL, err));
    }
    return trk_target_commit(s->targets, s->starts.count, s->whole->ctx, err);
}

trk_status trk_write_pieces(trk_pipeline *whole, const trk_split_rule *rule, const char *pattern,
                            trk_buf *summary, trk_error *err)
{
    splitting s = { whole, rule, pattern,
                    .digest = trk_store_contents((trk_stored_trace *)whole->input).digest };
    trk_folder_cache cache = { 0 };

    whole->ctx->output_folder = &cache;

    trk_status st = plan(&s, err);

    if (st == TRK_OK)
        st = open_pieces(&s, summary, err);
    if (st == TRK_OK)
        st = write_pieces(&s, err);
    while (s.opened)
        trk_target_close(&s.targets[--s.opened]);
    free(s.targets);
    whole->ctx->output_folder = NULL;
    trk_folder_cache_clear(&cache);
    trk_excerpts_free(&s.excerpts);
    trk_vec_free(&s.starts);
    trk_vec_free(&s.candidates);
    trk_vec_free(&s.slab_starts);
    return st;
}
