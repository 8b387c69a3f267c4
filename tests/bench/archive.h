/* A new OTF2 archive, as a serial program opens it. */
#ifndef TRK_TESTS_ARCHIVE_H
#define TRK_TESTS_ARCHIVE_H

#include <otf2/otf2.h>
#include <stdlib.h>

static OTF2_FlushType always_flush(void *user, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool last)
{
    (void)user, (void)type, (void)location, (void)caller, (void)last;
    return OTF2_FLUSH;
}

static inline OTF2_Archive *create_archive(const char *folder, uint64_t event_chunk,
                                           uint64_t definition_chunk)
{
    static const OTF2_FlushCallbacks flush = { always_flush, NULL };
    OTF2_Archive *archive =
        OTF2_Archive_Open(folder, "traces", OTF2_FILEMODE_WRITE, event_chunk, definition_chunk,
                          OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);

    if (!archive || OTF2_Archive_SetFlushCallbacks(archive, &flush, NULL) != OTF2_SUCCESS ||
        OTF2_Archive_SetSerialCollectiveCallbacks(archive) != OTF2_SUCCESS ||
        OTF2_Archive_OpenEvtFiles(archive) != OTF2_SUCCESS)
        exit(1); /* libotf2 has said why */
    return archive;
}

#endif
