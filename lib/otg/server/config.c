/* SPDX-License-Identifier: BSD-3-Clause */
/* The calls that set, read or edit the whole config. */

#include "otg/codec/codec.h"
#include "otg/codec/message.h"
#include "otg/proto/control.pb-c.h"
#include "otg/server/generate.h"
#include "otg/server/handlers.h"
#include "otg/server/request.h"

void *answer_set_config(struct appliance *appliance, void *request, GError **error)
{
	if (!appliance_load(appliance, request, error))
		return NULL;

	const struct loaded *loaded = appliance_loaded(appliance);
	Otg__Warning *reply = OTG_NEW(warning);

	reply_add_texts(
		&reply->warnings, &reply->n_warnings,
		loaded->session ? session_warnings(loaded->session) : loaded->plan->warnings, 0);
	return reply;
}

void *answer_get_config(struct appliance *appliance, void *request G_GNUC_UNUSED,
                        GError **error G_GNUC_UNUSED)
{
	return otg_unpack_own(&otg__config__descriptor, appliance_loaded(appliance)->config);
}

void *answer_generate_config(struct appliance *appliance, void *request, GError **error)
{
	Otg__Config *config = answer_get_config(appliance, NULL, error);
	void *reply = generate_config(config, request, error)
	                      ? answer_set_config(appliance, config, error)
	                      : NULL;

	otg_free(config);
	return reply;
}

static bool has_sent_frames(const struct loaded *loaded)
{
	const struct snapshot *now = loaded->session ? session_snapshot(loaded->session) : NULL;

	for (uint32_t port = 0; now && port < loaded->plan->port_count; port++)
		if (now->ports[port].frames_tx > now->ports[port].neighbour_frames_tx)
			return true;
	return false;
}

/* A session's flows are fixed, so a config with other flows is loaded as a new one. */
static void *reload(struct appliance *appliance, Otg__Config *config, GError **error)
{
	bool loses_traffic = has_sent_frames(appliance_loaded(appliance));
	Otg__Warning *reply = answer_set_config(appliance, config, error);

	if (reply && loses_traffic)
		OTG_APPEND(reply, warnings,
		           g_strdup("flows: the config was loaded again, so all traffic and "
		                    "captures have stopped and all counters are cleared"));
	return reply;
}

void *answer_append_config(struct appliance *appliance, void *request, GError **error)
{
	const Otg__ConfigAppend *append = request;
	Otg__Config *config = answer_get_config(appliance, NULL, error);

	for (size_t i = 0; i < append->n_config_append_list; i++) {
		Otg__ConfigAppendResources *item = append->config_append_list[i];

		for (size_t f = 0; f < item->n_flows; f++)
			OTG_APPEND(config, flows, g_steal_pointer(&item->flows[f]));
	}

	void *reply = reload(appliance, config, error);

	otg_free(config);
	return reply;
}

/* The names to delete, or NULL if one is not a raw flow's of `config`. */
static GHashTable *names_to_delete(const Otg__ConfigDelete *request, const Otg__Config *config,
                                   GError **error)
{
	g_autoptr(GHashTable) known = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < config->n_flows; i++)
		g_hash_table_add(known, config->flows[i]->name);
	for (size_t i = 0; i < request->n_config_delete_list; i++) {
		const Otg__ConfigDeleteResources *item = request->config_delete_list[i];

		for (size_t f = 0; f < item->n_flows; f++) {
			if (!g_hash_table_contains(known, item->flows[f])) {
				input_error(error,
				            "config_delete_list[%zu].flows[%zu]: the config has no "
				            "raw flow \"%s\"",
				            i, f, item->flows[f]);
				return NULL;
			}
			g_hash_table_add(names, item->flows[f]);
		}
	}
	return g_steal_pointer(&names);
}

static void remove_flows(Otg__Config *config, GHashTable *names)
{
	size_t kept = 0;

	for (size_t i = 0; i < config->n_flows; i++)
		if (g_hash_table_contains(names, config->flows[i]->name))
			otg_free(config->flows[i]);
		else
			config->flows[kept++] = config->flows[i];
	config->n_flows = kept;
}

void *answer_delete_config(struct appliance *appliance, void *request, GError **error)
{
	Otg__Config *config = answer_get_config(appliance, NULL, error);
	g_autoptr(GHashTable) names = names_to_delete(request, config, error);
	void *reply = NULL;

	if (names) {
		remove_flows(config, names);
		reply = reload(appliance, config, error);
	}
	otg_free(config);
	return reply;
}
