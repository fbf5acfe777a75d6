/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What shards tell the control thread. Records hold no pointers: they may cross servers. */

#include <stdbool.h>

#include "base/time.h"
#include "metrics/cc_sample.h"

enum record_kind {
	/* Never lost. */
	RECORD_BARRIER_ARRIVAL,
	RECORD_LISTED_FLOW_URGENT,
	RECORD_LINK_CHANGED, /* by a device's own account */
	RECORD_QP_FAILED,
	RECORD_LISTED_FLOW,
	RECORD_RANK_DONE,
	RECORD_JOB_NODE,
	RECORD_JOB_SPAN,
	/* On the wall clock, lost and counted if the control thread falls behind. */
	RECORD_TRANSFER,
	RECORD_FLOW,
	RECORD_QP_SAMPLE,
	RECORD_PORT_SAMPLE,
};

/* One run of one operation. In a job, `epoch` is the step and `iteration` the call's sequence. */
struct round {
	uint32_t operation;
	uint32_t epoch;
	uint32_t size_index;
	uint32_t iteration;
};

struct barrier {
	uint32_t id;
	uint32_t parties; /* the arrivals that open it */
	/* The members of these communicators wait for it. */
	uint32_t first_communicator, communicator_count;
};

/*
 * A rank has ended a round. If the last rank does so at `final_from` or later, the round is the
 * final one of its size, and the opening of `barrier` counts as one arrival at `next`.
 */
struct barrier_arrival {
	struct barrier barrier;
	struct barrier next; /* none if it has no parties */
	time_ps final_from;
	struct round round;
	bool last_pass; /* through its stage, in this epoch */
	bool held;      /* the barrier stays shut until the control thread has read the counters */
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
	uint32_t channel;  /* of a flow on the network: its place among its connection's */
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
	QP_DISCONNECTED,
	QP_UNSUPPORTED_REQUEST,
	QP_READS_NOT_GRANTED,
	QP_TOO_MANY_READS,
	QP_READS_NOT_SLOWED,
	QP_NACK_RETRIES_EXCEEDED,
};

/* What a rank of a job is doing: a bit for each. */
enum rank_activity {
	RANK_IDLE,
	RANK_COMPUTES,
	RANK_COMMUNICATES,
	RANK_DOES_BOTH,
	RANK_ACTIVITIES,
};

/* A node of a job's graph that has ended. */
struct job_node_record {
	uint32_t rank, step, node;
	time_ps start;
	double exposed; /* its share of the ps for which the rank did nothing but communicate */
};

enum flow_event {
	FLOW_ACKNOWLEDGED,
	FLOW_GIVEN_UP, /* as its QP has failed, or the run was stopped */
	FLOW_RECEIVED, /* told only if that activates a trigger */
};

struct listed_flow_record {
	uint32_t flow;
	enum flow_event event;
	enum qp_failure failure;
	time_ps start; /* when it was due */
	time_ps late;  /* from then until its poll core started it */
};

struct record {
	enum record_kind kind;
	time_ps time; /* when it ended or was sampled */
	time_ps span; /* of a sample: since the one before */
	union {
		struct barrier_arrival arrival;
		struct {
			struct round round;
			uint32_t rank;
			time_ps start;
		} rank_done;
		struct job_node_record job_node;
		struct listed_flow_record listed_flow;
		struct {
			uint32_t step;
			enum rank_activity activity;
			time_ps start;
		} job_span;
		struct {
			uint32_t qp;
			enum qp_failure reason;
			uint32_t step; /* of the rank's program, or NO_INDEX */
		} qp_failed;
		struct {
			uint32_t port;
			bool up;
			uint32_t mbps; /* or 0 */
			int64_t unix_us;
		} link;
		struct transfer_record transfer;
		struct {
			uint32_t qp;
			struct cc_sample cc;
			uint64_t bytes_tx; /* since the last sample */
			double rtt_ns;     /* likewise, the mean; NaN if no frame was timed */
		} qp_sample;
		struct {
			uint32_t port;
			uint64_t bytes_tx, bytes_rx; /* since the last sample */
			time_ps paused;              /* likewise, of the most paused priority */
		} port_sample;
	};
};

/* Whether the control thread has a decision to make, and so should hear at once. */
static inline bool record_is_urgent(const struct record *record)
{
	return record->kind <= RECORD_QP_FAILED;
}

static inline bool record_is_of_listed_flow(const struct record *record)
{
	return record->kind == RECORD_LISTED_FLOW || record->kind == RECORD_LISTED_FLOW_URGENT;
}

static inline bool record_may_be_lost(const struct record *record)
{
	return record->kind >= RECORD_TRANSFER;
}

struct record_sink {
	void (*put)(struct record_sink *sink, const struct record *record);
	bool is_backed_up; /* records come faster than they are read */
};
