/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/qp_ends.h"

#include "base/number_table.h"
#include "base/text.h"

#define FIRST_FREE_QP_NUMBER 2 /* 0 and 1 are for management */

static const Otg__Rocev2QpParameters default_parameters = OTG__ROCEV2_QP_PARAMETERS__INIT;

bool read_hex(struct planner *planner, char *const *text, size_t digits, uint64_t *value)
{
	const char *start = without_0x(*text);

	return (strlen(start) <= digits &&
	        g_ascii_string_to_unsigned(start, 16, 0, UINT64_MAX, value, NULL)) ||
	       REFUSE(planner, text, "must be 1 to %zu hexadecimal digits, not \"%s\"", digits,
	              *text);
}

static bool gather_peer(struct qp_ends *ends, uint32_t nic, const Otg__Rocev2Peer *peer)
{
	struct planner *planner = ends->planner;
	struct qp_end end = {.peer = peer, .nic = nic, .partner = NO_INDEX, .planned = NO_INDEX};

	if (!read_ip(planner, &peer->destination_ip_address,
	             ip_is_v4(&planner->plan->nics[nic].settings.ip), &end.remote_ip))
		return false;
	end.receives_only = ip_is_zero(&end.remote_ip);
	end.remote_nic = end.receives_only ? NO_INDEX : nic_with_ip(planner, &end.remote_ip);
	if (end.remote_nic == nic)
		return REFUSE(planner, &peer->destination_ip_address,
		              "is the interface's own address");
	for (size_t q = 0; q < peer->n_qps; q++) {
		end.qp = peer->qps[q];
		if (!names_add(ends->names, &end.qp->qp_name, ends->list->len))
			return false;
		g_array_append_val(ends->list, end);
	}
	return true;
}

bool qp_ends_gather(struct qp_ends *ends)
{
	for (uint32_t nic = 0; nic < ends->planner->plan->nic_count; nic++) {
		const struct nic_source *source = &ends->planner->nic_sources[nic];

		for (size_t p = 0; p < source->peer_count; p++) {
			if (!gather_peer(ends, nic, source->peers[p]))
				return false;
		}
	}
	return true;
}

static void pair(struct qp_ends *ends, uint32_t a, uint32_t b)
{
	qp_end_at(ends, a)->partner = b;
	qp_end_at(ends, b)->partner = a;
}

bool qp_ends_join(struct qp_ends *ends, uint32_t index, char *const *name)
{
	uint32_t found;

	if (!names_find(ends->names, name, &found))
		return false;

	struct qp_end *own = qp_end_at(ends, index), *other = qp_end_at(ends, found);

	if (own->partner == found)
		return true;
	if (own->remote_nic != other->nic ||
	    (other->remote_nic != own->nic && !other->receives_only))
		return REFUSE(ends->planner, name,
		              "QPs \"%s\" and \"%s\" cannot be joined: the destination_ip_address "
		              "of each must be the other's address",
		              own->qp->qp_name, *name);
	if (own->partner != NO_INDEX || other->partner != NO_INDEX)
		return REFUSE(ends->planner, name, "QP \"%s\" is already joined to another",
		              own->partner != NO_INDEX ? own->qp->qp_name : *name);
	other->remote_nic = own->nic;
	other->remote_ip = ends->planner->plan->nics[own->nic].settings.ip;
	pair(ends, index, found);
	return true;
}

static void *pair_key(uint32_t high, uint32_t low)
{
	return GSIZE_TO_POINTER((size_t)high << 32 | low);
}

/* The k-th QP from A to B meets the k-th from B to A. */
static void pair_in_order(struct qp_ends *ends)
{
	g_autoptr(GHashTable) waiting =
		g_hash_table_new_full(hash_number, NULL, NULL, (GDestroyNotify)g_queue_free);

	for (uint32_t i = 0; i < ends->list->len; i++) {
		const struct qp_end *end = qp_end_at(ends, i);

		if (end->partner != NO_INDEX || end->remote_nic == NO_INDEX)
			continue;

		GQueue *opposite =
			g_hash_table_lookup(waiting, pair_key(end->remote_nic, end->nic));
		void *key = pair_key(end->nic, end->remote_nic);

		if (opposite && opposite->length) {
			pair(ends, i, GPOINTER_TO_UINT(g_queue_pop_head(opposite)));
			continue;
		}
		if (!g_hash_table_contains(waiting, key))
			g_hash_table_insert(waiting, key, g_queue_new());
		g_queue_push_tail(g_hash_table_lookup(waiting, key), GUINT_TO_POINTER(i));
	}
}

