/* SPDX-License-Identifier: BSD-3-Clause */
#include "record/diagnosis/usage.h"

#include "record/qp_totals.h"

/* Paths differ in length, but a round trip that is this many times the shortest met a queue. */
#define LONGEST_EMPTY_PATH 4

/* QPs count trimmed frames but not their bytes. This is SAI's default. */
#define USUAL_TRIMMED_BYTES (128 + FCS_BYTES)

/* All zeros between subjects. */
struct port_use {
	bool listed;
	struct line_use lines[2]; /* outbound, then inbound */
	double ready;             /* the longest that one of its QPs was */
};

struct usage_meter {
	const struct qp_map *qp_map;
	const struct plan *plan;
	struct port_use *uses;
	GArray *used, *receivers; /* of ports */
	struct buckets flows_of_port;
};

/* The QP whose frames carry the flow's payload, or NO_INDEX if that is not rocemu's. */
static uint32_t data_source(const struct qp_map *qp_map, const struct plan_roce_flow *flow)
{
	uint32_t qp = qp_map_plan_qp(qp_map, flow->qp);

	return flow->verb == VERB_READ ? qp_map_peer(qp_map, qp) : qp;
}

static uint32_t port_of_flow(const void *context, uint32_t flow)
{
	const struct qp_map *qp_map = context;
	const struct plan *plan = qp_map->plan;

	if (flow < plan->raw_flow_count)
		return plan->raw_flows[flow].tx_port;

	const struct plan_roce_flow *roce = &plan->roce_flows[flow - plan->raw_flow_count];
	uint32_t source = data_source(qp_map, roce);

	return qp_map_port(qp_map, source != NO_INDEX ? source : qp_map_plan_qp(qp_map, roce->qp));
}

struct usage_meter *usage_meter_new(const struct qp_map *qp_map)
{
	const struct plan *plan = qp_map->plan;
	struct usage_meter *meter = g_new(struct usage_meter, 1);

	*meter = (struct usage_meter){
		qp_map,
		plan,
		g_new0(struct port_use, plan->port_count),
		g_array_new(false, false, sizeof(uint32_t)),
		g_array_new(false, false, sizeof(uint32_t)),
		buckets_fill(plan->port_count, plan_flow_count(plan), port_of_flow, qp_map)};
	return meter;
}

void usage_meter_free(struct usage_meter *meter)
{
	g_free(meter->uses);
	g_array_unref(meter->used);
	g_array_unref(meter->receivers);
	buckets_clear(&meter->flows_of_port);
	g_free(meter);
}

static void spread_add(struct spread *spread, double amount, uint32_t at)
{
	spread->sum += amount;
	if (amount > spread->most) {
		spread->most = amount;
		spread->at = at;
	}
}

static struct port_use *use_of(struct usage_meter *meter, uint32_t port)
{
	if (!meter->uses[port].listed)
		g_array_append_val(meter->used, port);
	meter->uses[port].listed = true;
	return &meter->uses[port];
}

/* `needed` is the share of the data frames that was no repetition. Returns their payload. */
static double add_to_line(struct usage_meter *meter, uint32_t qp, bool inbound, uint64_t frames,
                          uint64_t bytes, double needed, uint64_t replies)
{
	const struct plan_nic *nic = &meter->plan->nics[qp_map_nic(meter->qp_map, qp)];
	const struct nic_port_settings *port = &meter->plan->ports[nic->port].settings;
	struct overhead overhead = nic_overhead(&nic->settings);
	struct line_use *line = &use_of(meter, nic->port)->lines[inbound];
	double data = line_time(port->line_rate_bps, frames, bytes);
	double payload = (double)bytes - (double)frames * (overhead.data + FCS_BYTES);

	line->first += needed * data + line_time(port->line_rate_bps, replies,
	                                         replies * (overhead.ack + FCS_BYTES));
	line->repeated += (1 - needed) * data;
	line->payload += needed * payload / overhead_payload_share(&overhead, nic->ib_mtu) * 8 *
	                 PS_PER_S / port->line_rate_bps;
	return needed * payload;
}

static uint64_t answers_sent(const struct qp_destination_counters *received)
{
	return received->ack_tx + received->nack_tx + received->sack_tx;
}

static uint64_t answers_received(const struct qp_source_counters *sent)
{
	return sent->ack_rx + sent->nack_rx + sent->sack_rx;
}

static uint64_t frames_missing(const struct qp_source_counters *sent,
                               const struct qp_destination_counters *received)
{
	uint64_t answers = answers_sent(received);

	return sent->frames_tx - MIN(received->frames_rx, sent->frames_tx) + answers -
	       MIN(answers_received(sent), answers);
}

