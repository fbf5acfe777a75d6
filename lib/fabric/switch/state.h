/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The inside of a switch.
 *
 *   port.in --forward.c--> buffer.h --> port.queues[8] --egress.c--> *port.out
 *            picks a port   admits,         by priority   schedules,
 *            (classify.h,   pauses (pfc.c)                marks
 *            adaptive.h)    or trims (trim.h)
 *
 * run.c drives these in time order.
 */

#include "base/compiler.h"
#include "fabric/routes.h"
#include "fabric/switch.h"
#include "fabric/switch/address_table.h"
#include "fabric/switch/depth_counts.h"
#include "fabric/switch/event_heap.h"
#include "fabric/switch/frame_queue.h"
#include "fabric/switch/index_set.h"
#include "metrics/drops.h"

/*
 * The first switch parses a frame, and leaves what later ones need in its view. frame.hash is the
 * destination test port << 16 | flow_hash(). frame.port is the egress port until the frame is
 * admitted, and then the ingress port.
 */
enum frame_flag {
	FRAME_LOSSLESS = 1, /* charged to its ingress port in this switch */
	FRAME_ROUTED = 2,
	FRAME_PAUSE = 4,
	FRAME_NEIGHBOUR = 8, /* ARP or ND */
	FRAME_FLOOD = 16,
	FRAME_FLOOD_BACK = 32, /* to its own port too */
	FRAME_TRIMMED = 64,    /* by this switch */
	FRAME_UNDECIDED = 128, /* adaptive.h has yet to choose its egress */
};

#define NO_PORT UINT16_MAX
#define FLOW_SLOTS 256

struct egress_queue {
	_Alignas(CACHE_LINE) struct frame_queue frames;
	/* The queue may hold frames that arrive later in the window. These do not count them. */
	uint64_t bytes;
	uint32_t arrived;
	int32_t deficit;
	uint64_t frames_tx, bytes_tx;
};

/* The counters of one priority that the usual frame does not touch. */
struct priority_events {
	uint64_t ecn_marks, pfc_frames_tx, pfc_frames_rx, watchdog_storms;
	uint64_t drops_buffer_full, drops_headroom, drops_watchdog;
};

/* What flowlet and spray balancing remember of the flows that hash to one slot. */
struct flow_slot {
	time_ps seen;
	uint32_t choice;
};

/* PFC, in both directions. Each mask has a bit for each priority. */
struct pause_state {
	uint8_t pausing; /* the peer is told to stop */
	uint8_t pending; /* a frame must tell it of a change, or refresh the pause */
	uint8_t paused;  /* the peer has stopped this port */
	uint8_t storm;   /* the watchdog is discarding */
	bool in_pfc;     /* any of them is set */
	time_ps timer;   /* no later than the first deadline below */
	time_ps refresh_at;
	time_ps any_paused_since;
	time_ps pausing_since[PRIORITIES];
	time_ps paused_since[PRIORITIES];
	time_ps paused_until[PRIORITIES]; /* in a storm, when that ends */
	uint64_t headroom_used[PRIORITIES];
};

/* For how long a full queue favours one flow (overflow.c). */
struct overflow_turn {
	time_ps start, end;
	uint32_t flow;
	uint32_t next_rank; /* of the flow whose turn comes next, or 0 */
};

/* Frames lost to a fault, which the fabric takes and resets. */
struct fault_losses {
	uint64_t frames;
	time_ps last;
};

/* The members are grouped by the cache lines that a frame touches. */
struct switch_port {
	/* Ingress. */
	_Alignas(CACHE_LINE) struct frame_queue in;
	uint32_t due;     /* how many of those arrive in this window */
	uint8_t lossless; /* a bit for each priority */
	bool faces_host;
	bool impaired; /* down, or losing frames */
	bool down;
	uint64_t frames_rx, bytes_rx;
	struct flow_slot *flows;
	uint64_t shared_used[PRIORITIES]; /* by lossless frames that came in here */

