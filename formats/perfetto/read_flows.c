/* Perfetto does not tell the start of a flow from a step. A point is a start if it is the first of
 * its id, or the first after an end. */
#include "formats/perfetto/reader.h"

enum { FLOW_ID, FLOW_NUMBER, FLOW_ENDS };

trk_status trk_pb_add_flow_point(pb_reader *r, uint64_t time, uint64_t id, bool ends,
                                 uint64_t *number, trk_error *err)
{
    const uint64_t fields[] = { id, *number = r->point_count++, ends };

    return trk_sorter_add(&r->points, time, 0, PB_BEGIN_RECORD,
                          (trk_payload){ fields, TRK_COUNT(fields), NULL, 0 }, err);
}

trk_status trk_pb_define_flows(pb_reader *r, trk_error *err)
{
    trk_spill_map open = TRK_SPILL_MAP(&r->spill);
    uint8_t parameters[TRK_NO_FLOW] = { 0 }; /* plus 1 */
    trk_batch batch = { .limit = 1024 };
    trk_stream *stream = NULL;
    trk_status st = trk_sorter_open(&r->points, &stream, err);

    while (st == TRK_OK && (st = trk_stream_next(stream, &batch, err)) == TRK_OK) {
        for (size_t i = 0; i < batch.count; i++) {
            const uint64_t *fields = trk_fields(&batch, &batch.events[i]);
            bool was_open =
                trk_spill_map_set(&open, (trk_spill_key){ 0, fields[FLOW_ID] }, !fields[FLOW_ENDS]);
            trk_flow_point point = fields[FLOW_ENDS] ? TRK_FLOW_END
                                   : was_open        ? TRK_FLOW_STEP
                                                     : TRK_FLOW_START;
            if (!parameters[point])
                parameters[point] =
                    1 + (uint8_t)trk_build_flow_parameter(
                            &r->build, trk_defs_count(r->input.defs, TRK_PARAMETERS), point);
            *(uint8_t *)trk_spill_at(&r->parameters, fields[FLOW_NUMBER]) = parameters[point] - 1;
        }
    }
    trk_stream_close(stream);
    trk_batch_free(&batch);
    trk_spill_map_free(&open);
    trk_sorter_free(&r->points);
    return st == TRK_END ? trk_spill_check(&r->spill, err) : st;
}
