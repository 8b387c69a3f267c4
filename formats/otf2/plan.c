#include "formats/otf2/plan.h"

static uint16_t pattern_of(const otf2_form *form)
{
    if (!form->width)
        return 1;

    unsigned rest = pattern_of(form + 1);
    if (!rest || form->fixed || form->meaning > OTF2_REFERENCE)
        return 0;
    return (uint16_t)(rest << 1 | (form->meaning == OTF2_REFERENCE));
}

/* No event has a text, a member or a typed value other than a sample among its fields. */
static otf2_plan compile_row(trk_event_kind kind)
{
    const trk_field *field = trk_event_schema[kind].fields;
    otf2_plan plan = { .lacks_length = otf2_lacks_length(kind) };
    otf2_form *form = plan.forms;

    for (; trk_is_fixed(field); field++)
        *form++ = trk_otf2_field_form(field);
    for (form = plan.forms; form->width && !form->fixed && form->table != TRK_LOCATIONS; form++)
        plan.plain_words++;
    plan.pattern = pattern_of(plan.forms);
    if (field->name) {
        plan.tail = field->type == TRK_F_SAMPLE ? OTF2_SAMPLES : OTF2_LIST;
        plan.item = trk_otf2_field_form(field);
    }
    return plan;
}

void trk_otf2_compile(otf2_plans *plans)
{
    for (trk_event_kind kind = 0; kind < TRK_EV_COUNT; kind++)
        plans->events[kind] = compile_row(kind);
    for (unsigned type = 0; type < TRK_COUNT(plans->values); type++)
        plans->values[type] = trk_otf2_value_form(type);
}
