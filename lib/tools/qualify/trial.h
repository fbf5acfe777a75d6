/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One config, loaded on the tester. What returns NULL or false has set the run's error. */

#include "tools/qualify/traffic.h"

struct trial {
	struct test_run *run;
	struct plan *plan;
	struct session *session;
	time_ps origin; /* when its traffic began */
	bool is_drained;
	bool ignores_interrupt; /* while it drains, to keep what it has measured */
};

/* Steals the config, which may be NULL after an error. */
struct trial *trial_open(struct test_run *run, json_t *config);

/* With a rank of the job on each port. */
struct trial *trial_open_job(struct test_run *run, struct job *job);

/* Stops the traffic, lets it drain, and doubts the test if the tester was the limit. */
void trial_close(struct trial *trial);
typedef struct trial trial_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trial_t, trial_close)

/* Open, send all the streams, and wait until no more of them arrives. */
struct trial *trial_run_streams(struct test_run *run, json_t *config);

/* Start these flows. The first call returns when frames flow, and sets `origin`. */
bool trial_start(struct trial *trial, uint32_t first, uint32_t count);

void trial_stop(struct trial *trial, uint32_t first, uint32_t count);

/* Stop all flows, and wait until no more of the streams arrives. */
bool trial_drain(struct trial *trial);

/* Since the origin. */
double trial_now_us(const struct trial *trial);

/* The first thing that went wrong in the session, or NULL. */
const char *trial_error(const struct trial *trial);

/* Until so long after the origin. */
bool trial_wait(struct trial *trial, double until_us);

/* Run the collective or the job. One that takes longer than `limit_us` is stopped. */
bool trial_run_collective(struct trial *trial, double limit_us);

/* Gives the run the diagnosis of that workload, and returns its largest cause for g_free(). */
char *trial_diagnose(struct trial *trial);

/* Of one stream, or of several together. */
struct delivery {
	uint64_t sent, received, lost;
	double percent;           /* of the line, from the first arrival to the last */
	double first_us, last_us; /* arrivals, after the origin */
	double max_latency_us, latency_sum_us;
};

struct delivery trial_delivery(struct trial *trial, uint32_t first, uint32_t count);

/* Of each stream. Free the array with g_free(). */
struct delivery *trial_deliveries(struct trial *trial);

/* The pause frames that the ports have received for a priority. */
uint64_t trial_pauses(struct trial *trial, unsigned priority);

static inline uint64_t trial_lossless_pauses(struct trial *trial)
{
	return trial_pauses(trial, tester_lossless_priority(trial->run->tester));
}

/* The bytes of line that have arrived of the first flows of writes. Returns the time, in us. */
double trial_written(struct trial *trial, uint32_t flows, double *wire_bytes);

/* Only `frames_tx`, `frames_retx` and `cnp_rx`, summed over all QPs. */
struct qp_source_counters trial_senders(struct trial *trial);

/* A frame of a stream, as captured. */
struct arrival {
	double latency_us;
	bool marked;
	uint8_t dscp;
	uint16_t bytes; /* without the FCS */
	uint32_t sequence;
};

/*
 * An array of those, in the order of arrival; or NULL, failing the test, if there are none. The
 * port is where these flows go.
 */
GArray *trial_arrivals(struct trial *trial, uint32_t port, uint32_t first, uint32_t count);
