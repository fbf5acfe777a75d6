/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/predict/job.h"

#include "record/job.h"
#include "record/timeline.h"
#include "roce/transports.h"
#include "tools/predict/predict.h"
#include "workload/job_model.h"

struct prediction {
	struct model_network model;
	struct record_sink records;
	struct network *network;
	GArray *hops;
	struct job_recorder *recorder;
	struct timeline *timeline; /* or NULL */
};

/* The QP carries this share of a transfer. Returns the time from its last frame until the ACK. */
static double add_qp(struct prediction *prediction, uint32_t qp, double share, GArray *path)
{
	struct network *network = prediction->network;
	const struct plan_nic *nic = &network->plan->nics[qp_map_nic(&network->qp_map, qp)];
	struct overhead overhead = nic_overhead(&nic->settings);
	uint32_t mtu = qp_map_settings(&network->qp_map, qp).mtu;
	double forwarded = frame_wire_bytes(overhead.data + mtu), round_trip = 0;

	network_trace_qp(network, qp, prediction->hops, NULL);
	for (guint i = 0; i < prediction->hops->len; i++) {
		const struct hop *hop = &g_array_index(prediction->hops, struct hop, i);
		const struct topology_link *link = channel_link(network, hop->channel);
		struct link_demand demand = {
			hop->channel,
			(float)(share * hop->share / overhead_payload_share(&overhead, mtu))};
		double bytes = (i ? forwarded : 0) + frame_wire_bytes(overhead.ack);

		g_array_append_val(path, demand);
		round_trip += hop->share *
		              (2 * (double)link->delay + bytes * 8 * PS_PER_S / link->speed_bps);
	}
	return round_trip;
}

static time_ps route(struct model_network *model, const struct model_transfer *transfer,
                     GArray *path)
{
	struct prediction *prediction = CONTAINER_OF(model, struct prediction, model);
	const struct channel_map *map = &prediction->network->qp_map.channel_map;
	const struct membership *sender =
		membership_of(map, transfer->communicator, transfer->from);
	const struct connection *connection =
		&map->connections[sender->first_connection +
	                          membership_find(map, sender, transfer->program, transfer->to)];
	double round_trip = 0;

	for (uint32_t place = 0; place < connection->channel_count; place++)
		round_trip = fmax(round_trip, add_qp(prediction, connection_qp(connection, place),
		                                     1.0 / connection->channel_count, path));
	return (time_ps)llround(round_trip);
}

static void take_record(struct record_sink *sink, const struct record *record)
{
	struct prediction *prediction = CONTAINER_OF(sink, struct prediction, records);

	job_recorder_put(prediction->recorder, record, 0);
	if (prediction->timeline)
		timeline_put(prediction->timeline, record, 0);
}

static bool has_paths(struct network *network, GError **error)
{
	g_autoptr(GArray) hops = g_array_new(false, false, sizeof(struct hop));

	for (uint32_t channel = 0; channel < network->qp_map.channel_map.channel_count; channel++)
		if (!network_trace_qp(network, 2 * channel, hops, error))
			return false;
	return true;
}

static bool fill_tables(struct network *network, struct results *results, struct timeline *timeline,
                        GError **error)
{
	g_autofree double *capacities = network_capacities(network);
	g_autoptr(GArray) hops = g_array_new(false, false, sizeof(struct hop));
	struct prediction prediction = {{2 * network->topology->link_count, capacities, route},
	                                {.put = take_record},
	                                network,
	                                hops,
	                                job_recorder_new(&network->plan->workload, results, false),
	                                timeline};
	struct modelled_step step;
	bool ended =
		job_model_run(network->plan, &prediction.model, &prediction.records, &step, error);

	if (ended) {
		job_recorder_step_done(prediction.recorder, 0, step.time);
		job_recorder_totals(prediction.recorder);
	}
	job_recorder_free(prediction.recorder);
	return ended;
}

static struct results *model_step(struct network *network, const struct run_options *options,
                                  GError **error)
{
	struct timeline *timeline = NULL;

	if (options->timeline && !(timeline = timeline_create(options->timeline, options->overwrite,
	                                                      &network->plan->workload, error)))
		return NULL;

	struct results *results = results_create(options->out, options->overwrite, error);

	if (!results || !fill_tables(network, results, timeline, error) ||
	    (timeline && !timeline_close(g_steal_pointer(&timeline), error)))
		g_clear_pointer(&results, results_discard);
	g_clear_pointer(&timeline, timeline_discard);
	return results;
}

struct results *predict_job(const struct plan *plan, json_t *config, const struct testbed *testbed,
                            const struct run_options *options, GError **error)
{
	struct network *network = network_new(plan, testbed, options->seed, error);
	struct results *results =
		network && has_paths(network, error) ? model_step(network, options, error) : NULL;

	if (results && !prediction_commit(network, config, testbed, results, error))
		g_clear_pointer(&results, results_close);
	g_clear_pointer(&network, network_free);
	return results;
}
