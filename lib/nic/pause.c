/* SPDX-License-Identifier: BSD-3-Clause */
#include "nic/pause.h"

#include "nic/port.h"

void pauses_init(struct nic_port *port)
{
	port->pauses.next_change = TIME_NEVER;
}

void pauses_advance(struct nic_port *port, time_ps now)
{
	struct pauses *pauses = &port->pauses;
	uint8_t paused = 0;

	pauses->next_change = TIME_NEVER;
	for (unsigned i = 0; i < PRIORITIES; i++) {
		if (pauses->until[i] <= now)
			continue;
		paused |= (pauses->from[i] <= now) << i;
		pauses->next_change =
			time_min(pauses->next_change,
		                 pauses->from[i] <= now ? pauses->until[i] : pauses->from[i]);
	}
	pauses->paused = paused;
}

time_ps pauses_open_time(const struct nic_port *port, unsigned priority, time_ps now)
{
	time_ps from = port->pauses.from[priority];

	if (port->pauses.is_borrowed >> priority & 1)
		return 0;
	return time_max(time_min(port->pauses.until[priority], now), from) - from;
}

/* A new pause replaces the timer of one that is running; a zero one ends it. */
static void pause_priority(struct nic_port *port, unsigned priority, time_ps now, time_ps from,
                           time_ps length)
{
	struct pauses *pauses = &port->pauses;
	struct priority_counters *counters = &port->counters.priority[priority];

	if (pauses->until[priority] < now || pauses->until[priority] == pauses->from[priority]) {
		if (!length)
			return;
		counters->paused += pauses_open_time(port, priority, now);
		counters->pause_transitions_rx++;
		pauses->from[priority] = from;
		pauses->is_borrowed &= ~(1U << priority);
	}
	pauses->until[priority] = from + length;
	pauses->next_change = 0;
}

void pauses_receive(struct nic_port *port, const struct pause *pause, time_ps now)
{
	const struct nic_port_settings *settings = port->settings;
	byte_time quantum = PAUSE_QUANTUM_BYTES * byte_time_at(settings->line_rate_bps);
	time_ps from = now + time_for_bytes(quantum, settings->pfc_delay_quanta);
	bool honoured =
		settings->flow_control == (pause->global ? FLOW_CONTROL_GLOBAL : FLOW_CONTROL_PFC);

	port->counters.pause_frames_rx++;
	port->counters.global_pause_frames_rx += pause->global;
	for (unsigned priority = 0; priority < PRIORITIES; priority++) {
		unsigned class = settings->class_of_priority[priority];

		if (!(pause->priorities >> class & 1))
			continue;
		port->counters.priority[priority].pause_frames_rx += !pause->global;
		if (honoured)
			pause_priority(port, priority, now, from,
			               time_for_bytes(quantum, pause->quanta[class]));
	}
}

void pauses_count_many_sent(struct nic_port *port, const struct frame *frame, uint64_t count)
{
	struct packet packet;
	struct pause pause;

	port->counters.frames_tx += count;
	port->counters.bytes_tx += count * frame_counted_bytes(frame->length);
	if (!packet_parse(frame, &packet) || !pause_parse(frame, &packet, &pause))
		return;
	port->counters.pause_frames_tx += count;
	for (unsigned i = 0; !pause.global && i < PRIORITIES; i++)
		port->counters.priority[i].pause_frames_tx += count * (pause.priorities >> i & 1);
}

time_ps nic_port_paused_until(const struct nic_port *port, unsigned priority)
{
	return port->pauses.until[priority];
}

void nic_port_set_paused_until(struct nic_port *port, unsigned priority, time_ps until)
{
	if (port->pauses.until[priority] == until)
		return;
	port->counters.priority[priority].paused +=
		pauses_open_time(port, priority, port->wall_time);
	port->pauses.until[priority] = until;
	port->pauses.is_borrowed |= 1U << priority;
	port->pauses.from[priority] = 0;
	port->pauses.next_change = 0;
}

uint64_t nic_port_pauses_received(const struct nic_port *port)
{
	return port->counters.pause_frames_rx;
}
