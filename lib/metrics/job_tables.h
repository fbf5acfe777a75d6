/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a training step or a replayed trace did. */

#include "metrics/table.h"

#define MODEL_COLUMNS(X)                                                          \
	X(model, TEXT, "its name, or its file")                                   \
	X(layers, INT, "that were run")                                           \
	X(parameters, INT, "in those layers, the embedding and the output layer") \
	X(active_parameters, INT, "those that one token meets")                   \
	X(ranks, INT, "tp times pp times dp")                                     \
	X(tokens, INT, "in one step, over all ranks")
TABLE_DECLARE(model, MODEL_COLUMNS);

#define STEPS_COLUMNS(X)                                                                          \
	X(step, INT, "from 0")                                                                    \
	X(job_completion_time, REAL, "ms from the common start until the last rank has finished") \
	X(ideal_time, REAL, "ms on a network with no delay, and no limit but the ports' lines")   \
	X(network_cost, REAL, "% by which job_completion_time exceeds ideal_time")                \
	X(comp_time, REAL, "ms for which the mean rank computed")                                 \
	X(comm_time, REAL, "ms for which it had a collective, a send or a receive under way")     \
	X(exposed_time, REAL, "ms of comm_time in which it did not compute")                      \
	X(network_bytes, INT, "payload that all ranks moved over the network")                    \
	X(interconnect_bytes, INT, "payload that they moved inside hosts")
TABLE_DECLARE(steps, STEPS_COLUMNS);

#define OPERATIONS_COLUMNS(X)                                                                      \
	X(collective, TEXT, "its kind, or send for a send with its receive")                       \
	X(process_group, TEXT, "the name of its groups")                                           \
	X(ranks, INT, "in each of those groups")                                                   \
	X(data_size, INT, "bytes, as nccl-tests counts the size")                                  \
	X(count, INT, "how many finished, in all steps and all groups of this name")               \
	X(completion_time, REAL,                                                                   \
	  "mean ms from when the last rank began until the last had finished")                     \
	X(bus_bw, REAL, "GB/s: data_size over completion_time, times the collective's bus factor") \
	X(exposed_time, REAL, "ms of all steps' exposed_time that the mean rank spent in these")
TABLE_DECLARE(operations, OPERATIONS_COLUMNS);

#define JOB_SERIES_COLUMNS(X)                                                  \
	X(time_ms, REAL, "when the interval ended, from the start of the run") \
	X(computing_pct, REAL,                                                 \
	  "% of all ranks' time in the interval for which they only computed") \
	X(overlapped_pct, REAL, "% for which they computed and communicated")  \
	X(exposed_pct, REAL, "% for which they only communicated")             \
	X(idle_pct, REAL, "% for which they did neither, as when they had finished the step")
TABLE_DECLARE(job_series, JOB_SERIES_COLUMNS);
