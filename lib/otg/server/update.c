/* SPDX-License-Identifier: BSD-3-Clause */
/* The stored config is changed and planned again, so an update is checked just as a config is. */

#include "otg/server/update.h"

#include "otg/codec/codec.h"
#include "otg/proto/control.pb-c.h"
#include "otg/server/handlers.h"
#include "otg/server/request.h"

#define SWAP(a, b)                       \
	do {                             \
		__auto_type first = (a); \
		(a) = (b);               \
		(b) = first;             \
	} while (0)

/* Move the properties into `config`, and note the flows' names in `updated`. */
static bool apply(Otg__FlowsUpdate *update, Otg__Config *config, GHashTable *updated,
                  GError **error)
{
	g_autoptr(GHashTable) flows = g_hash_table_new(g_str_hash, g_str_equal);

	if (!update->n_property_names || !update->n_flows)
		return input_error(error, "flows: property_names and flows must not be empty");
	for (size_t i = 0; i < config->n_flows; i++)
		g_hash_table_insert(flows, config->flows[i]->name, config->flows[i]);
	for (size_t i = 0; i < update->n_flows; i++) {
		Otg__Flow *given = update->flows[i];
		Otg__Flow *flow = g_hash_table_lookup(flows, given->name ?: "");

		if (!flow)
			return input_error(
				error, "flows.flows[%zu].name: the config has no raw flow \"%s\"",
				i, given->name ?: "");
		if (request_lists(update, "property_names", "rate"))
			SWAP(flow->rate, given->rate);
		if (request_lists(update, "property_names", "size"))
			SWAP(flow->size, given->size);
		g_hash_table_add(updated, flow->name);
	}
	return true;
}

static void send_load(const struct loaded *loaded, uint32_t flow)
{
	struct raw_turn turn = loaded->plan->raw_flows[flow].on_port;

	if (!turn.place)
		session_set_load(loaded->session, flow, turn.others + 1);
}

void update_send_again(const struct loaded *loaded)
{
	for (uint32_t flow = 0; loaded->was_updated && flow < loaded->plan->raw_flow_count; flow++)
		send_load(loaded, flow);
}

static uint32_t longest_frame(const struct qp_map *qp_map)
{
	uint32_t longest = 0;

	for (uint32_t port = 0; port < qp_map->plan->port_count; port++)
		longest = MAX(longest, qp_map_max_frame(qp_map, port) + FCS_BYTES);
	return longest;
}

static void take_loads(struct loaded *loaded, const struct plan *next, GHashTable *updated,
                       bool is_built_in, Otg__Warning *reply)
{
	struct plan *plan = loaded->plan;
	uint32_t planned = longest_frame(session_qp_map(loaded->session)), longest = 0;

	for (uint32_t i = 0; i < plan->raw_flow_count; i++) {
		struct raw_flow_settings *flow = &plan->raw_flows[i];

		if (!g_hash_table_contains(updated, flow->name))
			continue;
		flow->load = next->raw_flows[i].load;
		send_load(loaded, i);
		if (plan->ports[flow->tx_port].settings.flow_control == FLOW_CONTROL_PFC)
			longest = MAX(longest, flow->load.frame_bytes);
	}
	loaded->was_updated = true;
	if (is_built_in && longest > planned)
		OTG_APPEND(
			reply, warnings,
			g_strdup_printf(
				"flows: the built-in switch keeps the PFC headroom that it chose "
				"for frames of %u bytes; call set_config to size it for %u",
				planned, longest));
}

static void add_new_warnings(const struct plan *old, const struct plan *next, Otg__Warning *reply)
{
	for (guint i = 0; i < next->warnings->len; i++)
		if (!g_ptr_array_find_with_equal_func(old->warnings, next->warnings->pdata[i],
		                                      g_str_equal, NULL))
			OTG_APPEND(reply, warnings, g_strdup(next->warnings->pdata[i]));
}

static Otg__Warning *update_flows(struct appliance *appliance, Otg__FlowsUpdate *update,
                                  Otg__Config *config, GError **error)
{
	struct loaded *loaded = appliance_loaded(appliance);
	g_autoptr(GHashTable) updated = g_hash_table_new(g_str_hash, g_str_equal);

	if (!apply(update, config, updated, error))
		return NULL;

	g_autoptr(GBytes) given = otg_pack(config);
	struct plan *next = appliance_plan(appliance, config, error);

	if (!next)
		return NULL;

	Otg__Warning *reply = OTG_NEW(warning);

	add_new_warnings(loaded->plan, next, reply);
	take_loads(loaded, next, updated, appliance_is_virtual(appliance), reply);
	SWAP(loaded->config, given);
	plan_free(next);
	return reply;
}

void *answer_update_config(struct appliance *appliance, void *request, GError **error)
{
	void *update;
	const char *choice = request_choice(request, "flows", &update);

	if (!g_str_equal(choice, "flows"))
		return request_refuse_choice("choice", choice, error);

	Otg__Config *config = answer_get_config(appliance, NULL, error);
	Otg__Warning *reply = update_flows(appliance, update, config, error);

	otg_free(config);
	return reply;
}
