/* SPDX-License-Identifier: BSD-3-Clause */
#include "coll/interconnect.h"

#include "coll/connection_extras.h"
#include "coll/transfer_record.h"

void start_copy(struct connection_state *state, time_ps now)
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

	put_transfer_record(state, RECORD_FLOW, &record, now);
	put_transfer_record(state, RECORD_TRANSFER, &record, now);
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
