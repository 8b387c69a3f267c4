/* From file operations to events. Reading, writing and syncing have a begin and an end in the
 * model too. The others are one event there, so their begin record is a generic event. */
#include "formats/otf1/stream.h"

/* How far past a begin its end is looked for in the window of the stream itself. */
#define LOOK_AHEAD (64 * TRK_KIB)

typedef struct {
    trk_event_kind kind; /* 0 if the model has no event for it */
    uint64_t fields[TRK_IO_BEGIN_MATCH + 1];
    size_t field_words;
} io_event;

static io_event seek_event(const otf1_stream *s, uint32_t file, uint64_t bytes)
{
    const uint64_t *offset = trk_otf1_pending(s, s->reader->offset_key);
    const uint64_t *whence = trk_otf1_pending(s, s->reader->whence_key);

    return (io_event){ TRK_EV_IO_SEEK,
                       { file, offset ? *offset : bytes,
                         whence && *whence <= TRK_IO_WHENCE_HOLE ? *whence : 0,
                         bytes ? bytes : UINT64_MAX },
                       4 };
}

/* The event for a record that has an operation. A file's handle has the index of the file. */
static io_event event_for(const otf1_stream *s, const otf1_record *record)
{
    const trk_defs *defs = s->reader->input.defs;
    uint32_t file = otf1_position(&s->reader->catalog, OTF1_DEF_FILE, record->at[OTF1_FILE]);
    uint64_t flags = record->at[OTF1_OPERATION], operation = flags & OTF1_IO_OTHER;
    uint64_t lock = flags & OTF1_IO_READ_LOCK ? TRK_LOCK_IS_SHARED : TRK_LOCK_IS_EXCLUSIVE;

    if (file == TRK_NONE || flags & OTF1_IO_FAILED)
        return (io_event){ 0 };
    for (uint64_t mode = 0; mode < TRK_COUNT(trk_otf1_io_modes); mode++)
        if (operation == trk_otf1_io_modes[mode])
            return (io_event){ TRK_EV_IO_OPERATION_BEGIN,
                               { file, mode,
                                 (flags & OTF1_IO_ASYNCHRONOUS ? TRK_IO_FLAG_NON_BLOCKING : 0u) |
                                     (flags & OTF1_IO_COLLECTIVE ? TRK_IO_FLAG_COLLECTIVE : 0u),
                                 record->at[OTF1_BYTES], record->at[OTF1_MATCH] },
                               5 };
    switch (operation) {
    case OTF1_IO_OPEN:
        return (io_event){ TRK_EV_IO_CREATE_HANDLE, { file, TRK_IO_ACCESS_READ_WRITE }, 4 };
    case OTF1_IO_CLOSE:
        return (io_event){ TRK_EV_IO_DESTROY_HANDLE, { file }, 1 };
    case OTF1_IO_SEEK:
        return seek_event(s, file, record->at[OTF1_BYTES]);
    case OTF1_IO_UNLINK:
        return (io_event){ TRK_EV_IO_DELETE_FILE,
                           { trk_defs_get(defs, TRK_IO_HANDLES, file)->words[TRK_HANDLE_PARADIGM],
                             file },
                           2 };
    case OTF1_IO_LOCK:
        return (io_event){ TRK_EV_IO_ACQUIRE_LOCK, { file, lock }, 2 };
    case OTF1_IO_UNLOCK:
        return (io_event){ TRK_EV_IO_RELEASE_LOCK, { file, lock }, 2 };
    default:
        return (io_event){ 0 };
    }
}

/* Follows the process, and returns whether a line is a begin or an end, which is then in *record.
 * A damaged line is reported when its turn comes. */
static bool is_file_record(otf1_lines *lines, const char *line, uint64_t *process,
                           otf1_record *record)
{
    trk_error ignored;

    line = otf1_skip_blanks(line);
    if (*line == '*') {
        line++;
        if (!trk_otf1_number(&line, UINT32_MAX, process))
            *process = 0;
        return false;
    }
    return *line == 'F' && trk_otf1_parse(lines, line, record, &ignored) == TRK_OK &&
           (record->kind == OTF1_FILE_BEGIN || record->kind == OTF1_FILE_END);
}

