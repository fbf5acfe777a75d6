/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The READs of one QP, each way. They are kept apart, as most QPs have none. */

#include "roce/settings.h"

/* The requests that are not complete. One that is sent again must end where it did. */
struct read_requests {
	uint64_t ends[MAX_READS]; /* a ring: one past each one's last PSN */
	uint8_t first, count;
	uint8_t in_flight; /* those sent since the requester last went back */
	uint8_t depth;     /* the most that the peer allows */
	time_ps rtt;       /* the latest, or 0 */
};

/* What the responder remembers of a READ, whether or not it is asked for again. */
struct read_resource {
	uint64_t unsent, end; /* the PSNs of the responses that have never been sent */
};

struct read_responses {
	struct read {
		uint64_t psn;
		uint32_t bytes; /* still to send */
		uint32_t msn;
		uint8_t resource;
		bool begun;
	} queue[MAX_READS];
	uint32_t first, count;
	struct read_resource resources[MAX_READS]; /* a ring of the latest */
	uint64_t accepted;
	bool is_agreed; /* that the peer has at most `depth` outstanding */
	uint8_t depth;
};

struct reads {
	struct read_responses responses;
	struct read_requests requests;
};
