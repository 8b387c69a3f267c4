/* From the rows of the tables of events to records. */
#include "formats/nsys/reader.h"

#if TRK_WITH_SQLITE

#include "lib/model/collective_ops.h"

#define CUPTI "CUPTI_ACTIVITY_KIND_"

/* The columns of every table. Those from EXTRA on become attributes under their own names. */
enum { START, END, OWNER, NAME, CLASS, CORRELATION, DEVICE, STREAM, TEXT, DOMAIN_ID, EXTRA };
enum { MOST_EXTRA = NSYS_MOST_COLUMNS - EXTRA };

typedef enum {
    CUDA_CALL,
    KERNEL,
    COPY,
    MEMSET,
    GRAPH,
    OS_CALL,
    LIBRARY_CALL,
    RANGE,
    MPI_CALL,
    PROFILER_MARK,
    REGION_KINDS
} region_kind;

typedef struct {
    const char *table;
    region_kind kind;
    const char *name, *class, *extra[MOST_EXTRA];
} table_spec;

#define MPI_COLUMNS                                                                        \
    {                                                                                      \
        "remoteRank", "tag", "size", "recvSize", "rootRank", "commHandle", "requestHandle" \
    }

/* Of two rows with the same times, that of the earlier table is the outer call. */
static const table_spec tables[] = {
    { CUPTI "KERNEL",
      KERNEL,
      "demangledName",
      NULL,
      { "gridX", "gridY", "gridZ", "blockX", "blockY", "blockZ", "registersPerThread",
        "staticSharedMemory", "dynamicSharedMemory" } },
    { CUPTI "MEMCPY", COPY, "copyKind", NULL, { "bytes" } },
    { CUPTI "MEMSET", MEMSET, NULL, NULL, { "bytes", "value" } },
    { CUPTI "GRAPH_TRACE", GRAPH, NULL, NULL, { "graphId" } },
    { "NVTX_EVENTS",
      RANGE,
      "textId",
      "eventType",
      { "uint64Value", "int64Value", "uint32Value", "int32Value" } },
    { "MPI_P2P_EVENTS", MPI_CALL, "textId", NULL, MPI_COLUMNS },
    { "MPI_COLLECTIVES_EVENTS", MPI_CALL, "textId", NULL, MPI_COLUMNS },
    { "MPI_START_WAIT_EVENTS", MPI_CALL, "textId", NULL, MPI_COLUMNS },
    { "MPI_OTHER_EVENTS", MPI_CALL, "textId", NULL, { NULL } },
    { "CUDNN_EVENTS", LIBRARY_CALL, "nameId", NULL, { NULL } },
    { "CUBLAS_EVENTS", LIBRARY_CALL, "nameId", NULL, { NULL } },
    { CUPTI "RUNTIME", CUDA_CALL, "nameId", "eventClass", { NULL } },
    { "OSRT_API", OS_CALL, "nameId", "eventClass", { NULL } },
};

enum { CLASS_OS_STARTED = 31, CLASS_OS_FINISHED = 32, CLASS_BACKTRACE = 67 };
enum {
    NVTX_CATEGORY_NAME = 33,
    NVTX_MARK = 34,
    NVTX_THREAD_NAME = 39,
    NVTX_NESTED_RANGE = 59,
    NVTX_FREE_RANGE = 60,
    NVTX_DOMAIN_NAME = 75,
    NVTX_DOMAIN_END = 76
};
enum { SYNC_EVENT = 1, SYNC_STREAM = 3 };

typedef struct {
    nsys_reader *r;
    const table_spec *spec;
    uint64_t attributes[(MOST_EXTRA + TRK_GPU_ATTRIBUTE_COUNT) * TRK_ATTR_WORDS];
    size_t attribute_count;
    /* Their definitions plus 1, once they are known: those of gpu.h, and then the extra columns. */
    uint32_t refs[TRK_GPU_ATTRIBUTE_COUNT + MOST_EXTRA];
} table_reader;

