/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/batch.h"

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

void post_batch(struct connection_state *state, struct batch batch, struct request *requests,
                time_ps now)
{
	struct qp_access *qps = state->owner->context->qps;

	state->out.pending_requests += batch.stripes;
	for (uint32_t i = 0; i < batch.stripes; i++) {
		struct work *work = requests ? &requests[i].work : &state->out.work;

		qps->post(qps, prepare(state, &state->out, batch, i, work), work, now);
	}
}

void expect_batch(struct connection_state *state, struct batch batch, struct request *requests,
                  time_ps now)
{
	struct qp_access *qps = state->owner->context->qps;

	for (uint32_t i = 0; i < batch.stripes; i++) {
		struct work *work = requests ? &requests[i].work : &state->in.work;
		uint32_t qp = prepare(state, &state->in, batch, i, work);

		state->in.pending_requests += !qps->expect(qps, qp, work, now);
	}
}
