/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/state.h"

void recorder_transfers_init(struct recorder *recorder)
{
	for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++) {
		recorder->protocols[protocol].nic_bytes =
			g_array_new(false, true, sizeof(uint64_t));
		recorder->protocols[protocol].qp_bytes = g_array_new(false, true, sizeof(uint64_t));
	}
}

void recorder_transfers_clear(struct recorder *recorder)
{
	for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++) {
		g_array_unref(recorder->protocols[protocol].nic_bytes);
		g_array_unref(recorder->protocols[protocol].qp_bytes);
	}
}

static void find_hops(const struct recorder *recorder, const struct transfer_record *transfer,
                      int64_t *count, double *latency_us)
{
	const struct recorder_options *options = &recorder->options;
	const struct plan_nic *nics = recorder->plan->nics;
	time_ps latency = TIME_NEVER;
	unsigned hops =
		options->hop_count
			? options->hop_count(options->context, nics[transfer->source_nic].port,
	                                     nics[transfer->destination_nic].port, &latency)
			: 0;

	*count = hops ? (int64_t)hops : ABSENT_INT;
	*latency_us = hops && latency != TIME_NEVER ? (double)latency / PS_PER_US : ABSENT_REAL;
}

#define SET_TRANSFER_COLUMNS(row, recorder, record)                                          \
	do {                                                                                 \
		const struct transfer_record *sent_ = &(record)->transfer;                   \
		const struct plan *plan_ = (recorder)->plan;                                 \
		SET_ROUND_COLUMNS(row, recorder, &sent_->round);                             \
		(row).data_chunk_transfer_id = (int64_t)sent_->id;                           \
		(row).source_rank = plan_->workload.ranks[sent_->source_rank].id;            \
		(row).destination_rank = plan_->workload.ranks[sent_->destination_rank].id;  \
		(row).channel_id = sent_->program;                                           \
		(row).buffer_offset = sent_->first_chunk;                                    \
		(row).chunk_count = sent_->chunk_count;                                      \
		(row).start_ms = recorder_ms(recorder, sent_->start);                        \
		(row).end_ms = recorder_ms(recorder, (record)->time);                        \
		(row).completion_time_ms = ms_of((record)->time - sent_->start);             \
		(row).transmit_type = (row).emulated_tx_component = "interconnect";          \
		if (!sent_->interconnect) {                                                  \
			(row).transmit_type = "network";                                     \
			(row).emulated_tx_component =                                        \
				plan_->nics[sent_->source_nic].ethernet_name;                \
			(row).source_nic = sent_->source_nic;                                \
			(row).destination_nic = sent_->destination_nic;                      \
			find_hops(recorder, sent_, &(row).hop_count, &(row).hop_latency_us); \
		}                                                                            \
	} while (0)

static void write_chunk(struct recorder *recorder, const struct record *record)
{
	const struct transfer_record *transfer = &record->transfer;
	struct data_chunk_row row = data_chunk_row_absent();
	char name[sizeof("step 4294967295")];

	SET_TRANSFER_COLUMNS(row, recorder, record);
	g_snprintf(name, sizeof(name), "step %u", transfer->step);
	row.name = name;
	if (transfer->chunk_count)
		row.chunk_size = (int64_t)((transfer->bytes + transfer->chunk_count - 1) /
		                           transfer->chunk_count);
	row.payload_bytes = (int64_t)transfer->bytes;
	recorder->rows->put(recorder->rows, data_chunk_table(), &row);
}

static void write_flow(struct recorder *recorder, const struct record *record)
{
	const struct qp_map *qp_map = recorder->qp_map;
	struct flows_row row = flows_row_absent();

	SET_TRANSFER_COLUMNS(row, recorder, record);
	if (!record->transfer.interconnect)
		row.qp_id = qp_map->qp_numbers[qp_map_peer(qp_map, record->transfer.qp)];
	row.flow_size = (int64_t)record->transfer.bytes;
	recorder->rows->put(recorder->rows, flows_table(), &row);
}