static uint64_t operation_key(uint64_t process, uint64_t match)
{
    return trk_hash_u64(process) ^ match;
}

/* Keeps the ends that the stream's own window may not reach. False if memory runs out. */
static bool note_far_record(otf1_far_ends *far, const otf1_record *record)
{
    uint64_t key = operation_key(far->process_id, record->at[OTF1_MATCH]);
    uint64_t here = trk_source_offset(&far->lines.source);
    uint64_t begin = trk_map_get(&far->open, key, here);

    if (record->kind == OTF1_FILE_BEGIN)
        return trk_map_put(&far->open, key, here);
    trk_map_remove(&far->open, key);
    return here - begin <= LOOK_AHEAD ||
           (trk_map_put(&far->operations, begin,
                        record->at[OTF1_FILE] << 32 | (uint32_t)record->at[OTF1_OPERATION]) &&
            trk_map_put(&far->bytes, begin, record->at[OTF1_BYTES]));
}

/* Reads on until the operation whose begin the stream has just read is no longer open. */
static trk_status run_ahead(otf1_stream *s, uint64_t key, uint64_t here, trk_error *err)
{
    const otf1_catalog *catalog = &s->reader->catalog;
    otf1_far_ends *far = &s->far;
    otf1_record record;
    const char *line;

    if (!far->lines.source.data)
        TRK_TRY(trk_otf1_open_lines(catalog, catalog->streams.items[s->lane.index], LOOK_AHEAD / 4,
                                    &far->lines, err));
    if (trk_source_offset(&far->lines.source) < here) {
        TRK_TRY(trk_source_seek(&far->lines.source, here, err));
        far->process_id = s->process_id;
        trk_map_free(&far->open);
        if (!trk_map_put(&far->open, key, here))
            return trk_fail_memory(err);
    }
    while (trk_map_get(&far->open, key, 0) == here) {
        if (trk_otf1_next_line(&far->lines, &line, err) != TRK_OK)
            return far->lines.source.ended || trk_is_damage(err) ? TRK_OK : TRK_ERROR;
        if (is_file_record(&far->lines, line, &far->process_id, &record) &&
            !note_far_record(far, &record))
            return trk_fail_memory(err);
    }
    return TRK_OK;
}

static bool find_far_end(otf1_stream *s, uint64_t match, otf1_record *end)
{
    uint64_t here = trk_source_offset(&s->lines.source);

    s->failed |= run_ahead(s, operation_key(s->process_id, match), here, s->err) != TRK_OK;

    const uint64_t *operation = trk_map_find(&s->far.operations, here);
    if (!operation)
        return false;
    *end = (otf1_record){ OTF1_FILE_END, .at = { [OTF1_FILE] = *operation >> 32,
                                                 [OTF1_OPERATION] = (uint32_t)*operation,
                                                 [OTF1_BYTES] = trk_map_get(&s->far.bytes, here, 0),
                                                 [OTF1_MATCH] = match } };
    trk_map_remove(&s->far.operations, here);
    trk_map_remove(&s->far.bytes, here);
    return true;
}

void trk_otf1_free_far_ends(otf1_far_ends *far)
{
    trk_otf1_lines_close(&far->lines);
    trk_map_free(&far->open);
    trk_map_free(&far->operations);
    trk_map_free(&far->bytes);
}

/* Only the end record says what a begin record begins. */
static bool find_end(otf1_stream *s, uint64_t match, otf1_record *end)
{
    trk_source *source = &s->lines.source;
    uint64_t process = s->process_id;

    for (size_t offset = 0;;) {
        const char *start = (const char *)source->data + source->pos, *line = start + offset;
        const char *feed =
            memchr(line, '\n', TRK_MIN(trk_source_left(source), LOOK_AHEAD) - offset);
        if (feed && is_file_record(&s->lines, line, &process, end) && process == s->process_id &&
            end->at[OTF1_MATCH] == match)
            return end->kind == OTF1_FILE_END;
        if (feed)
            offset = (size_t)(feed + 1 - start);
        else if (trk_source_left(source) >= LOOK_AHEAD)
            return find_far_end(s, match, end);
        else if (source->ended || (s->failed |= trk_source_more(source, s->err) != TRK_OK))
            return false;
    }
}