static bool is_work(region_kind kind)
{
    return kind >= KERNEL && kind <= GRAPH;
}

static uint64_t os_role(const char *name)
{
    static const char transfers[] = " read write pread pwrite pread64 pwrite64 readv writev fread "
                                    "fwrite fgets fputs fflush fsync fdatasync ";
    static const char metadata[] = " open open64 openat creat close fopen fopen64 fclose ";
    char word[16];
    size_t len = strlen(name);

    if (len + 3 > sizeof word)
        return TRK_ROLE_WRAPPER;
    word[0] = ' ';
    memcpy(word + 1, name, len + 1);
    memcpy(word + 1 + len, " ", 2);
    return strstr(transfers, word)  ? TRK_ROLE_FILE_IO
           : strstr(metadata, word) ? TRK_ROLE_FILE_IO_METADATA
                                    : TRK_ROLE_WRAPPER;
}

static trk_region_fields describe_region(const char *name, region_kind kind)
{
    trk_region_fields region = { name, .role = TRK_ROLE_WRAPPER, .paradigm = TRK_PARADIGM_CUDA };

    if (kind <= GRAPH) {
        region.role = trk_gpu_role(name, kind == CUDA_CALL                 ? TRK_GPU_CALL
                                         : kind == KERNEL || kind == GRAPH ? TRK_GPU_KERNEL
                                                                           : TRK_GPU_COPY);
    } else if (kind == OS_CALL) {
        region.role = os_role(name);
        region.paradigm = strncmp(name, "pthread_", 8) ? TRK_PARADIGM_NONE : TRK_PARADIGM_PTHREAD;
    } else if (kind == MPI_CALL) {
        region.role = trk_role_of_name(name);
        region.paradigm = TRK_PARADIGM_MPI;
    } else if (kind == RANGE) {
        region.role = TRK_ROLE_CODE;
        region.paradigm = TRK_PARADIGM_USER;
    } else if (kind == PROFILER_MARK) {
        region.role = TRK_ROLE_ARTIFICIAL;
        region.paradigm = TRK_PARADIGM_MEASUREMENT_SYSTEM;
    }
    return region;
}

/* A call of the runtime ends in a version such as _v3020. The _v2 of the driver is its name. */
static size_t length_without_version(const char *name)
{
    const char *last = strrchr(name, '_');
    size_t digits = last && last[1] == 'v' ? strspn(last + 2, "0123456789") : 0;

    return digits >= 4 && !last[2 + digits] ? (size_t)(last - name) : strlen(name);
}

static trk_status region_named(nsys_reader *r, const char *name, region_kind kind, uint64_t *region,
                               trk_error *err)
{
    r->text.len = 0;
    trk_buf_char(&r->text, (char)('A' + kind));
    trk_buf_add(&r->text, name, kind == CUDA_CALL ? length_without_version(name) : strlen(name));
    *region =
        r->text.failed ? TRK_NONE : trk_intern_add(&r->region_keys, r->text.data, r->text.len);
    if (*region == trk_defs_count(r->input.defs, TRK_REGIONS))
        trk_build_region(&r->build, *region,
                         describe_region(r->region_keys.keys.items[*region].bytes + 1, kind));
    return *region == TRK_NONE || r->input.defs->failed ? trk_fail_memory(err) : TRK_OK;
}

static const char *copy_name(int64_t copy_kind)
{
    static const char *const names[] = {
        "Memcpy",
        "Memcpy HtoD",
        "Memcpy DtoH",
        "Memcpy HtoA",
        "Memcpy AtoH",
        "Memcpy AtoA",
        "Memcpy AtoD",
        "Memcpy DtoA",
        "Memcpy DtoD",
        "Memcpy HtoH",
        "Memcpy PtoP",
        "Memcpy HtoD (unified)",
        "Memcpy DtoH (unified)",
        "Memcpy DtoD (unified)",
    };

    return names[(uint64_t)copy_kind < TRK_COUNT(names) ? copy_kind : 0];
}

