/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/transfer.h"

#include "coll/protocols.h"

/* As NCCL's entry in the sender's queue of posted receives. */
#define CLEAR_TO_SEND_BYTES 64

struct batch {
	uint64_t first, bytes;
	uint32_t stripes, slot;
};

/*
 * A connection deals its messages to its channels in turn, from one transfer into the next. These
 * are the bytes of a transfer that go the way of its message number `stripe`, which is below
 * `channels`.
 */
static uint64_t stripe_bytes(uint64_t bytes, uint32_t message_bytes, uint32_t channels,
                             uint32_t stripe)
{
	uint64_t whole = bytes / message_bytes, extra = whole % channels;

	return (whole / channels + (stripe < extra)) * message_bytes +
	       (stripe == extra ? bytes % message_bytes : 0);
}

static void end_transfer(struct progress *progress, time_ps now)
{
	progress->active = false;
	progress->waiter->done(progress->waiter, now);
}

static uint32_t credit_window(const struct connection_state *state)
{
	return state->owner->communicator->credits.window;
}

static uint32_t slot_count(const struct connection_state *state)
{
	return MAX(credit_window(state), 1);
}

/* The most channels that a batch uses; with credits, also its messages. */
static uint32_t batch_width(const struct connection_state *state)
{
	bool single = credit_window(state) && state->owner->communicator->credits.per_stream;

	return single ? 1 : state->connection->channel_count;
}

static void begin_transfer(const struct connection_state *state, struct progress *progress,
                           uint64_t bytes)
{
	progress->first_place = (uint32_t)((progress->first_place + progress->messages) %
	                                   state->connection->channel_count);
	progress->bytes = bytes;
	progress->messages = work_messages(&(struct work){
		.bytes = bytes,
		.message_bytes = state->owner->communicator->transport.message_bytes});
	progress->posted = 0;
	progress->active = true;
}

static struct batch take_batch(const struct connection_state *state, struct progress *progress)
{
	uint64_t message_bytes = state->owner->communicator->transport.message_bytes;
	uint64_t left = progress->messages - progress->posted;
	uint64_t messages = credit_window(state) ? MIN(left, batch_width(state)) : left;
	struct batch batch = {
		.first = progress->posted,
		.bytes = messages < left ? messages * message_bytes
	                                 : progress->bytes - progress->posted * message_bytes,
		.stripes = (uint32_t)MIN(messages, state->connection->channel_count),
		.slot = progress->slot,
	};

	progress->posted += messages;
	progress->slot = (progress->slot + 1) % slot_count(state);
	return batch;
}

static uint32_t qp_of_stripe(const struct connection_state *state, const struct progress *progress,
                             uint32_t stripe)
{
	return connection_qp(state->connection,
	                     (progress->first_place + stripe) % state->connection->channel_count);
}

/* Fill in the request for the batch's message i and those that follow it on its channel. */
static uint32_t prepare(const struct connection_state *state, const struct progress *progress,
                        struct batch batch, uint32_t i, struct request *request)
{
	uint32_t channels = state->connection->channel_count;
	uint32_t stripe = (uint32_t)((batch.first + i) % channels);

	request->work.bytes = stripe_bytes(batch.bytes, request->work.message_bytes, channels, i);

	bool ends_flow =
		batch.first + i + work_messages(&request->work) * channels >= progress->messages;

	request->work.id = ends_flow ? stripe : NO_INDEX;
	return qp_of_stripe(state, progress, stripe);
}

static void put_record(const struct connection_state *state, enum record_kind kind,
                       const struct transfer_record *transfer, time_ps now)
{
	struct record_sink *sink = state->owner->context->records;

	sink->put(sink, &(struct record){.kind = kind, .time = now, .transfer = *transfer});
}

