/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/credits.h"

#include "coll/batch.h"

/* As NCCL's entry in the sender's queue of posted receives. */
#define CLEAR_TO_SEND_BYTES 64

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

bool post_batches(struct connection_state *state, time_ps now)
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

bool receive_batches(struct connection_state *state, time_ps now)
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

void resume_receiving(struct connection_state *state, time_ps now)
{
	if (state->owner->context->stopped || !state->in.waiter)
		return;
	if (credit_window(state) ? receive_batches(state, now) : !state->in.pending_requests)
		end_transfer(state, &state->in, now);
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

static struct request control_request(struct connection_state *state,
                                      void (*done)(struct work *work, time_ps now))
{
	return (struct request){
		{CLEAR_TO_SEND_BYTES, CLEAR_TO_SEND_BYTES, .verb = VERB_WRITE, .done = done},
		.state = state,
	};
}

void init_credits(struct connection_state *state)
{
	struct connection_extras *extras = need_extras(state);
	uint32_t window = credit_window(state);

	if (state->connection->sends) {
		extras->out.pending_of_slot = g_new0(uint32_t, window);
		extras->out.credit = control_request(state, credit_arrived);
	}
	if (state->connection->receives) {
		extras->timer.fire = slot_freed;
		extras->in.slots = g_new0(struct slot, window);
		for (uint32_t s = 0; s < window; s++)
			extras->in.slots[s].clear_to_send =
				control_request(state, credit_acknowledged);
	}
}
