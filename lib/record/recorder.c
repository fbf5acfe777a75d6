/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/recorder.h"

#include "record/diagnosis/diagnosis.h"
#include "record/diagnosis/usage.h"
#include "record/state.h"

struct recorder *recorder_new(const struct qp_map *qp_map, struct results *results,
                              const struct recorder_options *options)
{
	struct recorder *recorder = g_new0(struct recorder, 1);
	const struct plan *plan = qp_map->plan;

	recorder->qp_map = qp_map;
	recorder->plan = plan;
	recorder->results = results;
	recorder->rows = results_rows(results);
	recorder->options = *options;
	recorder->port_cleared = g_new0(struct qp_counters, plan->port_count);
	recorder->meter = usage_meter_new(qp_map);
	recorder->earlier_usage = g_array_new(false, false, sizeof(struct usage));
	open_rounds_init(&recorder->rounds);
	recorder_operations_init(recorder);
	if (plan->workload.job)
		recorder->job = job_recorder_new(&plan->workload, results, options->unshaped);
	if (plan->flow_list)
		recorder->flows = flow_recorder_new(qp_map, results, &recorder->options);
	recorder->paths = path_recorder_new(qp_map, results, options);
	recorder_transfers_init(recorder);
	facts_set_mix(results_facts(results), plan->workload.is_mix);
	return recorder;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	recorder_operations_clear(recorder);
	job_recorder_free(recorder->job);
	flow_recorder_free(recorder->flows);
	path_recorder_free(recorder->paths);
	recorder_transfers_clear(recorder);
	g_free(recorder->port_cleared);
	usage_meter_free(recorder->meter);
	g_array_unref(recorder->earlier_usage);
	open_rounds_clear(&recorder->rounds);
	g_free(recorder);
}

void recorder_begin(struct recorder *recorder, time_ps origin)
{
	recorder->origin = origin;
	facts_set_origin(results_facts(recorder->results), (double)origin / PS_PER_NS);
	if (recorder->flows)
		flow_recorder_begin(recorder->flows, origin);
}

void recorder_stop(struct recorder *recorder, time_ps at)
{
	if (recorder->flows)
		flow_recorder_stop(recorder->flows, at);
}

char *recorder_warning(const struct recorder *recorder)
{
	char *warning = recorder->flows ? flow_recorder_warning(recorder->flows) : NULL;

	return warning || !recorder->paths ? warning : path_recorder_warning(recorder->paths);
}

static void note_start(struct open_round *round, time_ps start)
{
	round->first_start = time_min(round->first_start, start);
	round->last_start = time_max(round->last_start, start);
}

void recorder_put(struct recorder *recorder, const struct record *record)
{
	if (recorder->job)
		job_recorder_put(recorder->job, record, recorder->origin);
	switch (record->kind) {
	case RECORD_RANK_DONE:
		note_start(open_round_get(&recorder->rounds, &record->rank_done.round),
		           record->rank_done.start);
		break;
	case RECORD_LISTED_FLOW_URGENT:
	case RECORD_LISTED_FLOW:
		flow_recorder_put(recorder->flows, record);
		break;
	case RECORD_TRANSFER:
		recorder_transfer(recorder, record);
		break;
	case RECORD_FLOW:
		recorder_flow(recorder, record);
		break;
	case RECORD_QP_SAMPLE:
		recorder_qp_sample(recorder, record);
		break;
	case RECORD_PORT_SAMPLE:
		recorder_port_sample(recorder, record);
		break;
	default:
		break;
	}
}

static char *packet_kinds_text(uint8_t kinds)
{
	static const char *const names[] = {"first", "middle", "last", "ack", "nack", "cnp"};
	GString *text = g_string_new(NULL);

	for (size_t bit = 0; bit < G_N_ELEMENTS(names); bit++)
		if (kinds >> bit & 1)
			g_string_append_printf(text, "%s%s", text->len ? "," : "", names[bit]);
	return g_string_free(text, false);
}

static void write_packet_drop(struct recorder *recorder, uint32_t index,
                              const struct impairment_counters *counters)
{
	const struct plan_impairment *condition = &recorder->plan->impairments[index];
	g_autofree char *opcode =
		packet_kinds_text(counters->matched ?: condition->impairment.kinds);
	struct packet_drop_row row = {
		.flow_index = condition->flow_index,
		.flow_source_nic = recorder->plan->nics[condition->source_nic].ethernet_name,
		.flow_destination_nic =
			recorder->plan->nics[condition->destination_nic].ethernet_name,
		.impairment_location =
			condition->impairment.at_destination ? "Destination" : "Source",
		.opcode = opcode,
		.tx_drop_count = (int64_t)counters->tx_drops,
		.rx_drop_count = (int64_t)counters->rx_drops,
		.nack_timer_ns =
			counters->nak_delay ? (double)counters->nak_delay / PS_PER_NS : ABSENT_REAL,
	};

	results_replace(recorder->results, packet_drop_table(), index, &row);
}

void recorder_next_size(struct recorder *recorder, uint32_t operation,
                        const struct snapshot *snapshot)
{
	recorder_size_done(recorder, operation, snapshot);
	recorder_keep_usage(recorder, operation, snapshot);
	recorder_open_next_size(recorder, operation, snapshot);
}

void recorder_totals(struct recorder *recorder, const struct snapshot *snapshot)
{
	const struct plan *plan = recorder->plan;

	recorder_refresh_operations(recorder, snapshot);
	if (recorder->job)
		job_recorder_totals(recorder->job);
	if (recorder->flows)
		flow_recorder_totals(recorder->flows, snapshot);
	recorder_write_ports(recorder, snapshot);
	recorder_write_plan_qps(recorder, snapshot);
	recorder_write_protocols(recorder);
	for (uint32_t i = 0; i < plan->impairment_count; i++)
		if (!plan->impairments[i].impairment.reorder)
			write_packet_drop(recorder, i, &snapshot->impairments[i]);
	recorder_write_raw_flows(recorder, snapshot);
}