/* The record of `bytes` of the transfer, as sent on the channel of this stripe. */
static struct transfer_record describe(const struct connection_state *state, uint32_t stripe,
                                       uint64_t bytes)
{
	const struct transfer_context *context = state->owner->context;
	uint32_t qp = qp_of_stripe(state, &state->out.progress, stripe);
	const struct channel *channel = &context->channel_map->channels[qp / 2];
	uint64_t longest = MIN(bytes, state->owner->communicator->transport.message_bytes);
	bool segmented = longest > context->qps->mtu(context->qps, qp);
	struct transfer_record record = state->out.record;

	record.source_nic = channel->nic[qp % 2];
	record.destination_nic = channel->nic[1 - qp % 2];
	record.qp = qp;
	record.channel = qp / 2 - state->connection->first_channel;
	record.bytes = bytes;
	record.protocols |= 1 << (segmented ? PROTOCOL_SEGMENTED : PROTOCOL_SINGLE_PACKET);
	return record;
}

static bool take_credit(struct connection_state *state, time_ps now)
{
	struct outbound *out = &state->out;
	struct qp_access *qps = state->owner->context->qps;

	if (!out->has_credit && !out->awaits_credit)
		out->awaits_credit = !qps->expect(qps, connection_control_qp(state->connection),
		                                  &out->credit->work, now);
	out->has_credit = false;
	return !out->awaits_credit;
}

static void post_batches(struct connection_state *state, time_ps now)
{
	struct outbound *out = &state->out;
	struct progress *progress = &out->progress;
	struct qp_access *qps = state->owner->context->qps;

	while (progress->posted < progress->messages && !out->pending_of_slot[progress->slot] &&
	       (!credit_window(state) || take_credit(state, now))) {
		struct batch batch = take_batch(state, progress);
		struct request *requests = &out->requests[(size_t)batch.slot * batch_width(state)];

		out->pending_of_slot[batch.slot] = batch.stripes;
		progress->pending_requests += batch.stripes;
		for (uint32_t i = 0; i < batch.stripes; i++) {
			uint32_t qp = prepare(state, progress, batch, i, &requests[i]);

			qps->post(qps, qp, &requests[i].work, now);
		}
	}
}

static void credit_arrived(struct work *work, time_ps now)
{
	struct connection_state *state = CONTAINER_OF(work, struct request, work)->state;

	if (state->owner->context->stopped)
		return;
	state->out.awaits_credit = false;
	state->out.has_credit = true;
	post_batches(state, now);
}

/* In a large fabric all this has left the cache. Asked for together, the misses overlap. */
static void prefetch_connection(const struct connection_state *state)
{
	prefetch_bytes(state, sizeof(*state));
	prefetch_bytes(state->owner, 2 * CACHE_LINE); /* with the member that it begins */
	prefetch(state->connection);
	prefetch(state->out.pending_of_slot);
	prefetch_bytes(state->out.progress.waiter ?: state->in.progress.waiter, CACHE_LINE);
}

static void data_acknowledged(struct work *work, time_ps now)
{
	struct request *request = CONTAINER_OF(work, struct request, work);
	struct connection_state *state = request->state;
	struct progress *progress = &state->out.progress;

	prefetch_connection(state);
	if (state->owner->context->stopped)
		return;
	if (work->id != NO_INDEX) {
		struct transfer_record flow =
			describe(state, work->id,
		                 stripe_bytes(progress->bytes, work->message_bytes,
		                              state->connection->channel_count, work->id));

		put_record(state, RECORD_FLOW, &flow, now);
	}
	state->out
		.pending_of_slot[(uint32_t)(request - state->out.requests) / batch_width(state)]--;
	progress->pending_requests--;
	post_batches(state, now);
	if (progress->posted == progress->messages && !progress->pending_requests) {
		struct transfer_record transfer = describe(state, 0, progress->bytes);

		transfer.qp = NO_INDEX;
		put_record(state, RECORD_TRANSFER, &transfer, now);
		end_transfer(progress, now);
	}
}