/* Frames that were lost on the way were repeated too, but took none of the receiver's line. Trimmed
 * ones took a little. */
static void add_receiver(struct usage_meter *meter, uint32_t qp,
                         const struct qp_source_counters *sent,
                         const struct qp_destination_counters *received, struct usage *usage)
{
	double needed = (double)(sent->frames_tx - sent->frames_retx) / (double)received->frames_rx;
	uint32_t port = qp_map_port(meter->qp_map, qp);

	if (received->frames_rx)
		add_to_line(meter, qp, true, received->frames_rx, received->bytes_rx,
		            MIN(needed, 1), 0);
	add_to_line(meter, qp, false, 0, 0, 1, answers_sent(received) + received->cnp_tx);
	use_of(meter, port)->lines[1].repeated +=
		line_time(meter->plan->ports[port].settings.line_rate_bps, received->trimmed_rx,
	                  received->trimmed_rx * USUAL_TRIMMED_BYTES);
	spread_add(&usage->out_of_order, (double)received->reordered_rx, qp);
	usage->frames_missing += frames_missing(sent, received);
}

/* A flow that keeps to its own rate limit loses no time by it. */
static double active_time(const struct qp_source_counters *sent)
{
	time_ps time = 0;

	for (enum qp_activity activity = QP_READY; activity < QP_ACTIVITIES; activity++)
		time += activity != QP_RATE_LIMITED || sent->nack_rnr_rx ? sent->spent[activity]
		                                                         : 0;
	return (double)time;
}

static double throttled_time(const struct qp_source_counters *sent)
{
	return (double)(sent->spent[QP_PACED] + sent->spent[QP_AWAITS_WINDOW]);
}

static void add_waits(struct usage_meter *meter, uint32_t qp, const struct qp_source_counters *sent,
                      struct usage *usage)
{
	uint32_t port = qp_map_port(meter->qp_map, qp);
	struct port_use *use = use_of(meter, port);
	const time_ps *spent = sent->spent;
	double throttled = throttled_time(sent);
	double round_trips = MIN(
		(double)spent[QP_AWAITS_ACK],
		(double)sent->ack_waits *
			(double)(usage->least_rtt ? time_min(sent->rtt.min,
	                                                     LONGEST_EMPTY_PATH * usage->least_rtt)
	                                          : sent->rtt.min));
	double queued = (double)spent[QP_AWAITS_ACK] - round_trips;
	double resending =
		qp_line_times(sent, meter->plan->ports[port].settings.line_rate_bps).resending;

	use->ready = MAX(use->ready, (double)spent[QP_READY]);
	spread_add(&usage->active, active_time(sent), qp);
	spread_add(&usage->paused, (double)spent[QP_PAUSED], port);
	spread_add(&usage->throttled, throttled, qp);
	spread_add(&usage->round_trips, round_trips, qp);
	spread_add(&usage->queued, queued, qp);
	spread_add(&usage->held, (double)spent[QP_PAUSED] + throttled + queued, qp);
	spread_add(&usage->not_ready, sent->nack_rnr_rx ? (double)spent[QP_RATE_LIMITED] : 0, qp);
	spread_add(&usage->timeouts, (double)spent[QP_AWAITS_TIMEOUT], qp);
	spread_add(&usage->recovering, (double)spent[QP_AWAITS_TIMEOUT] + resending, qp);
}

/* The direction of a connection in which `qp` sends the data. */
static void add_sender(struct usage_meter *meter, const struct snapshot *snapshot, uint32_t qp,
                       struct usage *usage)
{
	struct qp_counters both = {.source = snapshot_qp_counters(snapshot, qp).source};
	const struct qp_source_counters *sent = &both.source;
	uint32_t peer = qp_map_peer(meter->qp_map, qp);

	if (!sent->frames_tx && !sent->spent[QP_PAUSED])
		return;
	usage->payload_bytes += add_to_line(meter, qp, false, sent->frames_tx, sent->bytes_tx,
	                                    1 - repeated_share(sent), 0);
	add_to_line(meter, qp, true, 0, 0, 1, answers_received(sent) + sent->cnp_rx);
	spread_add(&usage->frames, (double)sent->frames_tx, qp);
	add_waits(meter, qp, sent, usage);
	if (peer != NO_INDEX) {
		both.destination = snapshot_qp_counters(snapshot, peer).destination;
		add_receiver(meter, peer, sent, &both.destination, usage);
	}
	qp_counters_add(&usage->totals, &both);
}

static double whole_time(const struct line_use *line)
{
	return line->first + line->repeated;
}

static void add_draining(const struct plan *plan, uint32_t port, double on_the_line,
                         struct usage *usage)
{
	const struct nic_port_settings *settings = &plan->ports[port].settings;