/* Carries what the event does not give back of a record that has an operation. */
static void carry_rest(otf1_stream *s, const otf1_record *record, const io_event *event)
{
    bool has_bytes = event->kind == TRK_EV_IO_OPERATION_BEGIN || event->kind == TRK_EV_IO_SEEK;

    trk_otf1_carry_set(s, record, OTF1_SLOT(HANDLE) | (has_bytes ? 0 : OTF1_SLOT(BYTES)));
    if (trk_otf1_io_operation(event->kind, event->fields) != record->at[OTF1_OPERATION])
        trk_otf1_carry(s, record, OTF1_SLOT(OPERATION));
}

/* A carried id tells the writer that the begin record stands elsewhere. */
static void take_end(otf1_stream *s, const otf1_record *record, const io_event *event)
{
    uint64_t match = record->at[OTF1_MATCH];

    if (event->kind != TRK_EV_IO_OPERATION_BEGIN) {
        carry_rest(s, record, event);
        trk_otf1_carry(s, record, OTF1_SLOT(MATCH));
        trk_otf1_add_event(s, record, event->kind, event->fields, event->field_words);
        return;
    }
    if (trk_map_find(&s->process->file_ops, match)) {
        trk_map_remove(&s->process->file_ops, match);
    } else {
        uint64_t id[] = { s->reader->first_carrier + OTF1_MATCH, TRK_TYPE_UINT64, match };
        trk_batch_add(s->batch, s->time, s->process->location, event->kind,
                      (trk_payload){ event->fields, event->field_words, id, 1 });
    }
    carry_rest(s, record, event);
    otf1_emit(s, record, TRK_EV_IO_OPERATION_COMPLETE, event->fields[TRK_IO_BEGIN_HANDLE],
              record->at[OTF1_BYTES], match);
}

static void take_timed(otf1_stream *s, const otf1_record *record, io_event *event)
{
    otf1_ending *ending = otf1_ending_of(s, OTF1_FILE_ENDING);
    /* The threads of a process share its handles, and the ids of begin records are small. */
    uint64_t match = ((uint64_t)1 << 32) + s->process->location;

    trk_otf1_end_at(s, ending, s->time);
    event->fields[TRK_IO_BEGIN_MATCH] = match;
    carry_rest(s, record, event);
    trk_otf1_carry(s, record, OTF1_SLOT(DURATION));
    trk_otf1_add_event(s, record, event->kind, event->fields, event->field_words);
    if (event->kind != TRK_EV_IO_OPERATION_BEGIN)
        return;
    *ending = (otf1_ending){
        .kind = TRK_EV_IO_OPERATION_COMPLETE,
        .fields = { event->fields[TRK_IO_BEGIN_HANDLE], record->at[OTF1_BYTES], match },
        .field_words = TRK_IO_END_MATCH + 1,
    };
    trk_otf1_schedule(s, ending, record);
}

void trk_otf1_take_file_record(otf1_stream *s, const otf1_record *record)
{
    bool begins = record->kind == OTF1_FILE_BEGIN;
    io_event event = { 0 };
    otf1_record end;

    if (!begins || find_end(s, record->at[OTF1_MATCH], &end))
        event = event_for(s, begins ? &end : record);
    if (begins ? event.kind != TRK_EV_IO_OPERATION_BEGIN : !event.kind) {
        trk_otf1_add_generic(s, record);
    } else if (begins) {
        s->batch->failed |= !trk_map_put(&s->process->file_ops, record->at[OTF1_MATCH], 0);
        trk_otf1_add_event(s, record, event.kind, event.fields, event.field_words);
    } else if (record->kind == OTF1_FILE_END) {
        take_end(s, record, &event);
    } else {
        take_timed(s, record, &event);
    }
}