static void grant_credits(struct connection_state *state, time_ps now)
{
	struct inbound *in = &state->in;
	struct transfer_context *context = state->owner->context;

	while (in->granted < in->progress.messages) {
		struct slot *slot = &in->slots[in->next_grant];

		if (slot->unacknowledged || slot->free_at == TIME_NEVER)
			return;
		if (slot->free_at > now) {
			timer_set(&context->timers, &in->slot_freed, slot->free_at);
			return;
		}
		slot->free_at = TIME_NEVER;
		slot->unacknowledged = true;
		in->unacknowledged++;
		in->granted += batch_width(state);
		in->next_grant = (in->next_grant + 1) % slot_count(state);
		context->qps->post(context->qps, connection_control_qp(state->connection),
		                   &slot->clear_to_send.work, now);
	}
}

static void expect_batch(struct connection_state *state, time_ps now)
{
	struct inbound *in = &state->in;
	struct qp_access *qps = state->owner->context->qps;
	struct batch batch = take_batch(state, &in->progress);

	in->batch_bytes = batch.bytes;
	in->batch_slot = batch.slot;
	in->in_batch = true;
	for (uint32_t i = 0; i < batch.stripes; i++) {
		uint32_t qp = prepare(state, &in->progress, batch, i, &in->requests[i]);

		in->progress.pending_requests += !qps->expect(qps, qp, &in->requests[i].work, now);
	}
}

static time_ps compute_delay(const struct credits *credits, uint64_t bytes)
{
	if (!credits->compute_bytes_per_second)
		return credits->compute_delay;
	return credits->compute_delay +
	       (time_ps)((double)bytes * PS_PER_S / credits->compute_bytes_per_second);
}

/* Returns whether the transfer has ended. */
static bool receive_batches(struct connection_state *state, time_ps now)
{
	struct inbound *in = &state->in;
	struct progress *progress = &in->progress;

	while (!progress->pending_requests) {
		if (in->in_batch && credit_window(state))
			in->slots[in->batch_slot].free_at =
				now + compute_delay(&state->owner->communicator->credits,
			                            in->batch_bytes);
		in->in_batch = false;
		if (progress->posted == progress->messages)
			break;
		expect_batch(state, now);
	}
	if (credit_window(state))
		grant_credits(state, now);
	progress->active = in->in_batch || in->unacknowledged;
	return !progress->active;
}

static void resume_receiving(struct connection_state *state, time_ps now)
{
	if (!state->owner->context->stopped && state->in.progress.active &&
	    receive_batches(state, now))
		end_transfer(&state->in.progress, now);
}

static void data_arrived(struct work *work, time_ps now)
{
	struct connection_state *state = CONTAINER_OF(work, struct request, work)->state;

	prefetch_connection(state);
	state->in.progress.pending_requests--;
	resume_receiving(state, now);
}

static void credit_acknowledged(struct work *work, time_ps now)
{
	struct slot *slot = CONTAINER_OF(work, struct slot, clear_to_send.work);
	struct connection_state *state = slot->clear_to_send.state;

	slot->unacknowledged = false;
	state->in.unacknowledged--;
	resume_receiving(state, now);
}

static void slot_freed(struct timer *timer, time_ps now)
{
	struct connection_state *state =
		CONTAINER_OF(timer, struct connection_state, in.slot_freed);

	resume_receiving(state, now);
}

/* A copy takes its turn at both XPUs, and ends when it has had both. */
static void start_copy(struct connection_state *state, time_ps now)
{
	struct transfer_context *context = state->owner->context;
	struct xpu *from = state->owner->xpu, *to = state->twin->owner->xpu;
	time_ps duration = time_for_bytes(context->interconnect_rate, state->out.record.bytes);

	from->egress_free = time_max(from->egress_free, now) + duration;
	to->ingress_free = time_max(to->ingress_free, now) + duration;
	timer_set(&context->timers, &state->out.copied,
	          time_max(from->egress_free, to->ingress_free));
}