	if (settings->slow_receiver.drain_bps > 0)
		spread_add(&usage->draining,
		           on_the_line * settings->line_rate_bps /
		                   settings->slow_receiver.drain_bps,
		           port);
}

/* What may have stopped the port's senders. */
static void add_stops(const struct snapshot *snapshot, uint32_t port, struct usage *usage)
{
	spread_add(&usage->link_lost, (double)snapshot->link_lost[port], port);
	usage->pause_frames += snapshot->ports[port].pause_frames_rx;
}

static void close_ports(struct usage_meter *meter, const struct snapshot *snapshot,
                        struct usage *usage)
{
	for (guint i = 0; i < meter->used->len; i++) {
		uint32_t port = g_array_index(meter->used, uint32_t, i);
		struct port_use *use = &meter->uses[port];

		for (unsigned inbound = 0; inbound < 2; inbound++) {
			struct line_use *line = &use->lines[inbound];

			line->port = port;
			line->inbound = inbound;
			if (whole_time(line) > whole_time(&usage->line))
				usage->line = *line;
		}
		spread_add(&usage->crowded_out, MAX(use->ready - whole_time(&use->lines[0]), 0),
		           port);
		add_draining(meter->plan, port, use->lines[1].first, usage);
		spread_add(&usage->receiving, use->lines[1].first, port);
		usage->fastest_port_bps = fmax(usage->fastest_port_bps,
		                               meter->plan->ports[port].settings.line_rate_bps);
		for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
			usage->drops[drop_side_of(reason)] += snapshot->ports[port].drops[reason];
		add_stops(snapshot, port, usage);
		*use = (struct port_use){0};
	}
	g_array_set_size(meter->used, 0);
}

void usage_of_operation(struct usage_meter *meter, const struct snapshot *snapshot,
                        struct usage *usage)
{
	struct qp_range qps = operation_qps(&meter->qp_map->channel_map, usage->operation);

	for (uint32_t qp = qps.first; qp < qps.end; qp++) {
		struct delay_stats rtt = snapshot_qp_counters(snapshot, qp).source.rtt;

		if (rtt.count)
			usage->least_rtt = time_min(usage->least_rtt ?: TIME_NEVER, rtt.min);
	}
	for (uint32_t qp = qps.first; qp < qps.end; qp++)
		add_sender(meter, snapshot, qp, usage);
	close_ports(meter, snapshot, usage);
}

double usage_extra_copies(const struct usage *usage, const struct plan *plan)
{
	double rate = plan->ports[usage->line.port].settings.line_rate_bps;

	return fmax(usage->line.payload * rate / fmax(usage->fastest_port_bps, rate) - usage->ideal,
	            0);
}

void usage_keep_finished(struct usage *usage, uint64_t finished_bytes)
{
	double finished = fmin((double)finished_bytes / usage->payload_bytes, 1);

	usage->line.first *= finished;
	usage->line.repeated *= finished;
	usage->line.payload *= finished;
	usage->receiving.most *= finished;
	usage->draining.most *= finished;
}

static void add_receiving_port(struct usage_meter *meter, const struct snapshot *snapshot,
                               uint32_t port, struct usage *usage)
{
	const struct port_counters *counters = &snapshot->ports[port];
	double taken = line_time(meter->plan->ports[port].settings.line_rate_bps,
	                         counters->frames_rx, counters->bytes_rx);

	use_of(meter, port);
	g_array_append_val(meter->receivers, port);
	spread_add(&usage->receiving, taken, port);
	add_draining(meter->plan, port, taken, usage);
}

/* The end that asks for a READ is the one that times out, and may be the one that is throttled. */
static void add_reader(const struct snapshot *snapshot, uint32_t qp, struct usage *usage)
{
	struct qp_counters counters = snapshot_qp_counters(snapshot, qp);
	const struct qp_source_counters *asked = &counters.source;

	spread_add(&usage->throttled, throttled_time(asked), qp);
	spread_add(&usage->held, throttled_time(asked), qp);
	spread_add(&usage->timeouts, (double)asked->spent[QP_AWAITS_TIMEOUT], qp);
	usage->totals.source.timeouts += asked->timeouts;
	usage->elapsed = MAX(usage->elapsed, active_time(asked));
}

static void add_roce_flow(struct usage_meter *meter, const struct snapshot *snapshot,
                          const struct plan_roce_flow *flow, struct usage *usage)
{
	uint32_t qp = data_source(meter->qp_map, flow);

	if (qp == NO_INDEX)
		return;

	struct qp_source_counters sent = snapshot_qp_counters(snapshot, qp).source;
	uint32_t peer = qp_map_peer(meter->qp_map, qp);

	add_sender(meter, snapshot, qp, usage);
	usage->elapsed = MAX(usage->elapsed, active_time(&sent));
	if (peer == NO_INDEX)
		return;
	add_receiving_port(meter, snapshot, qp_map_port(meter->qp_map, peer), usage);
	if (flow->verb == VERB_READ)
		add_reader(snapshot, peer, usage);
}

