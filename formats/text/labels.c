#include "formats/text/labels.h"

typedef struct {
    trk_text_labels *labels;
    const trk_defs *defs;
    trk_buf text; /* the label in the making; its `failed` stands for all allocations */
} speller;

static trk_span keep(speller *s)
{
    trk_span label = { "", 0 };
    char *copy = trk_arena_alloc(&s->labels->arena, s->text.len + TRK_LABEL_BLOCK);

    if (copy)
        label =
            (trk_span){ memcpy(copy, trk_buf_string(&s->text), s->text.failed ? 0 : s->text.len),
                        s->text.len };
    s->text.failed |= !copy;
    s->text.len = 0;
    return label;
}

/* By index: whether another definition of the table has the same name. For free(). */
static bool *find_namesakes(const trk_defs *defs, trk_table table)
{
    bool *shared = trk_zeroed(trk_defs_count(defs, table), sizeof *shared);
    trk_map first = { 0 };

    for (uint32_t i = 0; shared && i < trk_defs_count(defs, table); i++) {
        /* Strings are interned, so the address identifies a name. */
        uint64_t *earlier = trk_map_slot_for(&first, (uintptr_t)trk_defs_name(defs, table, i));
        if (!earlier) {
            free(shared);
            shared = NULL;
        } else if (*earlier) {
            shared[i] = shared[*earlier - 1] = true;
        } else {
            *earlier = (uint64_t)i + 1;
        }
    }
    trk_map_free(&first);
    return shared;
}

static void spell_reference(speller *s, trk_table table, uint32_t index, bool shared, bool as_key)
{
    const char *name = trk_defs_name(s->defs, table, index);

    if (table == TRK_LOCATIONS) {
        trk_buf_u64(&s->text, trk_location_id(s->defs, index));
        return;
    }
    if (table == TRK_CALLING_CONTEXTS) {
        uint64_t region = trk_defs_get(s->defs, table, index)->words[TRK_CONTEXT_REGION];
        trk_span label = region == TRK_NONE ? trk_span_of("") : s->labels->of[TRK_REGIONS][region];
        trk_buf_add(&s->text, label.at, label.len);
    }

    trk_span stem = trk_span_of(name ? name : "");
    trk_text_escape(&s->text, stem.at, as_key);
    if (table != TRK_STRINGS && (shared || !stem.len || trk_text_split_id(&stem) != TRK_NO_ID))
        trk_buf_printf(&s->text, "#%u", index);
}

static trk_span *spell_table(speller *s, trk_table table, bool as_key)
{
    uint32_t count = trk_defs_count(s->defs, table);
    trk_span *labels = trk_arena_alloc(&s->labels->arena, count * sizeof *labels);
    bool *shared = find_namesakes(s->defs, table);

    s->text.failed |= !labels || !shared;
    for (uint32_t i = 0; labels && shared && i < count && !s->text.failed; i++) {
        /* The place of a metric's member tells it from its namesakes. */
        if (as_key && table == TRK_METRIC_MEMBERS) {
            const char *name = trk_defs_name(s->defs, table, i);
            trk_text_escape(&s->text, name && *name ? name : "value", true);
        } else {
            spell_reference(s, table, i, shared[i], as_key);
        }
        labels[i] = keep(s);
    }
    free(shared);
    return labels;
}

static void spell_schema(speller *s)
{
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++) {
        const trk_schema *schema = &trk_event_schema[kind];
        trk_buf_printf(&s->text, "\t%s", schema->name);
        s->labels->kinds[kind] = keep(s);
        for (size_t i = 0; schema->fields[i].name; i++) {
            trk_buf_printf(&s->text, "\t%s=", schema->fields[i].name);
            s->labels->keys[kind][i] = keep(s);
        }
    }
}

trk_status trk_text_labels_init(trk_text_labels *labels, const trk_defs *defs, trk_error *err)
{
    speller s = { labels, defs, { 0 } };

    spell_schema(&s);
    for (trk_table table = 0; table < TRK_DETAILS; table++)
        labels->of[table] = spell_table(&s, table, false);
    labels->attribute_keys = spell_table(&s, TRK_ATTRIBUTES, true);
    labels->member_keys = spell_table(&s, TRK_METRIC_MEMBERS, true);

    bool failed = s.text.failed;
    trk_buf_free(&s.text);
    return failed ? trk_fail_memory(err) : TRK_OK;
}

void trk_text_labels_free(trk_text_labels *labels)
{
    trk_arena_free(&labels->arena);
}
