#include "lib/track/messages.h"

static const trk_post_type end_types[2] = {
    [TRK_SEND] = { sizeof(trk_end), true },
    [TRK_RECEIVE] = { sizeof(trk_end), false },
};

static unsigned side_of(trk_event_kind kind)
{
    return trk_is_send(kind) ? TRK_SEND : TRK_RECEIVE;
}

static uint32_t process_of(const trk_defs *defs, const trk_event *ev)
{
    return defs->ranks->process_of[trk_location(ev)];
}

trk_channel trk_channel_of(const trk_defs *defs, const trk_batch *batch, const trk_event *ev)
{
    const uint64_t *fields = trk_fields(batch, ev);
    uint32_t location = trk_rank_location(defs->ranks, fields[TRK_MSG_COMM], trk_location(ev),
                                          fields[TRK_MSG_PEER]);
    uint32_t self = process_of(defs, ev);
    uint32_t peer = location == TRK_NONE ? TRK_NONE : defs->ranks->process_of[location];
    bool sends = side_of(trk_kind(ev)) == TRK_SEND;

    return (trk_channel){ .comm = (uint32_t)fields[TRK_MSG_COMM],
                          .sender = sends ? self : peer,
                          .receiver = sends ? peer : self,
                          .tag = (uint32_t)fields[TRK_MSG_TAG] };
}

static trk_message_step settle(trk_messages *messages, unsigned side, uint32_t process,
                               uint64_t request, trk_post_state state)
{
    trk_post *post = NULL;
    bool found =
        trk_posts_settle(&messages->ends[side], &end_types[side], process, request, state, &post);

    return (trk_message_step){ (trk_end *)post, !found };
}

static trk_message_step settle_either(trk_messages *messages, uint32_t process, uint64_t request,
                                      trk_post_state state)
{
    trk_message_step step = settle(messages, TRK_RECEIVE, process, request, state);

    return step.unknown ? settle(messages, TRK_SEND, process, request, state) : step;
}

static trk_end *add_end(trk_messages *messages, const trk_defs *defs, const trk_event *ev,
                        trk_post post)
{
    unsigned side = side_of(trk_kind(ev));
    uint32_t process = process_of(defs, ev);

    if (post.state == TRK_POST_OPEN)
        settle_either(messages, process, post.request, TRK_POST_ABANDONED);
    post.time = ev->time;
    post.location = trk_location(ev);

    trk_end *end = trk_posts_add(&messages->ends[side], &end_types[side], process, &post);
    if (end)
        end->side = (uint8_t)side;
    else
        messages->failed = true;
    return end;
}

trk_message_step trk_messages_step(trk_messages *messages, const trk_defs *defs,
                                   const trk_batch *batch, const trk_event *ev)
{
    trk_message_step step = { 0 };

    if (!trk_messages_heed(trk_kind(ev)))
        return step;

    const uint64_t *fields = trk_fields(batch, ev);
    uint32_t process = process_of(defs, ev);
    switch (trk_kind(ev)) {
    case TRK_EV_MPI_ISEND_COMPLETE:
        return settle(messages, TRK_SEND, process, fields[0], TRK_POST_DONE);
    case TRK_EV_MPI_REQUEST_TEST:
        return settle_either(messages, process, fields[0], TRK_POST_OPEN);
    case TRK_EV_MPI_REQUEST_CANCELLED:
        return settle_either(messages, process, fields[0], TRK_POST_CANCELLED);
    case TRK_EV_MPI_IRECV_REQUEST:
        step.end = add_end(messages, defs, ev, (trk_post){ .request = fields[0] });
        return step;
    case TRK_EV_MPI_ISEND:
        step.end = add_end(messages, defs, ev, (trk_post){ .request = fields[TRK_MSG_REQUEST] });
        break;
    case TRK_EV_MPI_IRECV:
        step = settle(messages, TRK_RECEIVE, process, fields[TRK_MSG_REQUEST], TRK_POST_DONE);
        if (step.unknown)
            step.end =
                add_end(messages, defs, ev,
                        (trk_post){ .request = fields[TRK_MSG_REQUEST], .state = TRK_POST_DONE });
        break;
    default:
        step.end =
            add_end(messages, defs, ev, (trk_post){ .state = TRK_POST_DONE, .blocking = true });
    }
    if (step.end) {
        step.end->channel = trk_channel_of(defs, batch, ev);
        step.end->time = ev->time;
        step.end->bytes = fields[TRK_MSG_BYTES];
        step.end->location = trk_location(ev);
    }
    return step;
}

const trk_end *trk_messages_next(trk_messages *messages)
{
    trk_end *end = trk_posts_take(&messages->ends[TRK_SEND], &end_types[TRK_SEND]);

    if (!end)
        end = trk_posts_take(&messages->ends[TRK_RECEIVE], &end_types[TRK_RECEIVE]);
    if (!end)
        return NULL;
    end->ordinal = TRK_NO_ORDINAL;
    if (end->post.state == TRK_POST_CANCELLED ||
        (end->post.state == TRK_POST_ABANDONED && end->side == TRK_RECEIVE))
        return end;

    end->number = trk_tally_number(&messages->channels, &end->channel);
    if (end->number == TRK_NONE)
        messages->failed = true;
    else
        end->ordinal = messages->channels.counts.items[end->number].of[end->side]++;
    return end;
}

void trk_messages_finish(trk_messages *messages)
{
    messages->ends[TRK_SEND].finished = messages->ends[TRK_RECEIVE].finished = true;
}

void trk_messages_free(trk_messages *messages)
{
    trk_posts_free(&messages->ends[TRK_SEND]);
    trk_posts_free(&messages->ends[TRK_RECEIVE]);
    trk_tally_free(&messages->channels);
}
