/* SPDX-License-Identifier: BSD-3-Clause */
/* One station within one window of the fabric, and the news that it keeps until the window ends. */

#include "engine/virtual_seat.h"

#include "base/compiler.h"

static void announce(struct seat *seat)
{
	seat->clock->has_news[seat - seat->clock->seats] = true;
	atomic_store_explicit(&seat->clock->any_news, true, memory_order_relaxed);
}

void seat_keep_record(struct record_sink *sink, const struct record *record)
{
	struct seat *seat = CONTAINER_OF(sink, struct seat, sink);

	g_array_append_vals(seat->records, record, 1);
	announce(seat);
}

static void keep_frames(struct seat *seat, uint32_t port, bool received, const struct frame *frames,
                        unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		struct tapped_frame tapped = {
			.frame = frames[i], .port = port, .received = received};

		memcpy(tapped.data, frames[i].data, frames[i].stored);
		g_array_append_val(seat->frames, tapped);
		announce(seat);
	}
}

static void transmit(struct seat *seat, struct lane *lane, time_ps now, time_ps until)
{
	struct fabric *fabric = seat->clock->fabric;

	while (time_max(nic_port_deadline(lane->nic), now) < until) {
		uint8_t *const *buffers;
		struct frame *frames;
		unsigned room = fabric_reserve(fabric, lane->port, &buffers, &frames);
		unsigned count = nic_port_transmit(lane->nic, now, until, buffers, frames, room);

		if (lane->tap_sent)
			keep_frames(seat, lane->port, false, frames, count);
		fabric_send(fabric, lane->port, count);
		if (count < room)
			break;
	}
}

time_ps seat_deadline(struct seat *seat)
{
	seat->deadline = station_deadline(seat->station);
	for (uint32_t i = 0; i < seat->lane_count; i++)
		seat->deadline = time_min(seat->deadline, nic_port_deadline(seat->lanes[i].nic));
	return seat->deadline;
}

/* Sending catches up with each arrival that could change it, so every effect is on time. */
time_ps seat_run(void *context, uint32_t index, time_ps now, time_ps until)
{
	struct virtual_clock *clock = context;
	struct seat *seat = &clock->seats[index];
	struct lane *lanes = seat->lanes, *end = lanes + seat->lane_count;

	for (struct lane *lane = lanes; lane < end; lane++) {
		lane->count = fabric_arrivals(clock->fabric, lane->port, until, &lane->arrivals);
		lane->taken = 0;
		if (lane->tap_received)
			keep_frames(seat, lane->port, true, lane->arrivals, lane->count);
	}
	for (time_ps next; now < until; now = next) {
		next = until;
		for (struct lane *lane = lanes; lane < end; lane++) {
			if (lane->taken < lane->count)
				lane->taken +=
					nic_port_receive(lane->nic, lane->arrivals + lane->taken,
				                         lane->count - lane->taken, now);
			if (lane->taken < lane->count)
				next = time_min(next, lane->arrivals[lane->taken].time);
		}

		time_ps due = station_deadline(seat->station);

		for (; due <= now; due = station_deadline(seat->station))
			station_advance(seat->station, now);
		next = time_min(next, due);
		for (struct lane *lane = lanes; lane < end; lane++)
			transmit(seat, lane, now, next);
	}
	for (struct lane *lane = lanes; lane < end; lane++)
		fabric_consume(clock->fabric, lane->port, lane->count);
	return seat_deadline(seat);
}

void seat_prefetch(void *context, uint32_t index, unsigned pass)
{
	const struct seat *seat = &((struct virtual_clock *)context)->seats[index];

	if (pass == 0) {
		prefetch_bytes(seat, sizeof(*seat));
		return;
	}
	if (pass == 1) {
		prefetch_bytes(seat->lanes, sizeof(*seat->lanes));
		prefetch(seat->station);
		return;
	}
	if (pass == 2)
		station_prefetch(seat->station);
	nic_port_prefetch(seat->lanes->nic, pass - 2);
}

static int by_time(const void *a, const void *b)
{
	const struct tapped_frame *left = a, *right = b;

	return (left->frame.time > right->frame.time) - (left->frame.time < right->frame.time);
}

static void deliver_frames(struct virtual_clock *clock)
{
	g_array_sort(clock->frames, by_time);
	for (guint i = 0; i < clock->frames->len; i++) {
		struct tapped_frame *tapped = &g_array_index(clock->frames, struct tapped_frame, i);

		tapped->frame.data = tapped->data;
		clock->request.frames->put(clock->request.frames, tapped->port, tapped->received,
		                           &tapped->frame);
	}
	g_array_set_size(clock->frames, 0);
}

/* In the order of the stations, whichever threads ran them. */
void seats_deliver_news(struct virtual_clock *clock)
{
	bool *end = clock->has_news + clock->clock.placement.station_count;

	if (!atomic_load_explicit(&clock->any_news, memory_order_relaxed))
		return;
	atomic_store_explicit(&clock->any_news, false, memory_order_relaxed);
	for (bool *flag = clock->has_news; (flag = memchr(flag, true, (size_t)(end - flag)));) {
		struct seat *seat = &clock->seats[flag - clock->has_news];

		*flag = false;
		for (guint i = 0; i < seat->records->len; i++) {
			const struct record *record =
				&g_array_index(seat->records, struct record, i);

			clock->must_return |= record->kind <= RECORD_QP_FAILED;
			clock->request.records->put(clock->request.records, record);
		}
		g_array_append_vals(clock->frames, seat->frames->data, seat->frames->len);
		g_array_set_size(seat->records, 0);
		g_array_set_size(seat->frames, 0);
	}
	deliver_frames(clock);
}