	/* Egress. */
	struct frame_queue *out;
	time_ps line_free, delay;
	byte_time rate;
	uint64_t inspected_from; /* a frame that leaves so many bytes behind may be changed */
	uint64_t frames_tx, bytes_tx, peak_queue_bytes;
	time_ps busy;
	uint8_t backlog, unsorted, was_used; /* a bit for each queue */
	uint8_t turn;                        /* the weighted queue that is being served */
	uint8_t sampled;                     /* queues that held something at the last sample */
	struct egress_queue queues[PRIORITIES];

	struct pause_state pause;
	double speed_bps, link_loss;
	struct ecn_curve ecn;
	uint64_t headroom_bytes;
	struct random ingress_random, egress_random;
	struct frame_queue own_out; /* where `out` points unless the fabric has a better place */
	struct fault_losses losses;
	uint64_t pause_frames_tx, pause_frames_rx, peak_headroom_bytes;
	time_ps paused;
	uint64_t drops[DROP_REASON_COUNT];
	uint64_t identity; /* random: it salts overflow.c's choices, and telemetry's path numbers */
	struct overflow_turn overflow_turns[PRIORITIES];
	uint64_t trimmed, trimmed_dropped;
	uint64_t depth_bound, bounded_in_run; /* for trim_is_out_of_reach() */
	struct priority_events events[PRIORITIES];
};

_Static_assert(sizeof(struct switch_port) / CACHE_LINE % 2,
               "with an even number of cache lines, the ports would crowd into a few of its sets");

/* What the switches of one fabric have in common. */
struct switch_common {
	const struct fabric_settings *settings;
	struct topology *topology;
	struct routes *routes;
	struct address_table *addresses;
	const struct fabric_host_port *hosts; /* only while switches are being made */
	bool any_host_has_pfc, any_host_has_telemetry;
	const uint8_t *pattern; /* of the bytes that frames do not store */
	uint32_t max_frame_bytes;
	uint64_t seed;
};

struct fabric_switch {
	struct switch_port *ports;
	struct index_set arriving; /* `in` is not empty */
	struct index_set active;   /* has a backlog, or is in PFC */
	struct index_set sent;     /* has added to `out`; the fabric clears it */
	uint32_t ports_in_pfc;     /* those with pause.in_pfc */
	uint32_t port_count;
	uint32_t node, index; /* in the topology, and among its switches */
	bool among_others;    /* the fabric has more switches, and so perhaps a choice of paths */
	bool any_impaired;    /* some link has been down or lossy */
	bool has_telemetry;   /* some frames may ask for it */
	bool trims_by_depth;  /* and not only when the buffer is full */
	bool ran_in_order;    /* last time, so `events` holds the next event of every active port */
	uint64_t buffer_bytes, xon_offset_bytes;
	uint64_t used[2];    /* of the shared buffer, by lossy and by lossless frames */
	time_ps now;         /* the end of the last run */
	time_ps next_sample; /* of the loads, or TIME_NEVER */
	const struct fabric_settings *settings;
	const struct switch_common *common;
	struct queue_store *store; /* whose arena also holds the switch and its ports */
	struct frame_hooks hooks;
	struct event_heap events;
	struct fault_losses *unroutable;  /* NULL in a standalone switch, which has every route */
	GTree *drops;                     /* by port, reason and QP; or NULL */
	struct switch_common *own_common; /* of a standalone switch, which owns its store too */
	struct frame_queue to_trim; /* what one arrival has left without a place, by ingress */
	uint64_t runs_checked;      /* by trim_is_out_of_reach() */
	struct port_load *loads;    /* of each port, with adaptive routing; or NULL */
	uint64_t flowlets;          /* that it has begun */
	struct depth_counts depths;
};

/* What the due frames of a window would ask of the buffer if none left. */
struct demand {
	uint64_t bytes[2];     /* lossy and lossless */
	uint64_t most_ingress; /* the most lossless bytes that come by one port */
	bool special;          /* there are pause frames, or frames to flood or to route by load */
};

