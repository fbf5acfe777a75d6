/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/collective_tables.h"

TABLE_DEFINE(summary, SUMMARY_COLUMNS, "One row for each data size that finished an iteration");
TABLE_DEFINE(iterations_summary, ITERATIONS_SUMMARY_COLUMNS,
             "One row for each data size, with the least, mean and greatest of its iterations");
TABLE_DEFINE(
	iteration, ITERATION_COLUMNS,
	"One row for each finished iteration, with percentiles of its flows' completion times");
TABLE_DEFINE(data_chunk, DATA_CHUNK_COLUMNS, "One row for each transfer from one rank to another");
TABLE_DEFINE(flows, FLOWS_COLUMNS,
             "One row for each transfer and QP; a transfer inside a host has one row");
TABLE_DEFINE(protocols, PROTOCOLS_COLUMNS, "One row for each way of sending that the run used");
