/* From the model's definitions to records, in the order of the measurement system. */
#include "formats/epilog/def_writer.h"

#include "lib/base/number.h"

static uint32_t put_string(trk_elg_def_writer *d, uint64_t string)
{
    return trk_elg_put_text(d, trk_elg_text(d, string));
}

static uint32_t put_file(trk_elg_def_writer *d, const char *name)
{
    size_t known = d->file_names.keys.count;
    uint32_t id = trk_intern_add(&d->file_names, name, strlen(name));

    d->body.failed |= id == TRK_NONE;
    if (id == known)
        trk_elg_emit_def(&d->files, ELG_FILE, id, trk_elg_put_text(d, name));
    return id;
}

static uint64_t line_number(uint64_t line)
{
    return line ? line : ELG_NO_ID;
}

/* SCOUT finds no waiting in a barrier that is spelled as Score-P does. */
static uint32_t put_region_name(trk_elg_def_writer *d, const char *name)
{
    static const char spelled_out[] = "!$omp implicit barrier";

    if (strncmp(name, spelled_out, sizeof spelled_out - 1) != 0)
        return trk_elg_put_text(d, name);
    trk_note(d->ctx, "'%s' is called '!$omp ibarrier' in EPILOG", spelled_out);
    trk_buf_printf(&d->list, "!$omp ibarrier%s", name + sizeof spelled_out - 1);

    uint32_t id = trk_elg_put_text(d, trk_buf_string(&d->list));
    d->list.len = 0;
    return id;
}

/* SCOUT knows MPI calls and OpenMP's library by the name of their file, and takes for granted that
 * the former start with "MPI_". */
static uint32_t put_region_file(trk_elg_def_writer *d, const char *file, const char *name,
                                uint8_t paradigm)
{
    if (paradigm == TRK_PARADIGM_MPI || (paradigm == TRK_PARADIGM_OPENMP && *name != '!'))
        file = trk_elg_description(paradigm);
    if (!file || (strcmp(file, "MPI") == 0 && strlen(name) < strlen("MPI_")))
        return ELG_NO_ID;
    return put_file(d, file);
}

static uint32_t put_description(trk_elg_def_writer *d, const char *given, uint8_t paradigm)
{
    const char *usual = trk_elg_description(paradigm);
    bool analysed = paradigm == TRK_PARADIGM_MPI || paradigm == TRK_PARADIGM_OPENMP;

    if (*given && (!analysed || trk_elg_paradigm(given) == paradigm))
        return trk_elg_put_text(d, given);
    return trk_elg_put_text(d, usual ? usual : trk_elg_description(TRK_PARADIGM_USER));
}

static void put_region(trk_elg_def_writer *d, uint32_t id, const uint64_t *words,
                       trk_elg_region info)
{
    const char *name = trk_elg_text(d, words[TRK_REGION_NAME]);
    const char *file = trk_defs_string(d->defs, words[TRK_REGION_FILE]);
    uint64_t fields[ELG_MAX_FIELDS] = { id, put_region_name(d, name) };

    fields[2] = put_region_file(d, file, name, info.paradigm);
    fields[3] = line_number(words[TRK_REGION_BEGIN]);
    fields[4] = line_number(words[TRK_REGION_END]);
    fields[5] = put_description(d, trk_elg_text(d, words[TRK_REGION_DESCRIPTION]), info.paradigm);
    fields[6] = info.type;
    trk_elg_put_with_list(d, ELG_REGION, fields, 1);
}

static void put_regions(trk_elg_def_writer *d)
{
    for (uint32_t i = 0; i < trk_full_count(d->defs, TRK_REGIONS); i++) {
        uint32_t ref = trk_ref_of_dense(d->defs, TRK_REGIONS, i);
        put_region(d, i, trk_defs_get(d->defs, TRK_REGIONS, ref)->words,
                   ref == i ? d->w->regions[i] : (trk_elg_region){ .type = ELG_REGION_FUNCTION });
    }
}

static void put_call_sites(trk_elg_def_writer *d)
{
    for (uint32_t i = 0; d->w->has_call_sites && i < trk_defs_count(d->defs, TRK_CALLSITES); i++) {
        const uint64_t *words = trk_defs_get(d->defs, TRK_CALLSITES, i)->words;
        trk_elg_emit_def(&d->body, ELG_CALL_SITE, i,
                         put_file(d, trk_elg_text(d, words[TRK_CALLSITE_FILE])),
                         line_number(words[TRK_CALLSITE_LINE]), words[TRK_CALLSITE_ENTERED],
                         words[TRK_CALLSITE_LEFT]);
        d->held[TRK_DEF_CALLSITE]++;
    }
    d->held[TRK_DEF_ATTRIBUTE] += d->w->call_site_attribute != TRK_NONE;
}

