/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What shards tell the control thread. Records hold no pointers: they may cross servers. */

#include <stdbool.h>

#include "base/time.h"

enum record_kind {
	/* Never lost. */
	RECORD_RANK_DONE,
	RECORD_QP_FAILED,
	/* On the wall clock, lost and counted if the control thread falls behind. */
	RECORD_TRANSFER,
	RECORD_FLOW,
	RECORD_QP_SAMPLE,
	RECORD_PORT_SAMPLE,
};

/* One run of one operation. */
struct round {
	uint32_t operation;
	uint32_t epoch;
	uint32_t size_index;
	uint32_t iteration;
};

/* A transfer between two ranks, or the part of it on one QP (a flow), as its sender saw it. */
struct transfer_record {
	struct round round;
	uint64_t id; /* unique in the round; a flow has its transfer's */
	uint32_t source_rank, destination_rank;
	uint32_t source_nic, destination_nic; /* NO_INDEX on the interconnect */
	uint32_t qp;                          /* the sending end, for a flow on the network */
	uint32_t step, program;
	uint32_t first_chunk, chunk_count;
	uint64_t bytes;
	time_ps start;
	bool interconnect;
	uint8_t protocols; /* a bit for each way of sending that it used */
};

enum qp_failure {
	QP_HEALTHY,
	QP_RETRIES_EXCEEDED,
	QP_RNR_RETRIES_EXCEEDED,
	QP_INVALID_REQUEST, /* the peer sent one */
	QP_REMOTE_INVALID_REQUEST,
	QP_REMOTE_ACCESS_ERROR,
	QP_REMOTE_OPERATION_ERROR,
	QP_NO_NEIGHBOUR,
	QP_NOT_CONNECTED, /* the connection manager was refused or not answered */
};

struct record {
	enum record_kind kind;
	time_ps time; /* when it ended or was sampled */
	time_ps span; /* of a sample: since the one before */
	union {
		struct {
			struct round round;
			uint32_t rank;
		} rank_done;
		struct {
			uint32_t qp;
			enum qp_failure reason;
			uint32_t step; /* of the rank's program, or NO_INDEX */
		} qp_failed;
		struct transfer_record transfer;
		struct {
			uint32_t qp;
			double rate_bps, target_bps, alpha; /* NaN where the algorithm has none */
			uint64_t bytes_tx;                  /* since the last sample */
		} qp_sample;
		struct {
			uint32_t port;
			uint64_t bytes_tx, bytes_rx; /* since the last sample */
			time_ps paused;              /* likewise, of the most paused priority */
		} port_sample;
	};
};

struct record_sink {
	void (*put)(struct record_sink *sink, const struct record *record);
};
