/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The rows of each round, epoch and size. An `index` is that of an operation. */

#include "record/rounds.h"
#include "shard/snapshot.h"

struct recorder;

void recorder_operations_init(struct recorder *recorder);
void recorder_operations_clear(struct recorder *recorder);

/* The operation is about to begin its next epoch. Only the counters of its ports are read. */
void recorder_epoch_begun(struct recorder *recorder, uint32_t index,
                          const struct snapshot *snapshot);
bool recorder_size_is_open(const struct recorder *recorder, uint32_t operation);

/* All the round's records have been put. */
void recorder_round_done(struct recorder *recorder, const struct round *round, time_ps end);

/* The operation has ended its last size in this epoch, or was cut short. */
void recorder_size_done(struct recorder *recorder, uint32_t index, const struct snapshot *snapshot);

/* For recorder_next_size(). */
void recorder_open_next_size(struct recorder *recorder, uint32_t index,
                             const struct snapshot *snapshot);

/* Write again the rows of ended operations whose QPs have counted more since. */
void recorder_refresh_operations(struct recorder *recorder, const struct snapshot *snapshot);

/* The finished rounds of an operation's present size. Times are picoseconds. */
struct size_times {
	uint64_t data_size;
	double elapsed, ideal; /* the same, if the operation has no ideal */
	double late;           /* for which some of its ranks had yet to begin */
	struct payload_bytes payload;
	const GArray *ports;
};

struct size_times recorder_size_times(const struct recorder *recorder, uint32_t index);

/* The share of the rounds' time for which some of their ranks had yet to begin. */
double recorder_late_share(const struct recorder *recorder);
