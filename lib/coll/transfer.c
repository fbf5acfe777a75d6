/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/transfer.h"

#include "coll/protocols.h"

/* As NCCL's entry in the sender's queue of posted receives. */
#define CLEAR_TO_SEND_BYTES 64

/* One cache line. */
struct request {
	struct work work;
	struct connection_state *state;
};

struct batch {
	uint64_t first, bytes;
	uint32_t stripes;
};

/* How far a transfer with credits has got. */
struct progress {
	uint64_t posted; /* messages */
	uint32_t slot;   /* of the next batch */
};

struct credits_out {
	struct progress progress;
	uint32_t *pending_of_slot; /* requests */
	struct request credit;     /* the wait for a clear-to-send */
	bool awaits_credit, has_credit;
};

struct slot {
	struct request clear_to_send;
	bool unacknowledged;
	time_ps free_at;
};

struct credits_in {
	struct progress progress;
	uint64_t batch_bytes;
	uint32_t batch_slot;
	bool in_batch;
	struct slot *slots;
	uint32_t next_grant, unacknowledged;
	uint64_t granted; /* messages */
};

struct connection_extras {
	struct connection_state *state;
	/* A batch's, and to send with credits a batch's for each slot. NULL until they are needed.
	 */
	struct request *sending, *receiving;
	struct timer timer; /* for the end of a copy, or for a slot to be free */
	struct connection_state *twin;
	uint32_t early_copies; /* that the interconnect delivered before they were asked for */
	struct credits_out out;
	struct credits_in in;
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

static uint32_t credit_window(const struct connection_state *state)
{
	return state->owner->communicator->credits.window;
}

static uint32_t message_bytes(const struct connection_state *state)
{
	return state->owner->communicator->transport.message_bytes;
}

static uint64_t messages_of(const struct connection_state *state, const struct transfer *transfer)
{
	return transfer->bytes <= message_bytes(state)
	               ? 1
	               : (transfer->bytes - 1) / message_bytes(state) + 1;
}

/* The most channels that a batch uses; with credits, also its messages. */
static uint32_t width_of(const struct connection *connection, const struct credits *credits)
{
	return credits->window && credits->per_stream ? 1 : connection->channel_count;
}

static uint32_t batch_width(const struct connection_state *state)
{
	return width_of(state->connection, &state->owner->communicator->credits);
}

static struct connection_extras *need_extras(struct connection_state *state)
{
	if (!state->extras) {
		state->extras = g_new0(struct connection_extras, 1);
		state->extras->state = state;
	}
	return state->extras;
}

/* Returns who waited for it. */
static struct transfer_waiter *close_transfer(const struct connection_state *state,
                                              struct transfer *transfer)
{
	uint32_t channels = state->connection->channel_count;

	if (channels > 1)
		transfer->first_place =
			(uint32_t)((transfer->first_place + messages_of(state, transfer)) %
		                   channels);
	transfer->bytes = 0;
	return g_steal_pointer(&transfer->waiter);
}

static void end_transfer(const struct connection_state *state, struct transfer *transfer,
                         time_ps now)
{
	struct transfer_waiter *waiter = close_transfer(state, transfer);

	waiter->done(waiter, now);
}

static struct batch whole_batch(const struct connection_state *state,
                                const struct transfer *transfer)
{
	return (struct batch){
		0, transfer->bytes,
		(uint32_t)MIN(messages_of(state, transfer), state->connection->channel_count)};
}

static struct batch take_batch(const struct connection_state *state,
                               const struct transfer *transfer, struct progress *progress)
{
	uint64_t left = messages_of(state, transfer) - progress->posted;
	uint64_t messages = MIN(left, batch_width(state));
	struct batch batch = {
		.first = progress->posted,
		.bytes = messages < left
	                         ? messages * message_bytes(state)
	                         : transfer->bytes - progress->posted * message_bytes(state),
		.stripes = (uint32_t)messages,
	};

	progress->posted += messages;
	progress->slot = (progress->slot + 1) % credit_window(state);
	return batch;
}

static uint32_t qp_of_stripe(const struct connection_state *state, const struct transfer *transfer,
                             uint32_t stripe)
{
	return connection_qp(state->connection,
	                     (transfer->first_place + stripe) % state->connection->channel_count);
}

/* Fill in the work for the batch's message i and those that follow it on its channel. */
static uint32_t prepare(const struct connection_state *state, const struct transfer *transfer,
                        struct batch batch, uint32_t i, struct work *work)
{
	uint32_t channels = state->connection->channel_count;
	uint32_t stripe = (uint32_t)((batch.first + i) % channels);

	work->bytes = stripe_bytes(batch.bytes, work->message_bytes, channels, i);

