#include "lib/split/rejoin.h"

#include <inttypes.h>

#include "lib/split/label.h"

/* The pass over one piece. */
typedef struct {
    trk_stored_trace *store; /* see trk_store_consumer */
    const char *name;
    trk_piece_label label;
} reading;

static trk_status changed(const reading *r, trk_error *err)
{
    return trk_fail(err, TRK_E_USAGE, "%s: its events have been changed since tsplit wrote it",
                    r->name);
}

static trk_status restore_batch(trk_lane *lane, trk_batch *batch)
{
    const reading *r = lane->self;
    trk_buf *bytes = lane->state;

    for (const trk_event *ev = batch->events, *end = ev + batch->count; ev < end; ev++) {
        trk_batch *slot = (trk_batch *)lane->slots + trk_slot(lane, ev);
        if (r->label.origins.index_of[TRK_LOCATIONS][trk_location(ev)] == TRK_NONE ||
            !trk_add_original(&r->label, slot, batch, ev, bytes))
            return changed(r, lane->err);
        if (trk_batch_full(slot))
            TRK_TRY(trk_store_put(r->store, slot, bytes, lane->err));
    }
    return TRK_OK;
}

/* Takes over the definitions. */
static trk_status start_whole(trk_pipeline *joined, trk_defs *defs, trk_error *err)
{
    trk_stored_trace *store =
        trk_store_new(joined->ctx, trk_defs_count(defs, TRK_LOCATIONS), TRK_ALL_TIME);

    if (!store) {
        trk_defs_free(defs);
        return trk_fail_memory(err);
    }
    store->input.defs = defs;
    trk_pipeline_start(joined, &store->input, "the joined trace");
    return trk_input_set_own_streams(joined->input, err);
}

static trk_status restore_piece(reading *r, trk_pipeline *piece, trk_pipeline *joined,
                                trk_error *err)
{
    trk_stage_ops ops = trk_store_consumer();
    trk_defs *defs = NULL;

    TRK_TRY(trk_read_label(&r->label, piece, joined->input ? NULL : &defs, err));
    if (!joined->input)
        TRK_TRY(defs ? start_whole(joined, defs, err) : changed(r, err));
    joined->format = piece->format;
    r->store = (trk_stored_trace *)joined->input;
    r->label.whole = joined->input->defs;
    if (!trk_link_label(&r->label))
        return trk_fail_memory(err);

    trk_digest before = trk_store_contents(r->store).digest;
    ops.batch = restore_batch;
    TRK_TRY(trk_pipeline_run(piece, &ops, r, err));

    trk_digest after = trk_store_contents(r->store).digest;
    return after.events - before.events == r->label.digest.events &&
                   after.hash - before.hash == r->label.digest.hash
               ? TRK_OK
               : changed(r, err);
}

typedef struct {
    uint64_t number, run, count;
    size_t operand;
} listing;

static trk_status open_piece(trk_context *ctx, const char *path, trk_pipeline *piece,
                             trk_error *err)
{
    TRK_TRY(trk_pipeline_open(piece, ctx, path, trk_settings_get(&ctx->settings, "from"), err));
    if (piece->input->once)
        return trk_fail(err, TRK_E_USAGE,
                        "%s: --join opens each piece twice, so none can be a pipe", piece->name);
    return TRK_OK;
}

static trk_status list_piece(trk_context *ctx, const char *path, listing *entry, trk_error *err)
{
    trk_pipeline piece = { 0 };
    trk_piece_label label = { 0 };
    trk_status st = open_piece(ctx, path, &piece, err);

    if (st == TRK_OK)
        st = trk_read_label(&label, &piece, NULL, err);
    *entry = (listing){ label.number, label.run, label.count, entry->operand };
    trk_remap_free(&label.origins);
    trk_pipeline_close(&piece);
    return st;
}

static int by_run_and_number(const void *a, const void *b)
{
    const listing *x = a, *y = b;

    TRK_ORDER_BY(x->run, y->run);
    TRK_ORDER_BY(x->count, y->count);
    TRK_ORDER_BY(x->number, y->number);
    TRK_ORDER_BY(x->operand, y->operand);
    return 0;
}

