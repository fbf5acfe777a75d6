/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/request.h"

#include "otg/server/flows.h"

const char *request_choice(json_t *object, const char *fallback, json_t **arm)
{
	const char *choice = json_string_value(json_object_get(object, "choice"));
	const char *key;
	json_t *member;

	json_object_foreach (object, key, member)
		if (!choice && json_is_object(member) && strcmp(key, "pagination") != 0)
			choice = key;
	if (!choice)
		choice = fallback;
	*arm = json_object_get(object, choice);
	return choice;
}

json_t *request_refuse_choice(const char *path, const char *choice, GError **error)
{
	if (*choice)
		api_error(error, API_UNIMPLEMENTED, "%s: \"%s\" is not supported", path, choice);
	else
		input_error(error, "%s: is required", path);
	return NULL;
}

bool request_lists(json_t *names, const char *name)
{
	for (size_t i = 0; i < json_array_size(names); i++)
		if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
			return true;
	return !json_array_size(names);
}

static const char *port_name(const struct plan *plan, uint32_t port)
{
	return plan->ports[port].name;
}

static GArray *find_names(const struct plan *plan, uint32_t count,
                          const char *(*name_of)(const struct plan *, uint32_t), json_t *names,
                          const char *path, GError **error)
{
	g_autoptr(GArray) found = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < json_array_size(names); i++)
		g_hash_table_add(wanted, (char *)json_string_value(json_array_get(names, i)));
	for (uint32_t i = 0; i < count; i++)
		if (g_hash_table_contains(wanted, name_of(plan, i)) || !json_array_size(names))
			g_array_append_val(found, i);
	/* Only now, as both directions of a flow have its name. */
	for (unsigned i = 0; i < found->len; i++)
		g_hash_table_remove(wanted, name_of(plan, g_array_index(found, uint32_t, i)));
	for (size_t i = 0; i < json_array_size(names); i++) {
		const char *name = json_string_value(json_array_get(names, i));

		if (g_hash_table_contains(wanted, name)) {
			input_error(error, "%s: the config has no \"%s\"", path, name);
			return NULL;
		}
	}
	return g_steal_pointer(&found);
}

GArray *request_ports(const struct plan *plan, json_t *names, const char *path, GError **error)
{
	return find_names(plan, plan->port_count, port_name, names, path, error);
}

GArray *request_flows(const struct plan *plan, json_t *names, const char *path, GError **error)
{
	return find_names(plan, plan_flow_count(plan), flow_name, names, path, error);
}

json_t *reply_choice(const char *name, json_t *arm)
{
	return arm ? json_pack("{ss so}", "choice", name, name, arm) : NULL;
}