	bool ends_flow =
		!credit_window(state) ||
		batch.first + i + work_messages(work) * channels >= messages_of(state, transfer);

	work->id = ends_flow ? stripe : NO_INDEX;
	return qp_of_stripe(state, transfer, stripe);
}

/* With no `requests`, the batch has one stripe, and takes the transfer's own work. */
static void post_batch(struct connection_state *state, struct batch batch, struct request *requests,
                       time_ps now)
{
	struct qp_access *qps = state->owner->context->qps;

	state->out.pending_requests += batch.stripes;
	for (uint32_t i = 0; i < batch.stripes; i++) {
		struct work *work = requests ? &requests[i].work : &state->out.work;

		qps->post(qps, prepare(state, &state->out, batch, i, work), work, now);
	}
}

static void expect_batch(struct connection_state *state, struct batch batch,
                         struct request *requests, time_ps now)
{
	struct qp_access *qps = state->owner->context->qps;

	for (uint32_t i = 0; i < batch.stripes; i++) {
		struct work *work = requests ? &requests[i].work : &state->in.work;
		uint32_t qp = prepare(state, &state->in, batch, i, work);

		state->in.pending_requests += !qps->expect(qps, qp, work, now);
	}
}

static void put_record(const struct connection_state *state, enum record_kind kind,
                       const struct transfer_record *transfer, time_ps now)
{
	struct record_sink *sink = state->owner->context->records;

	sink->put(sink, &(struct record){.kind = kind, .time = now, .transfer = *transfer});
}

static struct transfer_record describe_send(const struct connection_state *state)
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

/* The record of `bytes` of the transfer, as sent on the channel of this stripe. */
static struct transfer_record describe(const struct connection_state *state, uint32_t stripe,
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

static bool take_credit(struct connection_state *state, time_ps now)
{
	struct credits_out *out = &state->extras->out;
	struct qp_access *qps = state->owner->context->qps;

	if (!out->has_credit && !out->awaits_credit)
		out->awaits_credit = !qps->expect(qps, connection_control_qp(state->connection),
		                                  &out->credit.work, now);
	out->has_credit = false;
	return !out->awaits_credit;
}

/* As far as credits allow. Returns whether all are posted. */
static bool post_batches(struct connection_state *state, time_ps now)
{
	struct credits_out *out = &state->extras->out;

	while (out->progress.posted < messages_of(state, &state->out)) {
		size_t slot = out->progress.slot;

		if (out->pending_of_slot[slot] || !take_credit(state, now))
			return false;

		struct batch batch = take_batch(state, &state->out, &out->progress);

		out->pending_of_slot[slot] = batch.stripes;
		post_batch(state, batch, &state->extras->sending[slot * batch_width(state)], now);
	}
	return true;
}

static void credit_arrived(struct work *work, time_ps now)
{
	struct connection_state *state = CONTAINER_OF(work, struct request, work)->state;

	if (state->owner->context->stopped)
		return;
	state->extras->out.awaits_credit = false;
	state->extras->out.has_credit = true;
	post_batches(state, now);
}

/* In a large fabric all this has left the cache. Asked for together, the misses overlap. */
static void prefetch_connection(const struct connection_state *state,
                                const struct transfer *transfer)
{
	prefetch_bytes(state->owner, 2 * CACHE_LINE); /* with the member that it begins */
	prefetch(state->connection);
	prefetch_bytes(transfer->waiter, CACHE_LINE);
}

static void take_acknowledgement(struct connection_state *state, struct work *work, time_ps now)
{
	struct transfer *out = &state->out;

	prefetch_connection(state, out);
	if (state->owner->context->stopped)
		return;
	if (work->id != NO_INDEX) {
		struct transfer_record flow =
			describe(state, work->id,
		                 stripe_bytes(out->bytes, work->message_bytes,
		                              state->connection->channel_count, work->id));

		put_record(state, RECORD_FLOW, &flow, now);
	}
	out->pending_requests--;
	if (credit_window(state)) {
		size_t place =
			(size_t)(CONTAINER_OF(work, struct request, work) - state->extras->sending);

		state->extras->out.pending_of_slot[place / batch_width(state)]--;
		if (!post_batches(state, now))
			return;
	}
	if (!out->pending_requests) {
		struct transfer_record transfer = describe(state, 0, out->bytes);

		transfer.qp = NO_INDEX;
		put_record(state, RECORD_TRANSFER, &transfer, now);
		end_transfer(state, out, now);
	}
}

static void work_acknowledged(struct work *work, time_ps now)
{
	take_acknowledgement(CONTAINER_OF(work, struct connection_state, out.work), work, now);
}

static void request_acknowledged(struct work *work, time_ps now)
{
	take_acknowledgement(CONTAINER_OF(work, struct request, work)->state, work, now);
}

static void grant_credits(struct connection_state *state, time_ps now)
{
	struct credits_in *in = &state->extras->in;
	struct transfer_context *context = state->owner->context;

	while (in->granted < messages_of(state, &state->in)) {
		struct slot *slot = &in->slots[in->next_grant];

		if (slot->unacknowledged || slot->free_at == TIME_NEVER)
			return;
		if (slot->free_at > now) {
			timer_set(&context->timers, &state->extras->timer, slot->free_at);
			return;
		}
		slot->free_at = TIME_NEVER;
		slot->unacknowledged = true;
		in->unacknowledged++;
		in->granted += batch_width(state);
		in->next_grant = (in->next_grant + 1) % credit_window(state);
		context->qps->post(context->qps, connection_control_qp(state->connection),
		                   &slot->clear_to_send.work, now);
	}
}

static time_ps compute_delay(const struct credits *credits, uint64_t bytes)
{
	if (!credits->compute_bytes_per_second)
		return credits->compute_delay;
	return credits->compute_delay +
	       (time_ps)((double)bytes * PS_PER_S / credits->compute_bytes_per_second);
}

/* With credits. Returns whether the transfer has ended. */
static bool receive_batches(struct connection_state *state, time_ps now)
{
	struct credits_in *in = &state->extras->in;

	while (!state->in.pending_requests) {
		if (in->in_batch)
			in->slots[in->batch_slot].free_at =
				now + compute_delay(&state->owner->communicator->credits,
			                            in->batch_bytes);
		in->in_batch = in->progress.posted < messages_of(state, &state->in);
		if (!in->in_batch)
			break;
		in->batch_slot = in->progress.slot;

		struct batch batch = take_batch(state, &state->in, &in->progress);

		in->batch_bytes = batch.bytes;
		expect_batch(state, batch, state->extras->receiving, now);
	}
	grant_credits(state, now);
	return !in->in_batch && !in->unacknowledged;
}

static void resume_receiving(struct connection_state *state, time_ps now)
{
	if (state->owner->context->stopped || !state->in.waiter)
		return;
	if (credit_window(state) ? receive_batches(state, now) : !state->in.pending_requests)
		end_transfer(state, &state->in, now);
}

static void take_arrival(struct connection_state *state, time_ps now)
{
	prefetch_connection(state, &state->in);
	state->in.pending_requests--;
	resume_receiving(state, now);
}

static void work_arrived(struct work *work, time_ps now)
{
	take_arrival(CONTAINER_OF(work, struct connection_state, in.work), now);
}

static void request_arrived(struct work *work, time_ps now)
{
	take_arrival(CONTAINER_OF(work, struct request, work)->state, now);
}

static void credit_acknowledged(struct work *work, time_ps now)
{
	struct slot *slot = CONTAINER_OF(work, struct slot, clear_to_send.work);
	struct connection_state *state = slot->clear_to_send.state;

	slot->unacknowledged = false;
	state->extras->in.unacknowledged--;
	resume_receiving(state, now);
}

static void slot_freed(struct timer *timer, time_ps now)
{
	resume_receiving(CONTAINER_OF(timer, struct connection_extras, timer)->state, now);
}

/* A copy takes its turn at both XPUs, and ends when it has had both. */
static void start_copy(struct connection_state *state, time_ps now)
{
	struct transfer_context *context = state->owner->context;
	struct xpu *from = state->owner->xpu, *to = state->extras->twin->owner->xpu;
	time_ps duration = time_for_bytes(context->interconnect_rate, state->out.bytes);

	from->egress_free = time_max(from->egress_free, now) + duration;
	to->ingress_free = time_max(to->ingress_free, now) + duration;
	timer_set(&context->timers, &state->extras->timer,
	          time_max(from->egress_free, to->ingress_free));
}

static void copied(struct timer *timer, time_ps now)
{
	struct connection_state *state =
		CONTAINER_OF(timer, struct connection_extras, timer)->state;
	struct connection_state *twin = state->extras->twin;
	struct transfer_record record = describe_send(state);

	put_record(state, RECORD_FLOW, &record, now);
	put_record(state, RECORD_TRANSFER, &record, now);
	if (twin->in.waiter)
		end_transfer(twin, &twin->in, now);
	else
		need_extras(twin)->early_copies++;
	end_transfer(state, &state->out, now);
}

void connection_join(struct connection_state *state, struct connection_state *twin)
{
	need_extras(state)->twin = twin;
	state->extras->timer.fire = copied;
}

static struct work data_work(const struct connection_state *state,
                             void (*done)(struct work *work, time_ps now))
{
	return (struct work){.message_bytes = message_bytes(state),
	                     .verb = state->owner->communicator->transport.verb,
	                     .done = done};
}

static struct request *need_requests(struct connection_state *state, struct request **requests,
                                     size_t batches, void (*done)(struct work *work, time_ps now))
{
	size_t count = batches * batch_width(state);

	if (*requests)
		return *requests;
	*requests = g_aligned_alloc(count, sizeof(struct request), CACHE_LINE);
	for (size_t i = 0; i < count; i++)
		(*requests)[i] = (struct request){data_work(state, done), state};
	return *requests;
}

void connection_send(struct connection_state *state, struct transfer_waiter *waiter, time_ps now)
{
	struct batch batch = whole_batch(state, &state->out);

	state->out.waiter = waiter;
	state->details.start = now;
	if (batch.stripes > 1)
		state->details.protocols |= 1 << PROTOCOL_STRIPED;
	if (!state->connection->channel_count) {
		state->details.protocols |= 1 << PROTOCOL_INTERCONNECT;
		start_copy(state, now);
	} else if (credit_window(state)) {
		state->details.protocols |= 1 << PROTOCOL_CREDIT_GATED;
		state->extras->out.progress.posted = 0;
		post_batches(state, now);
	} else if (batch.stripes > 1) {
		post_batch(
			state, batch,
			need_requests(state, &need_extras(state)->sending, 1, request_acknowledged),
			now);
	} else {
		post_batch(state, batch, NULL, now);
	}
}

/* Returns whether the transfer has ended. */
static bool begin_receiving(struct connection_state *state, time_ps now)
{
	struct connection_extras *extras = state->extras;

	if (!state->connection->channel_count) {
		if (!extras || !extras->early_copies)
			return false;
		extras->early_copies--;
		return true;
	}
	if (credit_window(state)) {
		extras->in.progress.posted = extras->in.granted = 0;
		return receive_batches(state, now);
	}

	struct batch batch = whole_batch(state, &state->in);
	struct request *requests =
		batch.stripes > 1
			? need_requests(state, &need_extras(state)->receiving, 1, request_arrived)
			: NULL;

	expect_batch(state, batch, requests, now);
	return !state->in.pending_requests;
}

bool connection_receive(struct connection_state *state, struct transfer_waiter *waiter, time_ps now)
{
	state->in.waiter = waiter;
	if (!begin_receiving(state, now))
		return false;
	close_transfer(state, &state->in);
	return true;
}

static struct request control_request(struct connection_state *state,
                                      void (*done)(struct work *work, time_ps now))
{
	return (struct request){
		{CLEAR_TO_SEND_BYTES, CLEAR_TO_SEND_BYTES, .verb = VERB_WRITE, .done = done},
		.state = state,
	};
}

static void init_credits(struct connection_state *state)
{
	struct connection_extras *extras = need_extras(state);
	uint32_t window = credit_window(state);

	if (state->connection->sends) {
		need_requests(state, &extras->sending, window, request_acknowledged);
		extras->out.pending_of_slot = g_new0(uint32_t, window);
		extras->out.credit = control_request(state, credit_arrived);
	}
	if (state->connection->receives) {
		need_requests(state, &extras->receiving, 1, request_arrived);
		extras->timer.fire = slot_freed;
		extras->in.slots = g_new0(struct slot, window);
		for (uint32_t s = 0; s < window; s++)
			extras->in.slots[s].clear_to_send =
				control_request(state, credit_acknowledged);
	}
}

void connection_init(struct connection_state *state, struct connection_owner *owner,
                     const struct connection *connection)
{
	*state = (struct connection_state){.owner = owner, .connection = connection};
	state->out.work = data_work(state, work_acknowledged);
	state->in.work = data_work(state, work_arrived);
	if (connection->channel_count && credit_window(state))
		init_credits(state);
}

void connection_clear(struct connection_state *state)
{
	struct connection_extras *extras = state->extras;

	if (!extras)
		return;
	timer_cancel(&state->owner->context->timers, &extras->timer);
	g_aligned_free(extras->sending);
	g_aligned_free(extras->receiving);
	g_free(extras->out.pending_of_slot);
	g_free(extras->in.slots);
	g_free(extras);
}

size_t connection_extra_bytes(const struct connection *connection, const struct credits *credits)
{
	size_t batches = connection->sends * MAX(credits->window, 1) + connection->receives;

	if (!connection->channel_count)
		return sizeof(struct connection_extras);
	if (connection->channel_count == 1 && !credits->window)
		return 0;
	return sizeof(struct connection_extras) +
	       batches * width_of(connection, credits) * sizeof(struct request) +
	       connection->receives * credits->window * sizeof(struct slot);
}
