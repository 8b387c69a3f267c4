#include "lib/model/timeline.h"

#include "lib/base/json_syntax.h"

const char *const trk_flow_point_names[TRK_NO_FLOW] = { "flow start", "flow step", "flow end" };

void trk_build_trace_flag(trk_builder *b, const char *property)
{
    uint32_t name = trk_defs_add_text(b->defs, property);

    trk_defs_emit(b->defs, TRK_DEF_TRACE_PROPERTY, 0, name, trk_defs_add_text(b->defs, "true"));
}

const char *trk_trace_property(const trk_defs *defs, const char *name)
{
    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_DETAILS); i++) {
        const trk_def *def = trk_defs_get(defs, TRK_DETAILS, i);
        if (def->kind == TRK_DEF_TRACE_PROPERTY &&
            strcmp(trk_defs_text(defs, def->words[TRK_TRACE_PROPERTY_NAME]), name) == 0)
            return trk_defs_text(defs, def->words[TRK_TRACE_PROPERTY_VALUE]);
    }
    return NULL;
}

const char *trk_region_category(const trk_defs *defs, uint64_t region, bool described)
{
    const trk_def *def = trk_defs_get(defs, TRK_REGIONS, region);

    if (!def)
        return "unknown";

    uint64_t paradigm = def->words[TRK_REGION_PARADIGM];
    const char *category = trk_name_or_empty(defs, TRK_STRINGS, def->words[TRK_REGION_DESCRIPTION]);
    if (described && (*category || paradigm == TRK_PARADIGM_USER))
        return category;
    category = trk_enum_name(TRK_ENUM_PARADIGM, paradigm);
    return category ? category : "unknown";
}

bool trk_is_gpu_category(const char *category, trk_gpu_region *kind)
{
    /* Those with a capital were in use until PyTorch 1.12. */
    static const struct {
        const char *name;
        trk_gpu_region kind;
    } known[] = { { "cuda_runtime", TRK_GPU_CALL }, { "cuda_driver", TRK_GPU_CALL },
                  { "Runtime", TRK_GPU_CALL },      { "kernel", TRK_GPU_KERNEL },
                  { "Kernel", TRK_GPU_KERNEL },     { "gpu_memcpy", TRK_GPU_COPY },
                  { "gpu_memset", TRK_GPU_COPY },   { "Memcpy", TRK_GPU_COPY },
                  { "Memset", TRK_GPU_COPY } };

    for (size_t i = 0; i < TRK_COUNT(known); i++) {
        if (*category == *known[i].name && strcmp(category, known[i].name) == 0) {
            *kind = known[i].kind;
            return true;
        }
    }
    return false;
}

const char *trk_json_attribute(const trk_defs *defs, const uint64_t *attribute)
{
    if (attribute[TRK_ATTR_TYPE] != TRK_TYPE_STRING)
        return NULL;

    uint64_t description =
        trk_defs_word(defs, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF], TRK_ATTRIBUTE_DESCRIPTION);
    if (strcmp(trk_name_or_empty(defs, TRK_STRINGS, description), TRK_JSON_DESCRIPTION) != 0)
        return NULL;

    const char *text = trk_defs_string(defs, attribute[TRK_ATTR_VALUE]);
    return text && trk_is_compact_json(text) ? text : NULL;
}

uint64_t trk_build_flow_parameter(trk_builder *b, uint64_t id, trk_flow_point point)
{
    return trk_build(b, TRK_DEF_PARAMETER, id,
                     trk_defs_add_string(b->defs, trk_flow_point_names[point]),
                     TRK_PARAMETER_IS_UINT64);
}

trk_flow_point trk_flow_point_of(const trk_defs *defs, uint64_t parameter)
{
    const char *name = trk_name_or_empty(defs, TRK_PARAMETERS, parameter);
    trk_flow_point point = TRK_FLOW_START;

    while (point < TRK_NO_FLOW && strcmp(name, trk_flow_point_names[point]) != 0)
        point++;
    return point;
}

bool trk_has_flows(const trk_defs *defs)
{
    for (uint32_t i = 0; i < trk_defs_count(defs, TRK_PARAMETERS); i++)
        if (trk_flow_point_of(defs, i) != TRK_NO_FLOW)
            return true;
    return false;
}

trk_flow trk_flow_of(const trk_defs *defs, trk_event_kind kind, trk_payload event)
{
    if (kind != TRK_EV_PARAMETER_UNSIGNED_INT)
        return (trk_flow){ .point = TRK_NO_FLOW };

    trk_flow flow = { .point = trk_flow_point_of(defs, event.fields[0]), .id = event.fields[1] };
    for (size_t i = 0; i < event.attribute_count; i++) {
        const uint64_t *attribute = event.attributes + i * TRK_ATTR_WORDS;
        const char *key = trk_name_or_empty(defs, TRK_ATTRIBUTES, attribute[TRK_ATTR_REF]);
        if (attribute[TRK_ATTR_TYPE] != TRK_TYPE_STRING)
            continue;
        if (strcmp(key, TRK_FLOW_NAME) == 0)
            flow.name = trk_defs_string(defs, attribute[TRK_ATTR_VALUE]);
        else if (strcmp(key, TRK_FLOW_CATEGORY) == 0)
            flow.category = trk_defs_string(defs, attribute[TRK_ATTR_VALUE]);
    }
    return flow;
}