static trk_status find_region(nsys_reader *r, const nsys_row *row, region_kind kind,
                              uint64_t *region, trk_error *err)
{
    uint64_t id = (uint64_t)row->values[NAME], key = id * REGION_KINDS + kind;
    const char *name = kind == MEMSET ? "Memset" : kind == GRAPH ? "CUDA graph" : "";

    if (row->texts[TEXT] || !trk_nsys_has(row, NAME))
        return region_named(r, row->texts[TEXT] ? row->texts[TEXT] : name, kind, region, err);
    if (id > UINT32_MAX)
        return trk_nsys_fail(r, row, err, "the id of its name is negative or has over 32 bits");
    if ((*region = trk_map_get(&r->regions, key, TRK_NONE)) != TRK_NONE)
        return TRK_OK;
    if (kind == COPY)
        name = copy_name(row->values[NAME]);
    else
        TRK_TRY(trk_nsys_string(r->db, row->values[NAME], &name, err));
    if (!name && !r->input.ctx->salvage)
        return trk_nsys_fail(r, row, err, "its name is not in the table StringIds");
    TRK_TRY(region_named(r, name ? name : "<missing name>", kind, region, err));
    return trk_map_put(&r->regions, key, *region) ? TRK_OK : trk_fail_memory(err);
}

static uint32_t define_attribute(nsys_reader *r, const table_spec *spec, unsigned which)
{
    static const char *const gpu_keys[TRK_GPU_ATTRIBUTE_COUNT] = { "0", "1", "2" };
    const char *name = which < TRK_GPU_ATTRIBUTE_COUNT
                           ? gpu_keys[which]
                           : spec->extra[which - TRK_GPU_ATTRIBUTE_COUNT];
    uint32_t ref = trk_intern_add(&r->attribute_names, name, strlen(name));

    r->input.defs->failed |= ref == TRK_NONE;
    if (ref != trk_defs_count(r->input.defs, TRK_ATTRIBUTES))
        return ref;
    if (which < TRK_GPU_ATTRIBUTE_COUNT)
        return (uint32_t)trk_build_gpu_attribute(&r->build, ref, which);
    return (uint32_t)trk_build_attribute(&r->build, ref, name, TRK_TYPE_INT64, NULL);
}

static void add_attribute(table_reader *t, unsigned which, uint64_t type, uint64_t bits)
{
    uint64_t *attribute = t->attributes + t->attribute_count++ * TRK_ATTR_WORDS;

    if (!t->refs[which])
        t->refs[which] = define_attribute(t->r, t->spec, which) + 1;
    attribute[TRK_ATTR_REF] = t->refs[which] - 1;
    attribute[TRK_ATTR_TYPE] = type;
    attribute[TRK_ATTR_VALUE] = bits;
}

static nsys_track_key stream_key(const nsys_row *row)
{
    return (nsys_track_key){ (uint64_t)row->values[OWNER] >> NSYS_ID_BITS, NSYS_STREAM,
                             (uint64_t)row->values[DEVICE], (uint64_t)row->values[STREAM] };
}

static trk_spill_key call_key(const nsys_row *row)
{
    return (trk_spill_key){ (uint64_t)row->values[OWNER] >> NSYS_ID_BITS,
                            (uint64_t)row->values[CORRELATION] };
}

static void add_subject(table_reader *t, const nsys_row *row)
{
    nsys_reader *r = t->r;
    uint32_t number = trk_spill_map_get(&r->subject_of, call_key(row));

    if (!number)
        return;

    nsys_subject subject = *(const nsys_subject *)trk_pool_at(&r->subjects, number);
    const nsys_track *stream =
        subject.stream.kind == NSYS_STREAM ? trk_nsys_track(r, subject.stream) : NULL;
    if (stream)
        add_attribute(t, TRK_GPU_STREAM, TRK_TYPE_LOCATION, (uint64_t)(stream - r->tracks.items));
    if (subject.event != UINT64_MAX)
        add_attribute(t, TRK_GPU_EVENT, TRK_TYPE_UINT64, subject.event);
}