static void copied(struct timer *timer, time_ps now)
{
	struct connection_state *state = CONTAINER_OF(timer, struct connection_state, out.copied),
				*twin = state->twin;

	put_record(state, RECORD_FLOW, &state->out.record, now);
	put_record(state, RECORD_TRANSFER, &state->out.record, now);
	if (twin->in.progress.active)
		end_transfer(&twin->in.progress, now);
	else
		twin->in.early_copies++;
	end_transfer(&state->out.progress, now);
}

void connection_send(struct connection_state *state, struct transfer_waiter *waiter, time_ps now)
{
	struct transfer_record *record = &state->out.record;

	state->out.progress.waiter = waiter;
	record->start = now;
	record->qp = record->source_nic = record->destination_nic = NO_INDEX;
	record->interconnect = !state->connection->channel_count;
	if (record->interconnect) {
		record->protocols |= 1 << PROTOCOL_INTERCONNECT;
		start_copy(state, now);
		return;
	}
	begin_transfer(state, &state->out.progress, record->bytes);
	if (state->connection->channel_count > 1 && state->out.progress.messages > 1)
		record->protocols |= 1 << PROTOCOL_STRIPED;
	if (credit_window(state))
		record->protocols |= 1 << PROTOCOL_CREDIT_GATED;
	post_batches(state, now);
}

bool connection_receive(struct connection_state *state, uint64_t bytes,
                        struct transfer_waiter *waiter, time_ps now)
{
	struct inbound *in = &state->in;

	in->progress.waiter = waiter;
	if (!state->connection->channel_count) {
		in->progress.active = !in->early_copies;
		in->early_copies -= !in->progress.active;
		return !in->progress.active;
	}
	begin_transfer(state, &in->progress, bytes);
	in->granted = 0;
	return receive_batches(state, now);
}

static struct request *new_data_requests(struct connection_state *state, size_t count,
                                         void (*done)(struct work *work, time_ps now))
{
	const struct transport_settings *transport = &state->owner->communicator->transport;
	struct request *requests = g_aligned_alloc(count, sizeof(*requests), CACHE_LINE);

	for (size_t i = 0; i < count; i++)
		requests[i] = (struct request){
			{.message_bytes = transport->message_bytes,
		         .verb = transport->verb,
		         .done = done},
			.state = state,
		};
	return requests;
}

static struct request control_request(struct connection_state *state,
                                      void (*done)(struct work *work, time_ps now))
{
	return (struct request){
		{CLEAR_TO_SEND_BYTES, CLEAR_TO_SEND_BYTES, .verb = VERB_WRITE, .done = done},
		.state = state,
	};
}

void connection_init(struct connection_state *state, struct connection_owner *owner,
                     const struct connection *connection)
{
	*state = (struct connection_state){.owner = owner,
	                                   .connection = connection,
	                                   .out.copied.fire = copied,
	                                   .in.slot_freed.fire = slot_freed};
	if (connection->channel_count && connection->sends) {
		state->out.requests = new_data_requests(
			state, (size_t)slot_count(state) * batch_width(state), data_acknowledged);
		state->out.pending_of_slot = g_new0(uint32_t, slot_count(state));
		if (credit_window(state)) {
			state->out.credit = g_new(struct request, 1);
			*state->out.credit = control_request(state, credit_arrived);
		}
	}
	if (connection->channel_count && connection->receives) {
		state->in.requests = new_data_requests(state, batch_width(state), data_arrived);
		state->in.slots = g_new0(struct slot, credit_window(state));
		for (uint32_t s = 0; s < credit_window(state); s++)
			state->in.slots[s].clear_to_send =
				control_request(state, credit_acknowledged);
	}
}

void connection_clear(struct connection_state *state)
{
	timer_cancel(&state->owner->context->timers, &state->out.copied);
	timer_cancel(&state->owner->context->timers, &state->in.slot_freed);
	g_aligned_free(state->out.requests);
	g_free(state->out.pending_of_slot);
	g_free(state->out.credit);
	g_aligned_free(state->in.requests);
	g_free(state->in.slots);
}