/* Beside a collective, a QP that carries no flow only says how to mark the collective's QPs. */
static bool is_wanted(const struct qp_ends *ends, const struct qp_end *end)
{
	if (end->partner == NO_INDEX && end->receives_only)
		return false;
	return !ends->planner->plan->workload.operation_count || end->flow ||
	       (end->partner != NO_INDEX && qp_end_at(ends, end->partner)->flow);
}

static void add_responders(struct qp_ends *ends)
{
	for (uint32_t i = 0, listed = ends->list->len; i < listed; i++) {
		const struct qp_end *end = qp_end_at(ends, i);

		if (end->partner != NO_INDEX || end->remote_nic == NO_INDEX ||
		    !is_wanted(ends, end))
			continue;

		const struct nic_source *source = &ends->planner->nic_sources[end->remote_nic];
		struct qp_end responder = {
			.peer = source->peer_count ? source->peers[0] : NULL,
			.nic = end->remote_nic,
			.remote_nic = end->nic,
			.remote_ip = ends->planner->plan->nics[end->nic].settings.ip,
		};

		g_array_append_val(ends->list, responder);
		pair(ends, i, ends->list->len - 1);
	}
}

static void choose_ends(struct qp_ends *ends)
{
	struct planner *planner = ends->planner;

	for (uint32_t i = 0; i < ends->list->len; i++) {
		struct qp_end *end = qp_end_at(ends, i);

		end->planned = is_wanted(ends, end) ? planner->plan->qp_count++ : NO_INDEX;
		if (end->planned == NO_INDEX && !end->receives_only &&
		    end->qp != planner->nic_sources[end->nic].first_qp)
			warn(planner, end->qp,
			     "no effect: this QP carries no flow, and collectives take their "
			     "settings from an interface's first QP");
	}
}

static const Otg__Rocev2QpParameters *parameters_of(const struct qp_end *end)
{
	return end->qp && end->qp->connection_type ? end->qp->connection_type->reliable_connection
	                                           : &default_parameters;
}

/* All but what depends on the other end. The model's address and key are of the peer's memory. */
static bool plan_end(struct qp_ends *ends, const struct qp_end *end, struct plan_qp *out)
{
	struct planner *planner = ends->planner;
	const struct qp_end *listed = end->qp ? end : qp_end_at(ends, end->partner);
	const Otg__Rocev2QpParameters *own = parameters_of(end), *marks = parameters_of(listed);
	const struct plan_nic *nic = &planner->plan->nics[end->nic];
	g_autofree char *name = g_strconcat(listed->qp->qp_name, end->qp ? "" : " responder", NULL);
	uint64_t address = 0, key = 0;

	if (!read_hex(planner, &own->virtual_address, 16, &address) ||
	    !read_hex(planner, &own->remote_key, 8, &key))
		return false;
	*out = (struct plan_qp){
		.name = plan_text(planner->plan, name),
		.peer_name = end->peer ? plan_text(planner->plan, end->peer->name) : nic->name,
		.nic = end->nic,
		.remote = end->partner == NO_INDEX ? NO_INDEX
	                                           : qp_end_at(ends, end->partner)->planned,
		.settings = {.local.first_psn = (uint32_t)own->initial_psn,
	                     .remote = {.address = address, .key = (uint32_t)key},
	                     .remote_ip = end->remote_ip,
	                     .mtu = nic->ib_mtu,
	                     .udp_source_port = (uint16_t)own->udp_source_port,
	                     .data_class = traffic_class(marks->dscp, marks->ecn)},
		.draws_udp_port = !own->has_udp_source_port,
	};
	return true;
}

