#include "lib/model/plain.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "lib/base/json.h"
#include "lib/base/number.h"
#include "lib/base/utf8.h"
#include "lib/model/placeholder.h"
#include "lib/model/ranks.h"
#include "lib/model/spelling.h"

uint64_t *trk_plain_processes(const trk_defs *defs)
{
    const trk_process *first = defs->ranks->processes, *end = first + defs->ranks->process_count;
    uint64_t *numbers = trk_zeroed(trk_defs_count(defs, TRK_LOCATIONS), sizeof *numbers);
    uint64_t next = 0;

    for (const trk_process *process = first; process < end; process++)
        if (process->rank != TRK_NONE)
            next = TRK_MAX(next, (uint64_t)process->rank + 1);
    for (const trk_process *process = first; numbers && process < end; process++) {
        uint64_t number = process->rank == TRK_NONE ? next++ : process->rank;
        for (uint32_t i = 0; i < process->count; i++)
            numbers[process->locations[i]] = number;
    }
    return numbers;
}

uint32_t trk_plain_thread(const trk_defs *defs, uint32_t process, uint32_t thread)
{
    const trk_process *p = &defs->ranks->processes[process];

    if (thread == 0)
        return p->master;
    return p->locations[thread - 1] < p->master ? p->locations[thread - 1] : p->locations[thread];
}

const char *trk_plain_name(const trk_defs *defs, trk_table table, uint64_t ref, trk_name_room *room)
{
    const char *name = trk_defs_name(defs, table, ref);

    if (name && (*name || table == TRK_STRINGS))
        return name;
    if (ref == TRK_NONE)
        return "(unnamed)";
    snprintf(room->text, sizeof room->text, "#%" PRIu64, trk_shown_id(defs, table, ref));
    return room->text;
}

void trk_plain_text(trk_buf *out, const trk_defs *defs, trk_table table, uint64_t ref, char banned,
                    char substitute)
{
    trk_name_room room;

    for (const char *at = trk_plain_name(defs, table, ref, &room); *at;) {
        size_t length = trk_utf8_length(at);
        if (length == 0)
            trk_buf_text(out, "\ufffd");
        else if (!trk_utf8_printable(at))
            trk_buf_char(out, ' ');
        else
            trk_buf_add(out, *at == banned ? &substitute : at, length);
        at += TRK_MAX(length, 1);
    }
}

uint32_t trk_plain_member(const trk_defs *defs, trk_payload metric, size_t sample)
{
    const trk_def *class = trk_metric_class(defs, metric.fields[TRK_METRIC_REF]);
    size_t at = TRK_METRIC_CLASS_MEMBERS + sample;

    return class && at < class->count ? (uint32_t) class->words[at] : TRK_NONE;
}

double trk_plain_scale(const trk_defs *defs, uint64_t member)
{
    const trk_def *def = trk_defs_get(defs, TRK_METRIC_MEMBERS, member);

    if (!def)
        return 1;
    return pow(def->words[TRK_MEMBER_BASE] == TRK_BASE_BINARY ? 2 : 10,
               (double)(int64_t)def->words[TRK_MEMBER_EXPONENT]);
}

double trk_plain_double(const uint64_t *typed)
{
    if (typed[0] == TRK_TYPE_FLOAT)
        return trk_bits_to_float((uint32_t)typed[1]);
    if (typed[0] == TRK_TYPE_DOUBLE)
        return trk_bits_to_double(typed[1]);
    return trk_type_is_signed(typed[0]) ? (double)(int64_t)typed[1] : (double)typed[1];
}

void trk_plain_number(trk_buf *out, const uint64_t *typed)
{
    double value = trk_plain_double(typed);

    if (trk_type_is_real(typed[0]))
        trk_spell_number(out, TRK_TYPE_DOUBLE, trk_double_to_bits(isnan(value) ? NAN : value));
    else
        trk_spell_number(out, typed[0], typed[1]);
}

void trk_plain_json(trk_buf *out, const uint64_t *typed)
{
    bool quoted = trk_type_is_real(typed[0]) && !isfinite(trk_plain_double(typed));

    trk_buf_add(out, "\"", quoted);
    trk_plain_number(out, typed);
    trk_buf_add(out, "\"", quoted);
}

void trk_plain_json_enum(trk_buf *out, trk_enum set, uint64_t value, uint64_t otherwise)
{
    if (trk_enum_name(set, value))
        trk_json_string(out, trk_enum_name(set, value));
    else
        trk_buf_u64(out, otherwise);
}
