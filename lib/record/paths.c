/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/paths.h"

#include "fabric/routes.h"
#include "record/ecmp_routes.h"
#include "roce/mrc/headers.h"

struct path_recorder {
	const struct qp_map *qp_map;
	struct results *results;
	struct ecmp_routes *routes; /* or NULL */
};

struct path_recorder *path_recorder_new(const struct qp_map *qp_map, struct results *results,
                                        const struct recorder_options *options)
{
	if (!options->keep_paths || !path_counts_capacity(qp_map))
		return NULL;

	struct path_recorder recorder = {qp_map, results,
	                                 ecmp_routes_new(qp_map, options->testbed)};

	return g_memdup2(&recorder, sizeof(recorder));
}

void path_recorder_free(struct path_recorder *recorder)
{
	if (recorder)
		ecmp_routes_free(recorder->routes);
	g_free(recorder);
}

static const char *route_of(const struct path_recorder *recorder, uint32_t qp, uint16_t source_port)
{
	const struct qp_map *map = recorder->qp_map;
	const struct plan_nic *nic = &map->plan->nics[qp_map_nic(map, qp)];
	uint32_t peer = qp_map_peer(map, qp);

	if (!recorder->routes || peer == NO_INDEX)
		return NULL;
	return ecmp_routes_text(
		recorder->routes, nic->port, qp_map_port(map, peer),
		flow_hash(&nic->settings.ip, qp_map_remote_ip(map, qp), PROTOCOL_UDP, source_port,
	                  (uint16_t)map->plan->ports[nic->port].settings.roce.mrc->udp_port));
}

#define COPY_COLUMN(name, type, help) row.name = qpair->name;

void path_recorder_write(struct path_recorder *recorder, const struct path_counts *counts,
                         uint32_t qp, uint32_t size_index, const struct qpairs_row *qpair)
{
	const struct path_counters *counters = path_counts_of(counts, qp);
	const uint16_t first_port = (uint16_t)qpair->udp_source_port;
	uint64_t first_key = ((uint64_t)size_index * counts->qp_count + qp) * counts->evs;
	struct paths_row row;

	OPERATION_COLUMNS(COPY_COLUMN)
	QP_NAME_COLUMNS(COPY_COLUMN)
	for (uint32_t ev = 0; counters && ev < counts->evs; ev++) {
		const struct path_counters *path = &counters[ev];
		uint16_t source_port = ev_entropy(first_port, ev).source_port;

		if (!path->frames_tx)
			continue;
		row.ev = ev;
		row.udp_source_port = source_port;
		row.frames_tx = (int64_t)path->frames_tx;
		row.share_pct = 100 * (double)path->frames_tx / (double)qpair->frames_tx;
		row.marks = path->marks;
		row.trims = path->trims;
		row.losses = path->losses;
		row.times_left = path->times_left;
		row.times_taken_back = path->times_taken_back;
		row.route = route_of(recorder, qp, source_port);
		results_replace(recorder->results, paths_table(), first_key + ev, &row);
	}
}

char *path_recorder_warning(const struct path_recorder *recorder)
{
	uint32_t counted = path_counts_capacity(recorder->qp_map);

	if (counted == recorder->qp_map->qp_count)
		return NULL;
	return g_strdup_printf("the paths table has room for %u entropy values, and so covers only "
	                       "the first %u of the %u QPs",
	                       MAX_COUNTED_EVS, counted, recorder->qp_map->qp_count);
}