/* SCOUT leaves path 0 out of its report, taking it for the measurement system's dummy. So only
 * paths that start with that are written, up to the first that is not sound. */
static void put_call_paths(trk_elg_def_writer *d)
{
    uint64_t first = trk_defs_word(d->defs, TRK_CALLPATHS, 0, TRK_CALLPATH_REGION);

    if (strcmp(trk_name_or_empty(d->defs, TRK_REGIONS, first), "UNKNOWN") != 0)
        return;
    for (uint32_t i = 0; i < trk_defs_count(d->defs, TRK_CALLPATHS); i++) {
        const uint64_t *words = trk_defs_get(d->defs, TRK_CALLPATHS, i)->words;
        uint64_t parent = words[TRK_CALLPATH_PARENT], region = words[TRK_CALLPATH_REGION];
        if (region == TRK_NONE || (parent != TRK_NONE && parent >= i))
            return;
        trk_elg_emit_def(&d->body, ELG_CALL_PATH, i, region, parent, trk_double_to_bits(i));
        d->held[TRK_DEF_CALLPATH]++;
    }
}

static void put_metrics(trk_elg_def_writer *d)
{
    for (size_t i = 0; i < d->w->members.count; i++) {
        const uint64_t *words =
            trk_defs_get(d->defs, TRK_METRIC_MEMBERS, d->w->members.items[i])->words;
        uint32_t name = put_string(d, words[TRK_MEMBER_NAME]);
        trk_elg_emit_def(&d->body, ELG_METRIC, i, name,
                         put_string(d, words[TRK_MEMBER_DESCRIPTION]));
    }
    d->held[TRK_DEF_METRIC_MEMBER] = d->w->members.count;
}

/* Whether the output tells what this definition does, without a record for it. Groups and
 * communicators of ranks are there as far as anything in the output uses them. */
static bool is_implied(const trk_elg_def_writer *d, const trk_def *def)
{
    switch (def->kind) {
    case TRK_DEF_GROUP:
        return def->words[TRK_GROUP_TYPE] >= TRK_GROUP_OF_COMM_LOCATIONS;
    case TRK_DEF_NODE_DOMAIN:
        return def->words[1] <= TRK_DOMAIN_SHARED_MEMORY;
    case TRK_DEF_TRACE:
        return !*trk_defs_text(d->defs, def->words[TRK_TRACE_DESCRIPTION]);
    default:
        return def->kind == TRK_DEF_REGION || def->kind == TRK_DEF_COMM ||
               def->kind == TRK_DEF_METRIC_CLASS || def->kind == TRK_DEF_CART_DIMENSION;
    }
}

static void count_lost(trk_elg_def_writer *d)
{
    uint64_t counts[TRK_DEF_COUNT] = { 0 }, names = 0;

    for (trk_table table = 0; table < TRK_TABLE_COUNT; table++) {
        const trk_def_vec *defs = &d->defs->tables[table];
        for (size_t i = 0; i < defs->count; i++)
            counts[defs->items[i].kind] += !is_implied(d, &defs->items[i]);
    }
    for (size_t kind = 0; kind < TRK_DEF_COUNT; kind++)
        trk_lose(d->ctx, counts[kind] - TRK_MIN(d->held[kind], counts[kind]), "%s definitions",
                 trk_def_schema[kind].name);
    for (uint32_t i = 0; i < trk_defs_count(d->defs, TRK_COMMS); i++) {
        const char *name = trk_name_or_empty(d->defs, TRK_COMMS, i);
        names += *name && d->w->comms[i].id != TRK_NONE && strcmp(name, TRK_WORLD_NAME) != 0 &&
                 strcmp(name, TRK_SELF_NAME) != 0;
    }
    trk_lose(d->ctx, names, "names of communicators");
    trk_lose(d->ctx, d->defs->clock.date != UINT64_MAX, "date of the trace");
}

void trk_elg_put_definitions(const trk_elg_writer *w, trk_buf *out)
{
    trk_elg_def_writer d = { .w = w, .defs = w->defs, .ctx = w->pipeline->ctx, .head = out };

    trk_elg_put_system(&d);
    put_regions(&d);
    put_call_sites(&d);
    put_call_paths(&d);
    put_metrics(&d);
    trk_elg_put_communication(&d);
    count_lost(&d);

    trk_buf_add(out, d.files.data, d.files.len);
    trk_buf_add(out, d.body.data, d.body.len);
    out->failed |= d.files.failed || d.body.failed || d.list.failed;
    trk_buf_free(&d.files);
    trk_buf_free(&d.body);
    trk_buf_free(&d.list);
    trk_intern_free(&d.strings);
    trk_intern_free(&d.file_names);
}
