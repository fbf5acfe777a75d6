/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/transfer.h"

#include "coll/batch.h"
#include "coll/credits.h"
#include "coll/interconnect.h"
#include "coll/protocols.h"
#include "coll/transfer_record.h"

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
			describe_flow(state, work->id,
		                      stripe_bytes(out->bytes, work->message_bytes,
		                                   state->connection->channel_count, work->id));

		put_transfer_record(state, RECORD_FLOW, &flow, now);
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
		struct transfer_record transfer = describe_flow(state, 0, out->bytes);

		transfer.qp = NO_INDEX;
		put_transfer_record(state, RECORD_TRANSFER, &transfer, now);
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

void connection_init(struct connection_state *state, struct connection_owner *owner,
                     const struct connection *connection)
{
	*state = (struct connection_state){.owner = owner, .connection = connection};
	state->out.work = data_work(state, work_acknowledged);
	state->in.work = data_work(state, work_arrived);
	if (!connection->channel_count || !credit_window(state))
		return;
	init_credits(state);
	if (connection->sends)
		need_requests(state, &state->extras->sending, credit_window(state),
		              request_acknowledged);
	if (connection->receives)
		need_requests(state, &state->extras->receiving, 1, request_arrived);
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