void recorder_transfer(struct recorder *recorder, const struct record *record)
{
	const struct transfer_record *transfer = &record->transfer;
	/* A job's transfers count towards their step. */
	const struct round *round =
		recorder->job ? &(struct round){JOB_STEP, .iteration = transfer->round.epoch}
			      : &transfer->round;

	payload_bytes_add(&open_round_get(&recorder->rounds, round)->payload, transfer);
	for (unsigned bits = transfer->protocols; bits; bits &= bits - 1) {
		struct protocol_tally *tally = &recorder->protocols[__builtin_ctz(bits)];

		tally->min_bytes =
			tally->uses++ ? MIN(tally->min_bytes, transfer->bytes) : transfer->bytes;
		tally->max_bytes = MAX(tally->max_bytes, transfer->bytes);
	}
	if (recorder->options.keep_transfers)
		write_chunk(recorder, record);
}

static uint32_t place_of_nic(const struct rank *rank, uint32_t nic)
{
	uint32_t place = 0;

	/* The last needs no look, which saves most ranks a miss in the cache. */
	while (place + 1 < rank->nic_count && rank->nics[place] != nic)
		place++;
	return place;
}

static void add_bytes(GArray *totals, uint32_t place, uint64_t bytes)
{
	if (place >= totals->len)
		g_array_set_size(totals, place + 1);
	g_array_index(totals, uint64_t, place) += bytes;
}

void recorder_flow(struct recorder *recorder, const struct record *record)
{
	const struct transfer_record *flow = &record->transfer;
	const struct rank *source = &recorder->plan->workload.ranks[flow->source_rank];
	time_ps took = record->time - flow->start;

	if (!recorder->job)
		g_array_append_val(open_round_get(&recorder->rounds, &flow->round)->flow_times,
		                   took);
	for (unsigned bits = flow->protocols; bits; bits &= bits - 1) {
		struct protocol_tally *tally = &recorder->protocols[__builtin_ctz(bits)];

		if (flow->interconnect) {
			tally->interconnect_bytes += flow->bytes;
		} else {
			add_bytes(tally->nic_bytes, place_of_nic(source, flow->source_nic),
			          flow->bytes);
			add_bytes(tally->qp_bytes, flow->channel, flow->bytes);
		}
	}
	if (recorder->options.keep_transfers)
		write_flow(recorder, record);
}

/* In tenths of a percent; -1 for none at all. */
static long share_at(const GArray *totals, guint place, uint64_t total)
{
	uint64_t bytes = g_array_index(totals, uint64_t, place);

	return bytes ? lround(1000.0 * (double)bytes / (double)total) : -1;
}

/* Such as "qp0 40%, qp1-3 20% each". */
static void append_shares(GString *text, const char *kind, const GArray *totals, uint64_t total)
{
	const char *separator = text->len ? "; " : "";

	for (guint first = 0, last; first < totals->len; first = last + 1) {
		long share = share_at(totals, first, total);
		double percent = (double)share / 10;

		for (last = first;
		     last + 1 < totals->len && share_at(totals, last + 1, total) == share;)
			last++;
		if (share < 0)
			continue;
		if (last == first)
			g_string_append_printf(text, "%s%s%u %g%%", separator, kind, first,
			                       percent);
		else
			g_string_append_printf(text, "%s%s%u-%u %g%% each", separator, kind, first,
			                       last, percent);
		separator = ", ";
	}
}

static char *resources_text(const struct protocol_tally *tally)
{
	GString *text = g_string_new(NULL);
	uint64_t total = tally->interconnect_bytes;

	for (guint i = 0; i < tally->nic_bytes->len; i++)
		total += g_array_index(tally->nic_bytes, uint64_t, i);
	if (tally->interconnect_bytes)
		g_string_printf(text, "interconnect %.3g%%",
		                100.0 * (double)tally->interconnect_bytes / (double)total);
	append_shares(text, "nic", tally->nic_bytes, total);
	append_shares(text, "qp", tally->qp_bytes, total);
	return g_string_free(text, total == 0);
}

void recorder_write_protocols(struct recorder *recorder)
{
	for (enum protocol protocol = 0; protocol < PROTOCOL_COUNT; protocol++) {
		const struct protocol_tally *tally = &recorder->protocols[protocol];
		g_autofree char *resources = resources_text(tally);
		struct protocols_row row = {
			.min_size = tally->uses ? (int64_t)tally->min_bytes : ABSENT_INT,
			.max_size = tally->uses ? (int64_t)tally->max_bytes : ABSENT_INT,
			.protocol = protocol_name(protocol),
			.resources = resources,
			.use_count = (int64_t)tally->uses,
		};

		results_replace(recorder->results, protocols_table(), protocol, &row);
	}
}