static void add_raw_flow(struct usage_meter *meter, const struct snapshot *snapshot, uint32_t index,
                         struct usage *usage)
{
	const struct raw_flow_settings *flow = &meter->plan->raw_flows[index];
	const struct raw_flow_counters *counters = &snapshot->raw_flows[index];
	double sent = line_time(meter->plan->ports[flow->tx_port].settings.line_rate_bps,
	                        counters->frames_tx, counters->bytes_tx);
	/* Those of a running flow may still be on their way. */
	uint64_t missing = counters->running ? 0
	                                     : counters->frames_tx - MIN(counters->frames_rx,
	                                                                 counters->frames_tx);
	double lost = missing ? sent * (double)missing / (double)counters->frames_tx : 0;

	if (raw_flow_sends_pauses(flow))
		return;
	use_of(meter, flow->tx_port)->lines[0].first += sent - lost;
	usage->lost_frames += lost;
	usage->reaches_any_port |= !flow->rx_port_count;
	usage->frames_missing += missing;
	for (uint32_t i = 0; i < flow->rx_port_count; i++)
		add_receiving_port(meter, snapshot, flow->rx_ports[i], usage);
}

/* Raw flows keep no account, so their port's pauses stand for theirs. */
static double longest_pause(const struct port_counters *port)
{
	time_ps longest = 0;

	for (unsigned priority = 0; priority < PRIORITIES; priority++)
		if (port->priority[priority].frames_tx)
			longest = time_max(longest, port->priority[priority].paused);
	return (double)longest;
}

struct usage usage_of_flows(struct usage_meter *meter, const struct snapshot *snapshot,
                            uint32_t port)
{
	const struct plan *plan = meter->plan;
	const uint32_t *flows = bucket_items(&meter->flows_of_port, port);
	struct usage usage = {.ports = g_array_set_size(meter->receivers, 0)};

	for (uint32_t i = 0; i < bucket_size(&meter->flows_of_port, port); i++) {
		if (flows[i] < plan->raw_flow_count)
			add_raw_flow(meter, snapshot, flows[i], &usage);
		else
			add_roce_flow(meter, snapshot,
			              &plan->roce_flows[flows[i] - plan->raw_flow_count], &usage);
	}

	struct line_use own = meter->uses[port].lines[0];

	if (!usage.elapsed && meter->uses[port].listed) {
		spread_add(&usage.paused, longest_pause(&snapshot->ports[port]), port);
		usage.held = (struct spread){usage.paused.most, usage.paused.sum, NO_INDEX};
	}
	usage.elapsed =
		MAX(usage.elapsed, whole_time(&own) + usage.paused.most) + usage.lost_frames;
	close_ports(meter, snapshot, &usage);
	usage.line = own;
	usage.line.port = port;
	usage.ideal = usage.line.payload = own.first;
	return usage;
}

void usage_of_flow_list(const struct usage_meter *meter, const struct snapshot *snapshot,
                        struct usage *usage)
{
	const struct plan *plan = meter->plan;

	for (uint32_t nic = 0; nic < plan->nic_count; nic++) {
		const struct qp_source_counters *sent = &snapshot->flow_qps[nic].counters.source;
		uint32_t port = plan->nics[nic].port;
		struct qp_line_times line =
			qp_line_times(sent, plan->ports[port].settings.line_rate_bps);

		spread_add(&usage->active, active_time(sent), port);
		spread_add(&usage->throttled, throttled_time(sent), port);
		spread_add(&usage->paused, (double)sent->spent[QP_PAUSED], port);
		spread_add(&usage->crowded_out, line.port_wait, port);
		usage->line.repeated += line.resending;
		qp_counters_add(&usage->totals, &snapshot->flow_qps[nic].counters);
	}
	for (uint32_t i = 0; i < meter->qp_map->flow_pair_count; i++) {
		uint32_t qp = qp_map_peer(meter->qp_map, meter->qp_map->flow_pairs[i]);
		uint32_t nic = qp_map_nic(meter->qp_map, qp);

		spread_add(&usage->out_of_order,
		           (double)snapshot->flow_qps[nic].counters.destination.reordered_rx, qp);
	}
	for (uint32_t port = 0; port < plan->port_count; port++)
		add_stops(snapshot, port, usage);
	usage->line.port = usage->active.at;
	usage->frames_missing = frames_missing(&usage->totals.source, &usage->totals.destination);
	usage->reaches_any_port = true;
}
