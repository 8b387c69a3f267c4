/* An archive being written: the events first, so that the definitions can say what they were. */
#ifndef TRK_OTF2_WRITER_H
#define TRK_OTF2_WRITER_H

#include "formats/otf2/anchor.h"
#include "formats/otf2/chunks.h"
#include "formats/otf2/plan.h"
#include "formats/otf2/scalasca.h"

typedef struct {
    uint64_t *events;          /* by location */
    uint64_t earliest, latest; /* of all events; UINT64_MAX and 0 if there are none */
    trk_u64_vec programs;      /* see trk_otf2_note_program */
} otf2_written;

typedef struct {
    trk_pipeline *pipeline;
    const trk_defs *defs;
    trk_output *out;
    const char *stem; /* the anchor's name without its suffix */
    otf2_anchor anchor;
    otf2_written written;
    otf2_plans plans;
} otf2_writer;

trk_status trk_otf2_write(trk_pipeline *pipeline, trk_output *out, trk_error *err);

/* Writes the global definitions and the markers, and puts their sizes into the anchor. */
trk_status trk_otf2_write_definitions(otf2_writer *writer, trk_error *err);

#endif