/* setup.c */
bool switch_common_init(struct switch_common *common, const struct fabric_settings *settings,
                        const struct fabric_host_port *hosts, uint32_t host_count,
                        uint32_t max_frame_bytes, uint64_t seed, GError **error);
void switch_common_set_addresses(struct switch_common *common, struct address_table *table);
void switch_common_clear(struct switch_common *common);
struct fabric_switch *switch_new_at(const struct switch_common *common, uint32_t node,
                                    const struct frame_hooks *hooks, struct queue_store *store);
void switch_set_ecn(struct fabric_switch *sw, uint32_t index);
void switch_set_speed(struct fabric_switch *sw, uint32_t port, double speed_bps);
void switch_set_loss(struct fabric_switch *sw, uint32_t index, double loss);

/*
 * forward.c: choose the egress of each frame that arrives before `until`, and set port.due. It
 * stops after a frame that is to be flooded.
 */
void switch_forward(struct fabric_switch *sw, uint32_t index, time_ps until, struct demand *demand);

/* The egress for a copy of a flooded frame, or NO_PORT if the copy has been dropped. */
uint16_t switch_forward_copy(struct fabric_switch *sw, uint32_t port, struct frame *frame,
                             uint32_t host);

/* egress.c */
time_ps egress_next_start(const struct switch_port *port);

/* Start the frame that is due at `now`, and return a copy of its view as it was queued. */
struct frame egress_send_one(struct fabric_switch *sw, uint32_t index, time_ps now);

/* Start every frame that is due before `until`. No port may be in PFC. */
time_ps egress_send_until(struct fabric_switch *sw, uint32_t index, time_ps until);

/* pfc.c */
void pfc_receive(struct fabric_switch *sw, uint32_t index, const struct frame *frame);
void pfc_start_pausing(struct switch_port *port, unsigned priority, time_ps now);
void pfc_stop_pausing(struct switch_port *port, unsigned priority, time_ps now);
void pfc_send(struct fabric_switch *sw, uint32_t index, time_ps now);
void pfc_forget_pauses(struct switch_port *port, time_ps now);

/* Returns the queues in which the watchdog has just found a storm. */
uint8_t pfc_run_timers(const struct fabric_switch *sw, struct switch_port *port, time_ps now);

/* run.c: between runs. The switch must be run again from `now`. */
void switch_set_down(struct fabric_switch *sw, uint32_t index, bool down, time_ps now);
void switch_review_watchdog(struct fabric_switch *sw, uint32_t index, time_ps now);

/* report.c: count the frame as dropped at frame->time, and release it. */
void switch_drop(struct fabric_switch *sw, uint32_t port, const struct frame *frame,
                 enum drop_reason reason);

static inline bool switch_make_writable(const struct fabric_switch *sw, struct frame *frame)
{
	return !sw->hooks.make_writable || sw->hooks.make_writable(sw->hooks.context, frame);
}

static inline void switch_release(const struct fabric_switch *sw, const struct frame *frame)
{
	sw->hooks.release(sw->hooks.context, frame);
}

static inline bool frames_go_alike(const struct frame *a, const struct frame *b)
{
	size_t way = offsetof(struct frame, port); /* and the priority and the flags */

	return !memcmp((const char *)a + way, (const char *)b + way, sizeof(*a) - way) &&
	       a->length == b->length;
}

static inline void fault_losses_add(struct fault_losses *losses, uint64_t frames, time_ps last)
{
	losses->frames += frames;
	losses->last = time_max(losses->last, last);
}

/* Put a frame on the line at `start`, and return its place in port->out. */
static inline struct frame *port_transmit(const struct fabric_switch *sw, struct switch_port *port,
                                          const struct frame *frame, time_ps start)
{
	struct frame *sent = frame_queue_push(port->out, sw->store);
	time_ps duration = time_for_bytes(port->rate, frame_wire_bytes(frame->length));

	port->line_free = start + duration;
	port->busy += duration;
	*sent = *frame;
	sent->time = start + duration + port->delay;
	return sent;
}
