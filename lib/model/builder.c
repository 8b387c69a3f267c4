/* Strings are numbered as they arrive, and outputs show those numbers. C leaves open the order in
 * which arguments are evaluated, so no call here has two arguments that add a string. */
#include "lib/model/builder.h"

static uint64_t string(trk_builder *b, const char *text)
{
    return trk_defs_add_string(b->defs, text ? text : "");
}

static uint64_t undefined(const trk_builder *b)
{
    return b->ids ? TRK_NO_ID : TRK_NONE;
}

trk_def *trk_built(const trk_builder *b, trk_table table, uint64_t ref)
{
    uint64_t index = b->ids ? trk_ids_find(b->ids, table, ref) : ref;

    return index < b->defs->tables[table].count ? &b->defs->tables[table].items[index] : NULL;
}

void trk_build_push(trk_builder *b, uint64_t word)
{
    b->defs->failed |= !trk_vec_push(&b->list, word);
}

uint64_t trk_build_record(trk_builder *b, trk_def_kind kind, uint64_t id, const uint64_t *words,
                          size_t count)
{
    const trk_schema *schema = &trk_def_schema[kind];

    if (b->list.count && trk_schema_repeat_words(schema)) {
        if (trk_vec_reserve(&b->list, count)) {
            memmove(b->list.items + count, b->list.items, b->list.count * sizeof *words);
            words = memcpy(b->list.items, words, count * sizeof *words);
            count += b->list.count;
        } else {
            b->defs->failed = true;
        }
        b->list.count = 0;
    }

    uint32_t index = trk_defs_add(b->defs, kind, id, words, count);
    if (b->ids && schema->table != TRK_DETAILS)
        b->defs->failed |= !trk_map_put(&b->ids->index_of[schema->table], id, index);
    return b->ids ? id : index;
}

uint64_t trk_build_machine(trk_builder *b, uint64_t id, const char *name)
{
    uint64_t name_ref = string(b, name);

    return trk_build(b, TRK_DEF_NODE, id, name_ref, string(b, "machine"), undefined(b));
}

uint64_t trk_build_node(trk_builder *b, uint64_t id, const char *name, uint64_t machine)
{
    uint64_t name_ref = string(b, name);

    return trk_build(b, TRK_DEF_NODE, id, name_ref, string(b, "node"), machine);
}

uint64_t trk_build_process(trk_builder *b, uint64_t id, const char *name, uint64_t node)
{
    return trk_build(b, TRK_DEF_LOCATION_GROUP, id, string(b, name), TRK_LOCATION_GROUP_IS_PROCESS,
                     node, undefined(b));
}

uint64_t trk_build_device(trk_builder *b, uint64_t id, const char *name, uint64_t node,
                          uint64_t process)
{
    return trk_build(b, TRK_DEF_LOCATION_GROUP, id, string(b, name),
                     TRK_LOCATION_GROUP_IS_ACCELERATOR, node, process);
}

uint64_t trk_build_location(trk_builder *b, uint64_t id, const char *name, uint64_t type,
                            uint64_t group)
{
    return trk_build(b, TRK_DEF_LOCATION, id, string(b, name), type, UINT64_MAX, group);
}

uint64_t trk_build_group(trk_builder *b, uint64_t id, const char *name, uint64_t type,
                         uint64_t paradigm)
{
    return trk_build(b, TRK_DEF_GROUP, id, string(b, name), type, paradigm, 0);
}

uint64_t trk_build_comm(trk_builder *b, uint64_t id, const char *name, uint64_t group)
{
    return trk_build(b, TRK_DEF_COMM, id, string(b, name), group, undefined(b), 0);
}

uint64_t trk_build_region(trk_builder *b, uint64_t id, trk_region_fields region)
{
    uint64_t name = string(b, region.name), file = region.file ? string(b, region.file) : TRK_NONE;

    return trk_build(b, TRK_DEF_REGION, id, name, region.role, region.paradigm, file, region.begin,
                     region.end, name, string(b, region.description), 0);
}

uint64_t trk_build_metric_member(trk_builder *b, uint64_t id, trk_member_fields member)
{
    uint64_t description = string(b, member.description), name = string(b, member.name);

    return trk_build(b, TRK_DEF_METRIC_MEMBER, id, name, description, member.type, member.mode,
                     member.value_type, TRK_BASE_DECIMAL, 0, string(b, member.unit));
}

uint64_t trk_build_counter(trk_builder *b, uint64_t id, uint64_t member)
{
    return trk_build(b, TRK_DEF_METRIC_CLASS, id, TRK_OCCURRENCE_ASYNCHRONOUS,
                     TRK_RECORDER_ABSTRACT, member);
}

uint64_t trk_build_attribute(trk_builder *b, uint64_t id, const char *name, uint64_t type,
                             const char *description)
{
    uint64_t name_ref = string(b, name);

    return trk_build(b, TRK_DEF_ATTRIBUTE, id, name_ref, type, string(b, description));
}

void trk_build_property(trk_builder *b, trk_def_kind kind, uint64_t owner, const char *name,
                        uint64_t type, uint64_t bits)
{
    trk_build(b, kind, 0, owner, string(b, name), type, bits);
}

trk_def *trk_build_placeholder(trk_builder *b, trk_table table, uint64_t id, uint32_t name,
                               const char *text)
{
    uint64_t words[TRK_MAX_FIELDS];
    trk_def blank = trk_blank_def(table, id, name, words);

    TRK_EACH_FIELD(walk, &trk_def_schema[blank.kind], blank.count) {
        if (walk.field->type == TRK_F_REF && walk.field->of != TRK_STRINGS)
            words[walk.at] = undefined(b);
        if (walk.field->type == TRK_F_TEXT)
            words[walk.at] = trk_defs_add_text(b->defs, text);
    }

    trk_def *def = trk_built(b, table, trk_build_record(b, blank.kind, id, words, blank.count));
    if (def)
        def->placeholder = true;
    return def;
}