static void add_separator(trk_buf *text)
{
    trk_buf_text(text, text->len ? "; " : "");
}

static void name_foreign(trk_buf *text, char *const *paths, const listing *all, size_t count,
                         const listing *first, const listing *end)
{
    size_t foreign = count - (size_t)(end - first), named = 0;

    for (const listing *one = all; one < all + count && named < 3; one++)
        if (one < first || one >= end)
            trk_buf_printf(text, "%s%s", named++ ? ", " : "", paths[one->operand]);
    if (named < foreign)
        trk_buf_printf(text, " and %zu more", foreign - named);
    if (foreign)
        trk_buf_printf(text, " %s from another run or another split than %s",
                       foreign > 1 ? "are" : "is", paths[first->operand]);
}

static void name_gaps(trk_buf *text, char *const *paths, const listing *first, const listing *end)
{
    trk_u64_vec missing = { 0 };
    const listing *at = first;
    size_t doubled = 0;

    for (uint64_t number = 0; number < first->count; number++) {
        if (at == end || at->number != number)
            text->failed |= !trk_vec_push(&missing, number);
        for (const listing *one = at; at < end && at->number == number; at++) {
            if (at == one || doubled++ >= 3)
                continue;
            add_separator(text);
            trk_buf_printf(text, "%s and %s are both piece %" PRIu64, paths[one->operand],
                           paths[at->operand], number);
        }
    }
    if (missing.count) {
        add_separator(text);
        trk_buf_printf(text, "of the pieces 0-%" PRIu64 ", ", first->count - 1);
        trk_buf_ranges(text, missing.items, missing.count, sizeof *missing.items, 12);
        trk_buf_text(text, missing.count > 1 ? " are missing" : " is missing");
    }
    trk_vec_free(&missing);
}

/* Sorts the pieces. The run that is meant is the one with the most. */
static trk_status check_complete(char *const *paths, listing *all, size_t count, trk_error *err)
{
    const listing *first = all, *end = all;
    trk_buf text = { 0 };

    qsort(all, count, sizeof *all, by_run_and_number);
    for (const listing *from = all, *to = all; from < all + count; from = to) {
        while (to < all + count && to->run == from->run && to->count == from->count)
            to++;
        if (to - from > end - first ||
            (to - from == end - first && from->operand < first->operand)) {
            first = from;
            end = to;
        }
    }
    name_foreign(&text, paths, all, count, first, end);
    name_gaps(&text, paths, first, end);

    trk_status st = text.failed ? trk_fail_memory(err)
                    : text.len  ? trk_fail(err, TRK_E_USAGE, "%s", trk_buf_string(&text))
                                : TRK_OK;
    trk_buf_free(&text);
    return st;
}

static trk_status rejoin(trk_pipeline *joined, char *const *paths, listing *all, size_t count,
                         trk_error *err)
{
    for (size_t i = 0; i < count; i++) {
        all[i].operand = i;
        TRK_TRY(list_piece(joined->ctx, paths[i], &all[i], err));
    }
    TRK_TRY(check_complete(paths, all, count, err));
    for (size_t i = 0; i < count; i++) {
        reading r = { .name = paths[all[i].operand] };
        trk_pipeline piece = { 0 };
        trk_status st = open_piece(joined->ctx, r.name, &piece, err);
        if (st == TRK_OK)
            st = restore_piece(&r, &piece, joined, err);
        trk_remap_free(&r.label.origins);
        trk_pipeline_close(&piece);
        TRK_TRY(st);
    }
    return TRK_OK;
}

trk_status trk_rejoin_open(trk_context *ctx, char *const *paths, size_t count, trk_pipeline *joined,
                           trk_error *err)
{
    listing *all = trk_zeroed(count, sizeof *all);

    *joined = (trk_pipeline){ .ctx = ctx };

    trk_status st = all ? rejoin(joined, paths, all, count, err) : trk_fail_memory(err);
    free(all);
    return st;
}