static void collect_attributes(table_reader *t, const nsys_row *row)
{
    t->attribute_count = 0;
    if (row->values[CORRELATION] && t->spec->kind <= GRAPH)
        add_attribute(t, TRK_GPU_CORRELATION, TRK_TYPE_UINT64, (uint64_t)row->values[CORRELATION]);
    if (t->spec->kind == CUDA_CALL)
        add_subject(t, row);
    for (unsigned i = 0; row->present >> (EXTRA + i); i++)
        if (trk_nsys_has(row, EXTRA + i))
            add_attribute(t, TRK_GPU_ATTRIBUTE_COUNT + i, TRK_TYPE_INT64,
                          (uint64_t)row->values[EXTRA + i]);
}

/* A call of MPI has a row for each request, and MPI_Sendrecv one for each direction. */
static trk_status take_mpi(table_reader *t, const nsys_row *row, nsys_mpi_row *call,
                           uint64_t region, trk_error *err)
{
    nsys_track *track = &t->r->tracks.items[call->track];
    const uint64_t identity[] = { call->start, call->end, region };

    call->name = trk_name_or_empty(t->r->input.defs, TRK_REGIONS, region);
    call->repeated = memcmp(track->last_call, identity, sizeof identity) == 0;
    call->values = row->values + EXTRA;
    call->present = row->present >> EXTRA;
    memcpy(track->last_call, identity, sizeof identity);
    return trk_nsys_add_mpi(t->r, call, err);
}

static trk_status add_call(table_reader *t, const nsys_row *row, nsys_track_key key,
                           region_kind kind, trk_error *err)
{
    nsys_reader *r = t->r;
    nsys_mpi_row call = { .start = (uint64_t)row->values[START] + NSYS_TIME_ZERO,
                          .end = (uint64_t)row->values[END] + NSYS_TIME_ZERO };
    uint64_t region;

    if (!trk_nsys_has(row, START))
        return trk_nsys_fail(r, row, err, "its start is no integer");
    if (!trk_nsys_has(row, END) && t->spec->kind != RANGE)
        return trk_nsys_fail(r, row, err, "its end is no integer");
    if (!trk_nsys_has(row, END))
        call.end = row->values[CLASS] == NVTX_MARK ? call.start : UINT64_MAX;
    r->backward += call.end < call.start;
    call.end = TRK_MAX(call.end, call.start);
    TRK_TRY(find_region(r, row, kind, &region, err));
    TRK_TRY(trk_nsys_find_track(r, key, &call.track, err));
    r->first = TRK_MIN(r->first, call.start);
    r->last = TRK_MAX(r->last, call.end == UINT64_MAX ? call.start : call.end);
    if (t->spec->kind == MPI_CALL)
        TRK_TRY(take_mpi(t, row, &call, region, err));
    if (call.repeated)
        return TRK_OK;
    collect_attributes(t, row);
    return trk_sorter_add(
        &r->records, call.start, call.track, NSYS_CALL,
        (trk_payload){ (uint64_t[]){ call.end, region }, 2, t->attributes, t->attribute_count },
        err);
}

