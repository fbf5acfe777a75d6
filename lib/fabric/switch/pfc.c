/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/switch/state.h"
#include "wire/pause.h"

static time_ps quanta_time(const struct switch_port *port, unsigned quanta)
{
	return time_for_bytes(port->rate, (uint64_t)quanta * PAUSE_QUANTUM_BYTES);
}

/* Whatever becomes ready at `now` must not start in the time that the line stood idle. */
static void idle_until(struct switch_port *port, time_ps now)
{
	port->line_free = time_max(port->line_free, now);
}

static void request_frame(struct switch_port *port, unsigned priorities, time_ps now)
{
	port->pause.pending |= priorities;
	idle_until(port, now);
}

void pfc_start_pausing(struct switch_port *port, unsigned priority, time_ps now)
{
	if (port->pause.pausing & 1U << priority)
		return;
	port->pause.pausing |= 1U << priority;
	port->pause.pausing_since[priority] = now;
	request_frame(port, 1U << priority, now);
}

void pfc_stop_pausing(struct switch_port *port, unsigned priority, time_ps now)
{
	port->pause.pausing &= ~(1U << priority);
	request_frame(port, 1U << priority, now);
}

/* One frame tells all that is pending, and renews every pause in force. */
void pfc_send(struct fabric_switch *sw, uint32_t index, time_ps now)
{
	struct switch_port *port = &sw->ports[index];
	struct pause_state *state = &port->pause;
	struct pause pause = {.priorities = state->pending | state->pausing};
	struct frame frame = {0};

	if (!port->down) {
		if (!sw->hooks.allocate(sw->hooks.context, &frame)) {
			idle_until(port, now + PS_PER_US);
			return;
		}
		FOR_EACH_PRIORITY (priority, state->pausing)
			pause.quanta[priority] = PAUSE_MAX_QUANTA;
		pause_write(&frame, &fabric_mac, &pause);
		frame.flags = FRAME_PAUSE;
		port_transmit(sw, port, &frame, now);
		index_set_add(&sw->sent, index);
		port->pause_frames_tx++;
		FOR_EACH_PRIORITY (priority, pause.priorities)
			port->events[priority].pfc_frames_tx++;
	}
	state->pending = 0;
	state->refresh_at =
		state->pausing ? now + quanta_time(port, PAUSE_MAX_QUANTA / 2) : TIME_NEVER;
	state->timer = time_min(state->timer, state->refresh_at);
}

static void unpause(struct switch_port *port, unsigned priority, time_ps now)
{
	port->pause.paused &= ~(1U << priority);
	if (!port->pause.paused)
		port->paused += now - port->pause.any_paused_since;
	idle_until(port, now);
}

static void obey(const struct fabric_switch *sw, struct switch_port *port, unsigned priority,
                 unsigned quanta, time_ps now)
{
	struct pause_state *state = &port->pause;
	unsigned bit = 1U << priority;

	if (state->storm & bit) {
		if (quanta)
			state->paused_until[priority] = now + sw->settings->pfc.watchdog_restore;
		return;
	}
	if (!quanta) {
		if (state->paused & bit)
			unpause(port, priority, now);
		return;
	}
	if (!state->paused)
		state->any_paused_since = now;
	if (!(state->paused & bit))
		state->paused_since[priority] = now;
	state->paused |= bit;
	state->paused_until[priority] = now + quanta_time(port, quanta);
}

void pfc_receive(struct fabric_switch *sw, uint32_t index, const struct frame *frame)
{
	const struct pfc_settings *settings = &sw->settings->pfc;
	struct switch_port *port = &sw->ports[index];
	struct packet packet;
	struct pause pause;

	if (!packet_parse(frame, &packet) || !pause_parse(frame, &packet, &pause)) {
		switch_drop(sw, index, frame, DROP_MALFORMED);
		return;
	}

	unsigned obeyed = !pause.global ? settings->priorities : settings->global_pause ? 0xff : 0;

	port->pause_frames_rx++;
	FOR_EACH_PRIORITY (priority, pause.global ? 0 : pause.priorities)
		port->events[priority].pfc_frames_rx++;
	FOR_EACH_PRIORITY (priority, pause.priorities & obeyed)
		obey(sw, port, priority, pause.quanta[priority], frame->time);
	port->pause.timer = frame->time; /* to work out the new deadlines */
	switch_release(sw, frame);
}

void pfc_forget_pauses(struct switch_port *port, time_ps now)
{
	FOR_EACH_PRIORITY (priority, port->pause.paused)
		unpause(port, priority, now);
	port->pause.storm = 0;
}

static time_ps storm_start(const struct fabric_switch *sw, const struct pause_state *state,
                           unsigned priority)
{
	time_ps detect = sw->settings->pfc.watchdog_detect;

	return detect ? state->paused_since[priority] + detect : TIME_NEVER;
}

static time_ps next_deadline(const struct fabric_switch *sw, const struct pause_state *state)
{
	time_ps next = state->refresh_at;

	FOR_EACH_PRIORITY (priority, state->paused | state->storm)
		next = time_min(next, state->paused_until[priority]);
	FOR_EACH_PRIORITY (priority, state->paused)
		next = time_min(next, storm_start(sw, state, priority));
	return next;
}

uint8_t pfc_run_timers(const struct fabric_switch *sw, struct switch_port *port, time_ps now)
{
	struct pause_state *state = &port->pause;
	uint8_t new_storms = 0;

	if (state->refresh_at <= now) {
		state->refresh_at = TIME_NEVER;
		request_frame(port, state->pausing, now);
	}
	FOR_EACH_PRIORITY (priority, state->storm)
		if (state->paused_until[priority] <= now)
			state->storm &= ~(1U << priority);
	FOR_EACH_PRIORITY (priority, state->paused) {
		if (state->paused_until[priority] <= now) {
			unpause(port, priority, now);
		} else if (storm_start(sw, state, priority) <= now) {
			unpause(port, priority, now);
			state->paused_until[priority] = now + sw->settings->pfc.watchdog_restore;
			new_storms |= 1U << priority;
			port->events[priority].watchdog_storms++;
		}
	}
	state->storm |= new_storms;
	state->timer = next_deadline(sw, state);
	return new_storms;
}
