/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/collective_tables.h"

TABLE_DEFINE(summary, SUMMARY_COLUMNS, "One row for each size that finished an iteration");
TABLE_DEFINE(iterations_summary, ITERATIONS_SUMMARY_COLUMNS,
             "The spread over each size's iterations");
TABLE_DEFINE(iteration, ITERATION_COLUMNS, "One row for each finished iteration");
TABLE_DEFINE(data_chunk, DATA_CHUNK_COLUMNS, "One row for each transfer from one rank to another");
TABLE_DEFINE(flows, FLOWS_COLUMNS, "One row for each transfer and QP");
TABLE_DEFINE(protocols, PROTOCOLS_COLUMNS, "The ways of sending that the run used");
