#include "lib/split/excerpts.h"

#include "lib/index/scan.h"
#include "lib/pipeline/plan.h"

#define LARGEST_SECTION (64 * TRK_KIB)

static trk_status end_section(trk_excerpts *x, trk_section *section, trk_buf *bytes, trk_error *err)
{
    section->size = bytes->len;
    section->offset = trk_scratch_reserve(&x->scratch, bytes->len);
    bytes->len = 0;
    if (bytes->failed || (section->size && !trk_vec_push(&x->sections, *section)))
        return trk_fail_memory(err);
    return section->size
               ? trk_scratch_write(&x->scratch, section->offset, bytes->data, section->size, err)
               : TRK_OK;
}

static trk_status keep_entries(trk_excerpts *x, trk_scan *scan, trk_buf *room, trk_buf *bytes,
                               trk_error *err)
{
    trk_section section = { 0 };
    trk_entry e;
    trk_status st;

    while ((st = trk_next_entry(&scan->entries, room, &e, err)) == TRK_OK) {
        x->incomplete |= e.type == TRK_ENTRY_INCOMPLETE;
        if (trk_entry_section(&e) != section.key || bytes->len >= LARGEST_SECTION) {
            TRK_TRY(end_section(x, &section, bytes, err));
            section = (trk_section){ trk_entry_section(&e), .first = e.first };
        }
        trk_section_take(&section, &e);
        trk_add_entry(bytes, &e, &(trk_entry){ 0 });
    }
    TRK_TRY(st);
    return end_section(x, &section, bytes, err);
}

static trk_status add_input(trk_pipeline *pipeline, trk_excerpt_input **input, trk_error *err)
{
    trk_status st = trk_excerpt_input_new(pipeline->input, input, err);

    if (*input)
        pipeline->input = &(*input)->input;
    return st;
}

trk_status trk_excerpts_find(trk_excerpts *x, trk_pipeline *pipeline, const trk_u64_vec *starts,
                             trk_error *err)
{
    const trk_input *end = pipeline->input;
    trk_buf room = { 0 }, bytes = { 0 };

    x->slabs = (trk_slabs){ .count = (uint32_t)starts->count, .starts = starts->items };

    trk_scan scan = { .slabs = x->slabs, .horizon = UINT64_MAX, .all_checkpoints = true };
    trk_status st = add_input(pipeline, &scan.input, err);
    if (st == TRK_OK)
        st = trk_scan_run(&scan, pipeline->name, err);
    if (st == TRK_OK)
        st = keep_entries(x, &scan, &room, &bytes, err);
    trk_scan_free(&scan);
    trk_plan_cut_back(pipeline, end);
    trk_buf_free(&room);
    trk_buf_free(&bytes);
    return st;
}

static trk_status offer_section(trk_excerpts *x, const trk_section *section, trk_cutout *cutout,
                                trk_buf *room, trk_error *err)
{
    char *bytes = trk_buf_room(room, section->size);

    if (!bytes)
        return trk_fail_memory(err);
    TRK_TRY(trk_scratch_read(&x->scratch, section->offset, bytes, section->size, err));
    for (trk_cursor c = { .data = (uint8_t *)bytes, .len = section->size }; trk_cursor_left(&c);) {
        trk_entry e = trk_get_entry(&c, &(trk_entry){ 0 });
        trk_cutout_offer(cutout, &e);
    }
    return TRK_OK;
}

/* Where the entries do not suffice, the piece reads the whole trace. */
trk_status trk_add_excerpt(trk_excerpts *x, trk_pipeline *pipeline, trk_window window,
                           trk_error *err)
{
    trk_cutout cutout = { x->slabs,
                          trk_find_checkpoint(&x->sections, trk_slab_at(x->slabs, window.from)),
                          trk_slab_at(x->slabs, window.to - (window.to != UINT64_MAX)) + 1,
                          .room = pipeline->ctx->memory / 4, .unusable = x->incomplete };
    trk_excerpt_input *input;
    trk_buf room = { 0 };
    trk_status st = add_input(pipeline, &input, err);

    for (size_t i = 0; i < x->sections.count && st == TRK_OK && !cutout.unusable; i++)
        if (trk_section_is_needed(&x->sections.items[i], &cutout))
            st = offer_section(x, &x->sections.items[i], &cutout, &room, err);
    if (st == TRK_OK && !cutout.unusable)
        st = trk_excerpt_narrow(input, &cutout, true, err);
    pipeline->narrowed = true;
    trk_cutout_free(&cutout);
    trk_buf_free(&room);
    return st;
}

void trk_excerpts_free(trk_excerpts *x)
{
    trk_vec_free(&x->sections);
    trk_scratch_free(&x->scratch);
}
