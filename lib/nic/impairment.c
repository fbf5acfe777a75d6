/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/impairment.h"

#define DATA_KINDS (PACKET_FIRST | PACKET_MIDDLE | PACKET_LAST)

/* Half the shortest retransmission time-out, so that the wait alone causes none. */
#define HOLD_TIME (500 * PS_PER_US)

struct held_frame {
	struct frame frame;
	uint8_t data[FRAME_CM_HEAD_BYTES];
};

struct impairment_state {
	struct sender timer; /* due when held frames have waited too long for another match */
	struct nic_qp *qp;
	struct impairment_state *next;
	const struct impairment *rule;
	struct impairment_counters *counters;
	uint8_t sent_kinds, arriving_kinds;
	uint64_t matches;
	bool releasing;
	uint32_t released, held_count;
	struct held_frame held[];
};

static unsigned end_hold(struct sender *timer, time_ps start, time_ps until G_GNUC_UNUSED,
                         byte_time line G_GNUC_UNUSED, uint8_t *const *buffers G_GNUC_UNUSED,
                         struct frame *frames G_GNUC_UNUSED, unsigned room G_GNUC_UNUSED)
{
	struct impairment_state *state = CONTAINER_OF(timer, struct impairment_state, timer);

	timer->due = TIME_NEVER;
	state->releasing = true;
	state->qp->sender.due = start;
	nic_port_wake(port_of(state->qp), &state->qp->sender);
	return 0;
}

static void set_timer(struct impairment_state *state, time_ps due)
{
	state->timer.due = due;
	nic_port_wake(port_of(state->qp), &state->timer);
}

static void release(struct impairment_state *state)
{
	state->releasing = true;
	set_timer(state, TIME_NEVER);
}

void impairments_add(struct nic_qp *qp, const struct impairment *impairment, bool at_source,
                     struct impairment_counters *counters)
{
	size_t holds = impairment->reorder ? impairment->hold_count : 0;
	struct impairment_state *state = g_malloc0(sizeof(*state) + holds * sizeof(*state->held));
	uint8_t own_kinds = at_source ? DATA_KINDS : (uint8_t)~DATA_KINDS;
	bool is_location = at_source != impairment->at_destination;

	state->timer = (struct sender){
		.emit = end_hold, .due = TIME_NEVER, .priority = PRIORITY_UNPAUSABLE};
	nic_port_add_sender(port_of(qp), &state->timer);
	state->qp = qp;
	state->next = qp->impairments;
	state->rule = impairment;
	state->counters = counters;
	/* Reordering looks the same from either end, so it is always done by the one that sends. */
	if (is_location || impairment->reorder)
		state->sent_kinds = impairment->kinds & own_kinds;
	if (is_location && !impairment->reorder)
		state->arriving_kinds = impairment->kinds & ~own_kinds;
	qp->impairments = state;
}

void impairments_free(struct nic_qp *qp)
{
	for (struct impairment_state *state = qp->impairments, *next; state; state = next) {
		next = state->next;
		if (state->timer.link.next)
			list_remove(&state->timer.link);
		heap_release(&port_of(qp)->arbiter.waiting, &state->timer.heap_slot);
		g_free(state);
	}
}

/* Which match this is, counting from the first that is not skipped; negative before that. */
static int64_t take_match(struct impairment_state *state)
{
	return (int64_t)state->matches++ - state->rule->skip_count;
}

static bool drops(struct impairment_state *state, uint8_t kind, time_ps now)
{
	int64_t match = take_match(state);

	if (match < 0 || match >= state->rule->count)
		return false;
	if (!state->counters->matched)
		state->counters->first_drop = now;
	state->counters->matched |= kind & state->rule->kinds;
	return true;
}

static bool holds(struct impairment_state *state, const struct frame *frame)
{
	const struct impairment *rule = state->rule;
	int64_t match = take_match(state);

	if (match < 0 || state->releasing)
		return false;
	set_timer(state, frame->time + HOLD_TIME);
	if (match >= rule->hold_count) {
		if (match + 1 >= rule->hold_count + rule->count)
			release(state);
		return false;
	}

	struct held_frame *held = &state->held[state->held_count++];

	held->frame = *frame;
	memcpy(held->data, frame->data, frame->stored);
	return true;
}

/* Take back the frame just built. Its buffer must again hold only the pattern. */
static void withdraw(const struct nic_qp *qp, struct burst *burst)
{
	const struct frame *frame = &burst->frames[--burst->count];

	frame_fill(frame->data, payload_pattern(qp->qp.port->payload), 0, frame->stored);
}

void impairments_filter_sent(struct nic_qp *qp, struct burst *burst, time_ps start)
{
	const struct frame *frame = &burst->frames[burst->count - 1];
	uint8_t kind = qp->qp.transport->packet_kind(frame->data + qp->qp.headers.bth);
	struct port_counters *counters = &port_of(qp)->counters;

	for (struct impairment_state *state = qp->impairments; state; state = state->next) {
		if (!(state->sent_kinds & kind))
			continue;
		if (state->rule->reorder && holds(state, frame)) {
			burst->at = start;
			burst->bytes -= frame_counted_bytes(frame->length);
		} else if (!state->rule->reorder && drops(state, kind, frame->time)) {
			/* It counts as sent and then lost, so that counters balance. */
			state->counters->tx_drops++;
			counters->drops[DROP_IMPAIRMENT]++;
			counters->priority[burst->priority].frames_tx++;
		} else {
			continue;
		}
		withdraw(qp, burst);
		return;
	}
}

static struct impairment_state *releasing_state(const struct nic_qp *qp)
{
	struct impairment_state *state = qp->impairments;

	while (state && !(state->releasing && state->released < state->held_count))
		state = state->next;
	return state;
}

bool impairments_have_frames(const struct nic_qp *qp)
{
	return releasing_state(qp);
}

static void release_data(struct nic_qp *qp)
{
	for (struct impairment_state *state = qp->impairments; state; state = state->next)
		if (state->held_count && state->sent_kinds & DATA_KINDS)
			release(state);
}

void impairments_emit(struct nic_qp *qp, struct burst *burst)
{
	struct impairment_state *state = releasing_state(qp);
	unsigned first = burst->count;
	time_ps start = burst->at;

	if (state) {
		const struct held_frame *held = &state->held[state->released++];

		burst->frames[first] = held->frame;
		burst->priority = held->frame.priority;
		memcpy(burst_frame(burst)->data, held->data, held->frame.stored);
		burst_commit(burst);
		return;
	}
	burst->room = first + 1;
	qp_emit(&qp->qp, burst);
	if (burst->count > first)
		impairments_filter_sent(qp, burst, start);
	/* No frame is left to overtake those that are held. */
	if (qp_deadlines(&qp->qp).send == TIME_NEVER)
		release_data(qp);
}

bool impairments_drop_arrival(struct nic_qp *qp, const struct roce_packet *packet)
{
	uint8_t kind = qp->qp.transport->packet_kind(packet->bth);

	for (struct impairment_state *state = qp->impairments; state; state = state->next) {
		if (state->arriving_kinds & kind && drops(state, kind, packet->time)) {
			state->counters->rx_drops++;
			return true;
		}
	}
	if (kind != PACKET_NAK)
		return false;
	for (struct impairment_state *state = qp->impairments; state; state = state->next)
		if (!state->counters->first_nak)
			state->counters->first_nak = packet->time;
	release_data(qp);
	return false;
}
