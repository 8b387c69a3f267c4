/* A message record pairs a send with its receive, and names no communicator. In the model, the n-th
 * send of a channel goes with its n-th receive. So a message is in MPI_COMM_WORLD unless it would
 * overtake another there, and then in the first copy of that where it does not. */
#include "formats/paraver/translator.h"

/* For the survey, in the order in which the receives are posted. */
static uint8_t choose_world(prv_translator *t, const uint64_t *record)
{
    /* Sends go by time, then by thread, and then by their order in the file. */
    uint64_t tie = record[PRV_PEER] >> 32 << 40 | record[PRV_REQUEST];
    trk_u128 send = (trk_u128)record[PRV_SEND_TIME] << 64 | tie, last;

    for (unsigned copy = 0; copy < PRV_MOST_WORLDS; copy++) {
        trk_spill_key key = { record[PRV_PEER] << 32 | trk_prv_task(t, t->at),
                              record[PRV_TAG] << 8 | copy };
        uint32_t channel = trk_spill_map_get(&t->channels, key);

        if (!channel)
            trk_spill_map_set(&t->channels, key, channel = ++t->channel_count);
        memcpy(&last, trk_spill_at(&t->last_sends, channel), sizeof last);
        if (last < send) {
            memcpy(trk_spill_at(&t->last_sends, channel), &send, sizeof send);
            trk_prv_world(t->r, copy);
            return (uint8_t)copy;
        }
    }
    t->lost.pairings++;
    return 0;
}

/* A receive has a request unless it is posted in a call that also waits for it. A send has none,
 * since nothing says when it completes. */
static void survey(prv_translator *t, prv_record_kind kind, const uint64_t *record,
                   prv_message *message)
{
    if (kind == PRV_POSTING)
        message->requested = !(t->at->mpi_traits & PRV_RECEIVES);
    if (kind == (message->requested ? PRV_POSTING : PRV_RECEIVE))
        message->world = choose_world(t, record);
}

void trk_prv_message(prv_translator *t, prv_record_kind kind, const uint64_t *record)
{
    prv_message *message = trk_spill_at(&t->r->messages, record[PRV_REQUEST]);

    if (t->survey) {
        survey(t, kind, record, message);
    } else if (kind != PRV_POSTING) {
        bool requested = kind == PRV_RECEIVE && message->requested;
        const uint64_t fields[] = { t->r->tasks.items[(uint32_t)record[PRV_PEER]].rank,
                                    trk_prv_world(t->r, message->world), record[PRV_TAG],
                                    record[PRV_BYTES], record[PRV_REQUEST] };
        trk_batch_add(t->batch, t->time, t->at->index,
                      requested          ? TRK_EV_MPI_IRECV
                      : kind == PRV_SEND ? TRK_EV_MPI_SEND
                                         : TRK_EV_MPI_RECV,
                      (trk_payload){ fields, TRK_MSG_REQUEST + (size_t)requested, NULL, 0 });
    } else if (message->requested) {
        trk_prv_emit(t, t->at, TRK_EV_MPI_IRECV_REQUEST, record[PRV_REQUEST]);
    }
}
