/* What a user writes today against libotf2, for the records that gen_otf2 emits.
 *   peer_otf2 read ANCHOR        every event, location by location
 *   peer_otf2 merge ANCHOR       every event, in time order
 *   peer_otf2 copy ANCHOR DIR    every event into a new archive (no definitions: a lower bound)
 * Prints the number of events. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests/bench/archive.h"

static uint64_t *ids, locations;
static OTF2_EvtWriter *out;

#define EVENT                                                                \
    OTF2_LocationRef location, OTF2_TimeStamp time, uint64_t at, void *user, \
        OTF2_AttributeList *list
#define COPY(kind, ...)                                \
    (void)location, (void)at, (void)user;              \
    if (out)                                           \
        OTF2_EvtWriter_##kind(out, list, __VA_ARGS__); \
    return OTF2_CALLBACK_SUCCESS

static OTF2_CallbackCode on_enter(EVENT, uint32_t region)
{
    COPY(Enter, time, region);
}

static OTF2_CallbackCode on_leave(EVENT, uint32_t region)
{
    COPY(Leave, time, region);
}

static OTF2_CallbackCode on_send(EVENT, uint32_t peer, uint32_t comm, uint32_t tag, uint64_t bytes)
{
    COPY(MpiSend, time, peer, comm, tag, bytes);
}

static OTF2_CallbackCode on_recv(EVENT, uint32_t peer, uint32_t comm, uint32_t tag, uint64_t bytes)
{
    COPY(MpiRecv, time, peer, comm, tag, bytes);
}

static OTF2_CallbackCode on_begin(EVENT)
{
    COPY(MpiCollectiveBegin, time);
}

static OTF2_CallbackCode on_end(EVENT, OTF2_CollectiveOp op, uint32_t comm, uint32_t root,
                                uint64_t sent, uint64_t received)
{
    COPY(MpiCollectiveEnd, time, op, comm, root, sent, received);
}

static OTF2_CallbackCode on_location(void *user, OTF2_LocationRef id, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t events,
                                     OTF2_LocationGroupRef group)
{
    (void)user, (void)name, (void)type, (void)events, (void)group;
    ids[locations++] = id;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_Reader *open_trace(const char *anchor)
{
    OTF2_Reader *reader = OTF2_Reader_Open(anchor);
    uint64_t count;

    if (!reader)
        exit(1);
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);
    OTF2_Reader_GetNumberOfLocations(reader, &count);
    if (!(ids = calloc(count, sizeof *ids)))
        abort();

    OTF2_GlobalDefReader *defs = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *callbacks = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(callbacks, on_location);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, defs, callbacks, NULL);
    OTF2_Reader_ReadAllGlobalDefinitions(reader, defs, &count);
    for (uint64_t i = 0; i < locations; i++)
        OTF2_Reader_SelectLocation(reader, ids[i]);
    OTF2_Reader_OpenDefFiles(reader);
    OTF2_Reader_OpenEvtFiles(reader);
    return reader;
}

static OTF2_EvtReader *open_location(OTF2_Reader *reader, uint64_t id)
{
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, id);
    OTF2_DefReader *local = OTF2_Reader_GetDefReader(reader, id);
    uint64_t count;

    if (local) {
        OTF2_Reader_ReadAllLocalDefinitions(reader, local, &count);
        OTF2_Reader_CloseDefReader(reader, local);
    }
    return events;
}

/* archive is where to copy the events, or NULL. */
static uint64_t read_by_location(OTF2_Reader *reader, OTF2_Archive *archive)
{
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    uint64_t total = 0, count;

    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, on_enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, on_leave);
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks, on_send);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks, on_recv);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(callbacks, on_begin);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks, on_end);
    for (uint64_t i = 0; i < locations; i++) {
        OTF2_EvtReader *events = open_location(reader, ids[i]);
        out = archive ? OTF2_Archive_GetEvtWriter(archive, ids[i]) : NULL;
        OTF2_Reader_RegisterEvtCallbacks(reader, events, callbacks, NULL);
        if (OTF2_Reader_ReadAllLocalEvents(reader, events, &count) != OTF2_SUCCESS)
            exit(1);
        total += count;
        OTF2_Reader_CloseEvtReader(reader, events);
        if (out)
            OTF2_Archive_CloseEvtWriter(archive, out);
    }
    if (archive && OTF2_Archive_Close(archive) != OTF2_SUCCESS)
        exit(1);
    return total;
}

static uint64_t read_by_time(OTF2_Reader *reader)
{
    uint64_t total;

    for (uint64_t i = 0; i < locations; i++)
        open_location(reader, ids[i]);

    OTF2_GlobalEvtReader *events = OTF2_Reader_GetGlobalEvtReader(reader);
    if (OTF2_Reader_ReadAllGlobalEvents(reader, events, &total) != OTF2_SUCCESS)
        exit(1);
    return total;
}

int main(int argc, char **argv)
{
    uint64_t total;

    if (argc == 3 && strcmp(argv[1], "read") == 0) {
        total = read_by_location(open_trace(argv[2]), NULL);
    } else if (argc == 3 && strcmp(argv[1], "merge") == 0) {
        total = read_by_time(open_trace(argv[2]));
    } else if (argc == 4 && strcmp(argv[1], "copy") == 0) {
        total = read_by_location(open_trace(argv[2]), create_archive(argv[3], 1 << 20, 4 << 20));
    } else {
        fputs("usage: peer_otf2 read ANCHOR | merge ANCHOR | copy ANCHOR DIR\n", stderr);
        return 2;
    }
    printf("%" PRIu64 "\n", total);
    return 0;
}
