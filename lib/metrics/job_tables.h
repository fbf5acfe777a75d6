/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What a training step or a replayed trace did. */

#include "metrics/table.h"

#define MODEL_COLUMNS(X)                                                                    \
	X(model, TEXT, "the model's name, or its file")                                     \
	X(layers, INT, "the number of layers that were run")                                \
	X(parameters, INT,                                                                  \
	  "the number of parameters in the layers, the embedding and the output layer")     \
	X(active_parameters, INT, "the number of parameters that one token passes through") \
	X(ranks, INT, "the number of ranks, which is `--tp` times `--pp` times `--dp`")     \
	X(tokens, INT, "the number of tokens in one step, over all ranks")
TABLE_DECLARE(model, MODEL_COLUMNS);

#define STEPS_COLUMNS(X)                                                                       \
	X(step, INT, "the step's number, from 0")                                              \
	X(job_completion_time, REAL,                                                           \
	  "ms: the time from the ranks' common start until the last rank has finished")        \
	X(ideal_time, REAL,                                                                    \
	  "ms: the step's time on a network with no delay, and no limit but the ports' line "  \
	  "rates")                                                                             \
	X(network_cost, REAL, "%: how much `job_completion_time` exceeds `ideal_time`")        \
	X(comp_time, REAL, "ms: the time for which a rank computed, averaged over the ranks")  \
	X(comm_time, REAL,                                                                     \
	  "ms: the time for which a rank had a collective, a send or a receive under way, "    \
	  "averaged over the ranks")                                                           \
	X(exposed_time, REAL, "ms: the part of `comm_time` in which the rank did not compute") \
	X(network_bytes, INT, "the payload that all ranks moved between hosts")                \
	X(interconnect_bytes, INT, "the payload that all ranks moved inside hosts")
TABLE_DECLARE(steps, STEPS_COLUMNS);

#define OPERATIONS_COLUMNS(X)                                                                      \
	X(collective, TEXT, "the kind of collective, or `send` for a send with its receive")       \
	X(process_group, TEXT, "the name of the groups of ranks that ran the operation")           \
	X(ranks, INT, "the number of ranks in each group")                                         \
	X(data_size, INT, "bytes: the size of the operation, as nccl-tests counts it")             \
	X(count, INT,                                                                              \
	  "the number of such operations that finished, in all steps and all groups of this name") \
	X(completion_time, REAL,                                                                   \
	  "ms: the mean time from when the last rank began until the last rank had finished")      \
	X(bus_bw, REAL,                                                                            \
	  "GB/s: `data_size` over `completion_time`, times nccl-tests' factor for the collective") \
	X(exposed_time, REAL,                                                                      \
	  "ms: the part of all steps' `exposed_time` that was spent in these operations")
TABLE_DECLARE(operations, OPERATIONS_COLUMNS);

#define JOB_SERIES_COLUMNS(X)                                                                    \
	X(time_ms, REAL, "ms: the end of the interval, from the start of the run")               \
	X(computing_pct, REAL, "%: the share of the ranks' time in which they only computed")    \
	X(overlapped_pct, REAL,                                                                  \
	  "%: the share of the ranks' time in which they computed and communicated")             \
	X(exposed_pct, REAL, "%: the share of the ranks' time in which they only communicated")  \
	X(idle_pct, REAL,                                                                        \
	  "%: the share of the ranks' time in which they neither computed nor communicated, as " \
	  "when they had finished the step")
TABLE_DECLARE(job_series, JOB_SERIES_COLUMNS);
