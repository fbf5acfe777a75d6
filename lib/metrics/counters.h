/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the data path counts. Bytes are whole frames with their FCS. Counters only grow. */

#include "base/time.h"
#include "metrics/drops.h"

struct delay_stats {
	uint64_t count;
	uint64_t sum_ns;
	time_ps min, max;
};

static inline void delay_stats_add(struct delay_stats *stats, time_ps delay)
{
	stats->min = stats->count++ ? time_min(stats->min, delay) : delay;
	stats->max = time_max(stats->max, delay);
	stats->sum_ns += (delay + PS_PER_NS / 2) / PS_PER_NS;
}

static inline void delay_stats_merge(struct delay_stats *sum, const struct delay_stats *stats)
{
	if (!stats->count)
		return;
	sum->min = sum->count ? time_min(sum->min, stats->min) : stats->min;
	sum->max = time_max(sum->max, stats->max);
	sum->count += stats->count;
	sum->sum_ns += stats->sum_ns;
}

/* What a QP is doing, as the source of data. */
enum qp_activity {
	QP_AWAITS_WORK,
	QP_READY, /* it is sending, or waits for its turn on the line */
	QP_PACED, /* by congestion control */
	QP_PAUSED,
	QP_AWAITS_ACK,   /* with nothing more that it may send */
	QP_RATE_LIMITED, /* by its owner, or by a receiver that was not ready */
	QP_AWAITS_WINDOW,
	QP_AWAITS_TIMEOUT,
	QP_ACTIVITIES,
	QP_USUAL_ACTIVITIES = QP_RATE_LIMITED, /* most QPs never have one from here on */
};

/* One end of a QP, as the source of messages (READ responses count as its data too). */
struct qp_source_counters {
	uint64_t frames_tx, bytes_tx, frames_retx;
	uint64_t messages_sent;             /* acknowledged */
	uint32_t messages_failed, timeouts; /* too rare to need more bits */
	uint64_t ack_rx, nack_rx, nack_rnr_rx, cnp_rx;
	struct delay_stats latency; /* one way; no samples if the peer is in another process */
	struct delay_stats rtt;
	uint64_t ack_waits;           /* times that QP_AWAITS_ACK began */
	time_ps spent[QP_ACTIVITIES]; /* from its first work to its last */
	/* Of MRC alone. */
	uint64_t sack_rx, losses_inferred;
	uint32_t probes_tx, paths_left;
};

/* The same end, as the destination of its peer's messages. */
struct qp_destination_counters {
	uint64_t frames_rx, bytes_rx, messages_received;
	uint64_t frames_seq_error; /* gaps that drew a NAK */
	uint64_t reordered_rx;     /* frames ahead of the expected PSN */
	uint64_t duplicate_rx, ecn_ce_rx;
	uint64_t ack_tx, nack_tx, cnp_tx;
	uint32_t reorder_depth; /* the furthest that a frame was ahead; not a sum */
	/* Of MRC alone. */
	uint32_t probes_rx;
	uint64_t sack_tx, trimmed_rx;
};

static inline void count_reordered(struct qp_destination_counters *counters, uint32_t ahead)
{
	counters->reordered_rx++;
	if (ahead > counters->reorder_depth)
		counters->reorder_depth = ahead;
}

/* One entropy value of an MRC QP, as its source knows it. */
struct path_counters {
	uint64_t frames_tx;
	uint32_t marks, trims, losses;
	uint32_t times_left, times_taken_back;
};

struct qp_counters {
	struct qp_source_counters source;
	struct qp_destination_counters destination;
};

struct priority_counters {
	uint64_t frames_tx, bytes_tx, frames_rx, bytes_rx, discards_rx;
	uint64_t pause_frames_tx, pause_frames_rx, pause_transitions_rx;
	time_ps paused;
};

/* The longest frame of each bin. OTG's two overlapping series are sums of these. */
#define SIZE_BIN_LIMITS 64, 127, 255, 511, 1023, 1518, 2047, 4095, 8191, 9216, 10239, 16383
#define SIZE_BINS 12

/* Every member is 64 bits, so that workers' shares of a port add up word by word. */
struct port_counters {
	uint64_t frames_tx, bytes_tx, frames_rx, bytes_rx;
	uint64_t pause_frames_tx, pause_frames_rx;
	uint64_t global_pause_frames_rx; /* those of pause_frames_rx that were 802.3x */
	uint64_t ecn_ce_rx;              /* of any IP frame */
	uint64_t link_down_events;
	uint64_t rx_threshold_passed; /* times that a slow receiver began to pause */
	struct priority_counters priority[8];
	uint64_t frames_rx_by_size[SIZE_BINS];
	uint64_t drops[DROP_REASON_COUNT];
	/* The part of the totals that is ARP and ND, other than a raw flow's. */
	uint64_t neighbour_frames_tx, neighbour_bytes_tx, neighbour_frames_rx, neighbour_bytes_rx;
};

/* What one match condition of the drop impairment did. */
struct impairment_counters {
	uint64_t tx_drops, rx_drops;
	time_ps nak_delay; /* from the first drop to the NAK's arrival; 0 if none came */
	time_ps first_drop, first_nak;
	uint8_t matched; /* the enum packet_kind bits that were dropped */
};