/* Before it had tables for MPI, the profiler recorded the calls in a domain of that name. */
static trk_status take_nvtx(table_reader *t, const nsys_row *row, trk_error *err)
{
    nsys_reader *r = t->r;
    nsys_track_key key = trk_nsys_thread_key(row->values[OWNER]);
    uint64_t domain = key.process << NSYS_ID_BITS ^ (uint64_t)row->values[DOMAIN_ID];
    int64_t type = row->values[CLASS];

    if (type == NVTX_DOMAIN_NAME && row->texts[TEXT] && strcmp(row->texts[TEXT], "MPI") == 0)
        return trk_map_put(&r->mpi_domains, domain, 0) ? TRK_OK : trk_fail_memory(err);
    if (type == NVTX_FREE_RANGE)
        key.kind = NSYS_RANGES;
    if (type == NVTX_MARK || type == NVTX_NESTED_RANGE || type == NVTX_FREE_RANGE)
        return add_call(t, row, key, trk_map_find(&r->mpi_domains, domain) ? MPI_CALL : RANGE, err);
    r->unknown_nvtx += type != NVTX_CATEGORY_NAME && type != NVTX_THREAD_NAME &&
                       type != NVTX_DOMAIN_NAME && type != NVTX_DOMAIN_END;
    return TRK_OK;
}

static trk_status take_row(void *self, const nsys_row *row, trk_error *err)
{
    table_reader *t = self;
    region_kind kind = t->spec->kind;
    int64_t class = row->values[CLASS];

    if (kind == RANGE)
        return take_nvtx(t, row, err);
    if (is_work(kind))
        return add_call(t, row, stream_key(row), kind, err);
    /* Such a row encloses the real call, and repeats its name and correlation. */
    if (kind == CUDA_CALL && class == CLASS_BACKTRACE)
        return TRK_OK;
    if (kind == OS_CALL && (class == CLASS_OS_STARTED || class == CLASS_OS_FINISHED))
        kind = PROFILER_MARK;
    return add_call(t, row, trk_nsys_thread_key(row->values[OWNER]), kind, err);
}

/* Notes what a call waits for, or where it records an event. A row that records an event has no
 * class. Both have the event in the column for the name. */
static trk_status take_subject(void *self, const nsys_row *row, trk_error *err)
{
    nsys_reader *r = self;
    bool records = !trk_nsys_has(row, CLASS);
    nsys_subject subject = { .event = UINT64_MAX };

    if (records || row->values[CLASS] == SYNC_STREAM)
        subject.stream = stream_key(row);
    if (records || row->values[CLASS] == SYNC_EVENT)
        subject.event = (uint64_t)row->values[NAME];
    if (subject.stream.kind != NSYS_STREAM && subject.event == UINT64_MAX)
        return TRK_OK;

    uint32_t number = trk_pool_take(&r->subjects);
    *(nsys_subject *)trk_pool_at(&r->subjects, number) = subject;
    trk_spill_map_set(&r->subject_of, call_key(row), number);
    return trk_spill_check(&r->spill, err);
}

trk_status trk_nsys_read_events(nsys_reader *r, trk_error *err)
{
    const char *columns[NSYS_MOST_COLUMNS] = {
        "start", "end", "globalPid", "eventId", "syncType", "correlationId", "deviceId", "streamId"
    };

    TRK_TRY(
        trk_nsys_read_table(r->db, CUPTI "SYNCHRONIZATION", columns, TEXT, take_subject, r, err));
    TRK_TRY(trk_nsys_read_table(r->db, CUPTI "CUDA_EVENT", columns, TEXT, take_subject, r, err));
    columns[TEXT] = "text";
    columns[DOMAIN_ID] = "domainId";
    for (const table_spec *spec = tables; spec < tables + TRK_COUNT(tables); spec++) {
        table_reader t = { .r = r, .spec = spec };
        unsigned count = EXTRA;

        columns[OWNER] = is_work(spec->kind) ? "globalPid" : "globalTid";
        columns[NAME] = spec->name;
        columns[CLASS] = spec->class;
        for (; spec->extra[count - EXTRA]; count++)
            columns[count] = spec->extra[count - EXTRA];
        TRK_TRY(trk_nsys_read_table(r->db, spec->table, columns, count, take_row, &t, err));
    }
    return trk_spill_check(&r->spill, err);
}

#endif
