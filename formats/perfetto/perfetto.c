/* The format's entry, and recognising its files. */
#include "formats/perfetto/reader.h"
#include "formats/perfetto/writer.h"

/* Whether a packet is well formed, and has a sequence, a track or compressed packets. */
static bool is_packet(trk_cursor bytes)
{
    bool known = false;

    for (pb_field field; trk_pb_next(&bytes, &field);)
        known |= field.tag == PB_NUM(PB_PACKET_SEQUENCE) || field.tag == PB_LEN(PB_PACKET_TRACK) ||
                 field.tag == PB_LEN(PB_PACKET_DEFLATED) || field.tag == PB_LEN(PB_PACKET_ZSTD);
    return known && !bytes.failed;
}

/* There is no magic number, and the first byte is a line feed. A first packet that goes on past
 * what we see has a length whose first byte is no ASCII. */
static int perfetto_probe(const char *path, const uint8_t *head, size_t len)
{
    uint8_t copy[4 * TRK_KIB + sizeof(uint64_t)] = { 0 };
    trk_cursor c = { .data = copy, .len = TRK_MIN(len, 4 * TRK_KIB) };
    unsigned packets = 0;

    (void)path;
    memcpy(copy, head, c.len);
    for (pb_field field; trk_pb_next(&c, &field) && field.tag == PB_LEN(PB_TRACE_PACKET);)
        packets += is_packet(field.bytes);
    if (packets)
        return packets > 1 ? TRK_PROBE_SURE : TRK_PROBE_MAYBE;
    return copy[0] == PB_LEN(PB_TRACE_PACKET) && copy[1] >= 0x80 ? TRK_PROBE_MAYBE - 1
                                                                 : TRK_PROBE_NO;
}

const trk_format trk_format_perfetto = {
    .name = "perfetto",
    .summary = "Perfetto's protobuf, as rocprofv3 and rocprof-sys write it",
    .suffixes = { ".pftrace", ".perfetto-trace" },
    .binary = true,
    .probe = perfetto_probe,
    .read = trk_perfetto_read,
    .write = trk_perfetto_write,
};
