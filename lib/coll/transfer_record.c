/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/transfer_record.h"

#include "coll/batch.h"
#include "coll/protocols.h"

void put_transfer_record(const struct connection_state *state, enum record_kind kind,
                         const struct transfer_record *transfer, time_ps now)
{
	struct record_sink *sink = state->owner->context->records;

	sink->put(sink, &(struct record){.kind = kind, .time = now, .transfer = *transfer});
}

struct transfer_record describe_send(const struct connection_state *state)
{
	const struct communicator *communicator = state->owner->communicator;
	const struct send_details *details = &state->details;
	struct transfer_record record = {
		.source_rank = communicator->members[state->owner->member],
		.destination_rank = communicator->members[state->connection->peer],
		.source_nic = NO_INDEX,
		.destination_nic = NO_INDEX,
		.qp = NO_INDEX,
		.first_chunk = details->first_chunk,
		.chunk_count = details->chunk_count,
		.bytes = state->out.bytes,
		.start = details->start,
		.interconnect = !state->connection->channel_count,
		.protocols = details->protocols,
	};

	state->out.waiter->describe(state->out.waiter, details->serial, &record);
	record.id = record.id * communicator->member_count + state->owner->member;
	return record;
}

struct transfer_record describe_flow(const struct connection_state *state, uint32_t stripe,
                                     uint64_t bytes)
{
	const struct transfer_context *context = state->owner->context;
	uint32_t qp = qp_of_stripe(state, &state->out, stripe);
	const struct channel *channel = &context->channel_map->channels[qp / 2];
	uint64_t longest = MIN(bytes, message_bytes(state));
	bool segmented = longest > context->qps->mtu(context->qps, qp);
	struct transfer_record record = describe_send(state);

	record.source_nic = channel->nic[qp % 2];
	record.destination_nic = channel->nic[1 - qp % 2];
	record.qp = qp;
	record.channel = qp / 2 - state->connection->first_channel;
	record.bytes = bytes;
	record.protocols |= 1 << (segmented ? PROTOCOL_SEGMENTED : PROTOCOL_SINGLE_PACKET);
	return record;
}
