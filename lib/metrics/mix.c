/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/mix.h"

#include <string.h>

static const struct renaming summary[] = {
	{"completion_time", "collective_time"},
	{"algo_bw", "algbw"},
	{"bus_bw", "busbw"},
	{"ideal", "ideal_pct"},
	{0},
};

static const struct renaming epoch[] = {
	{"min_cct", "min_collective_time"},
	{"avg_cct", "avg_collective_time"},
	{"max_cct", "max_collective_time"},
	{"min_algo_bw", "min_algbw"},
	{"avg_algo_bw", "avg_algbw"},
	{"max_algo_bw", "max_algbw"},
	{"min_bus_bw", "min_busbw"},
	{"avg_bus_bw", "avg_busbw"},
	{"max_bus_bw", "max_busbw"},
	{"min_ideal", "min_ideal_pct"},
	{"avg_ideal", "avg_ideal_pct"},
	{"max_ideal", "max_ideal_pct"},
	{"start_ms", "epoch_start_time"},
	{"end_ms", "epoch_end_time"},
	{0},
};

static const struct renaming iterations[] = {
	{"collective_start_time_ms", "collective_start_time"},
	{"collective_end_time_ms", "collective_end_time"},
	{"collective_completion_time_ms", "collective_completion_time"},
	{"algo_bw", "algbw"},
	{"bus_bw", "busbw"},
	{"ideal", "ideal_pct"},
	{0},
};

static const struct renaming qpairs[] = {
	{"source_qp_id", "src_qp_id"},
	{"destination_qp_id", "dst_qp_id"},
	{"frames_retx", "frames_re_tx"},
	{"min_latency_ns", "min_latency"},
	{"avg_latency_ns", "avg_latency"},
	{"max_latency_ns", "max_latency"},
	{0},
};

static const struct renaming none[] = {{0}};

const struct mix_table mix_tables[] = {
	{"summary", "summary", summary},         {"epoch", "iterations_summary", epoch},
	{"iterations", "iteration", iterations}, {"qpairs", "qpairs", qpairs},
	{"chunks", "data_chunk", none},          {0},
};

const struct mix_table *mix_table_find(const char *name)
{
	for (const struct mix_table *table = mix_tables; table->name; table++)
		if (strcmp(table->name, name) == 0)
			return table;
	return NULL;
}

const struct mix_table *mix_table_of(const char *source)
{
	for (const struct mix_table *table = mix_tables; table->name; table++)
		if (strcmp(table->source, source) == 0)
			return table;
	return NULL;
}

const char *mix_column_name(const struct mix_table *table, const char *column)
{
	for (const struct renaming *renaming = table->renamings; renaming->column; renaming++)
		if (strcmp(renaming->column, column) == 0)
			return renaming->mix_column;
	return column;
}
