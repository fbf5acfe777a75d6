/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The parts of the virtual clock. Each station has a seat, with a lane to each of its ports. */

#include <stdatomic.h>

#include "engine/clock.h"
#include "engine/station.h"
#include "fabric/fabric.h"

struct lane {
	struct nic_port *nic;
	const struct frame *arrivals;
	unsigned count, taken;
	uint32_t port;
	bool tap_sent, tap_received;
};

struct tapped_frame {
	struct frame frame;
	uint32_t port;
	bool received;
	uint8_t data[FRAME_CM_HEAD_BYTES];
};

struct seat {
	struct station *station;
	struct lane *lanes;
	uint32_t lane_count;
	time_ps deadline;
	struct record_sink sink;
	struct virtual_clock *clock;
	GArray *records, *frames; /* of this window */
};

struct virtual_clock {
	struct clock clock;
	struct clock_request request;
	struct fabric *fabric;
	struct seat *seats;
	struct lane *lanes;
	struct lane **lane_of_port;
	bool *has_news; /* of each seat */
	atomic_bool any_news;
	bool must_return; /* the session has a decision to make */
	time_ps next_sample;
	GArray *frames;
	struct fabric_host_port *ports;
	struct fabric_address *addresses;
};

/* For the fabric, whose context is the clock. Different seats may run at once. */
time_ps seat_run(void *context, uint32_t index, time_ps now, time_ps until);
void seat_prefetch(void *context, uint32_t index, unsigned pass);

void seat_keep_record(struct record_sink *sink, const struct record *record);

/* Bring `deadline` up to date, and return it. */
time_ps seat_deadline(struct seat *seat);

/* Between windows: pass on the records and frames that the seats have kept. */
void seats_deliver_news(struct virtual_clock *clock);