/* Clients fill in one default number for all QPs, so a clash is mended where both ends are ours. */
static bool claim_numbers(struct qp_ends *ends, GHashTable *taken)
{
	struct planner *planner = ends->planner;

	for (uint32_t i = 0; i < ends->list->len; i++) {
		const struct qp_end *end = qp_end_at(ends, i);
		const Otg__Rocev2QpParameters *own = parameters_of(end);
		bool foreign = end->partner == NO_INDEX && !planner->testbed->cm_port;

		if (end->planned == NO_INDEX || !(own->has_source_qp_number || foreign))
			continue;
		if (g_hash_table_add(taken, pair_key(end->nic, own->source_qp_number)))
			planner->plan->qps[end->planned].settings.local.number =
				own->source_qp_number;
		else if (foreign)
			return REFUSE(planner, end->qp, "QP number %u is already in use on \"%s\"",
			              own->source_qp_number, planner->plan->nics[end->nic].name);
		else
			warn(planner, &own->source_qp_number,
			     "%u is already in use on \"%s\", so this QP takes a free number",
			     own->source_qp_number, planner->plan->nics[end->nic].name);
	}
	return true;
}

static bool number_qps(struct qp_ends *ends)
{
	const struct plan *plan = ends->planner->plan;
	g_autoptr(GHashTable) taken = g_hash_table_new(hash_number, NULL);
	g_autofree uint32_t *tried = g_new0(uint32_t, plan->nic_count);

	if (!claim_numbers(ends, taken))
		return false;
	for (uint32_t i = 0; i < plan->qp_count; i++) {
		struct plan_qp *qp = &plan->qps[i];

		while (!qp->settings.local.number) {
			uint32_t number = FIRST_FREE_QP_NUMBER + tried[qp->nic]++;

			if (g_hash_table_add(taken, pair_key(qp->nic, number)))
				qp->settings.local.number = number;
		}
	}
	return true;
}

static void set_remote_end(struct planner *planner, struct plan_qp *qp, const struct plan_qp *other)
{
	uint32_t mtu = planner->plan->nics[other->nic].ib_mtu;

	qp->settings.remote.number = other->settings.local.number;
	qp->settings.remote.first_psn = other->settings.local.first_psn;
	qp->settings.local.address = other->settings.remote.address;
	qp->settings.local.key = other->settings.remote.key;
	if (mtu >= qp->settings.mtu)
		return;
	qp->settings.mtu = mtu;
	if (planner->nic_sources[qp->nic].ib_mtu)
		warn(planner, planner->nic_sources[qp->nic].ib_mtu,
		     "QP \"%s\" uses %u, which is the IB MTU of its other end", qp->name, mtu);
}

/* The model cannot describe a foreign end: it is learnt by RDMA CM, or taken to mirror ours. */
static void set_foreign_peer(struct planner *planner, const struct qp_end *end, struct plan_qp *qp)
{
	const struct testbed *testbed = planner->testbed;
	struct plan_port *port = &planner->plan->ports[planner->plan->nics[qp->nic].port];

	set_remote_end(planner, qp, qp);
	qp->use_cm = testbed->cm_port;
	qp->cm_port = testbed->cm_port;
	qp->cm_listens = qp->use_cm && !end->flow;
	if (testbed->icrc_check == ICRC_CHECK_DEFAULT)
		port->settings.roce.full_icrc_check = true;
	if (!testbed->devices)
		warn(planner, &end->peer->destination_ip_address,
		     "no device has the address %s, so nothing on the built-in fabric will answer",
		     end->peer->destination_ip_address);
}

bool qp_ends_plan(struct qp_ends *ends)
{
	struct planner *planner = ends->planner;
	struct plan *plan = planner->plan;

	pair_in_order(ends);
	add_responders(ends);
	choose_ends(ends);
	plan->qps = PLAN_NEW(planner, struct plan_qp, plan->qp_count);
	for (uint32_t i = 0; i < ends->list->len; i++) {
		const struct qp_end *end = qp_end_at(ends, i);

		if (end->planned != NO_INDEX && !plan_end(ends, end, &plan->qps[end->planned]))
			return false;
	}
	if (!number_qps(ends))
		return false;
	for (uint32_t i = 0; i < ends->list->len; i++) {
		const struct qp_end *end = qp_end_at(ends, i);

		if (end->planned == NO_INDEX)
			continue;

		struct plan_qp *qp = &plan->qps[end->planned];

		if (qp->remote == NO_INDEX)
			set_foreign_peer(planner, end, qp);
		else
			set_remote_end(planner, qp, &plan->qps[qp->remote]);
	}
	return true;
}
