#include "lib/export/names.h"

#include "lib/model/placeholder.h"

trk_status trk_names_init(trk_used_names *names, const trk_defs *defs, trk_table table,
                          trk_speller *spell, const void *self, trk_error *err)
{
    names->defs = defs;
    TRK_TRY(trk_labels_init(&names->labels, defs, table, spell, self, err));
    names->used = trk_zeroed(names->labels.count, sizeof *names->used);
    return names->used ? TRK_OK : trk_fail_memory(err);
}

/* Equal names have one spelling, so the loss is the number of names less that of spellings. */
static void lose_merged(const trk_used_names *names, trk_context *ctx)
{
    trk_table table = names->labels.table;
    trk_intern originals = { 0 }, spellings = { 0 };
    trk_buf text = { 0 };
    uint64_t unnamed = 0;

    for (uint32_t i = 0; i < trk_full_count(names->defs, table) && !text.failed; i++) {
        if (i < names->labels.count && !names->used[i])
            continue;
        uint32_t ref = trk_ref_of_dense(names->defs, table, i);
        const char *name = trk_name_or_empty(names->defs, table, ref);
        text.len = 0;
        trk_buf_label(&text, &names->labels, ref);
        const char *spelling = trk_buf_string(&text);
        unnamed += !*name;
        text.failed = text.failed || trk_intern_add(&spellings, spelling, text.len) == TRK_NONE ||
                      (*name && trk_intern_add(&originals, name, strlen(name)) == TRK_NONE);
    }
    if (text.failed)
        ctx->failed = true;
    else if (originals.keys.count + unnamed > spellings.keys.count)
        trk_lose(ctx, originals.keys.count + unnamed - spellings.keys.count,
                 "%s names that the output cannot tell from another", trk_table_names[table]);
    trk_intern_free(&originals);
    trk_intern_free(&spellings);
    trk_buf_free(&text);
}

void trk_names_close(trk_used_names *names, trk_context *ctx)
{
    if (names->used && ctx)
        lose_merged(names, ctx);
    trk_labels_free(&names->labels);
    free(names->used);
}
