/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/name_index.h"

#include "otg/server/flows.h"

struct name_index {
	GHashTable *first; /* the lowest index of each name, plus one */
	const char *kind;  /* for errors */
	uint32_t count;
	uint32_t next[]; /* the next index of the same name, or NO_INDEX */
};

static uint32_t first_named(const struct name_index *index, const char *name)
{
	uint32_t found = GPOINTER_TO_UINT(g_hash_table_lookup(index->first, name));

	return found ? found - 1 : NO_INDEX;
}

static struct name_index *name_index_new(const struct plan *plan, const char *kind, uint32_t count,
                                         const char *(*name_of)(const struct plan *, uint32_t))
{
	struct name_index *index = g_malloc(sizeof(*index) + count * sizeof(*index->next));

	index->first = g_hash_table_new(g_str_hash, g_str_equal);
	index->kind = kind;
	index->count = count;
	for (uint32_t i = count; i--;) {
		index->next[i] = first_named(index, name_of(plan, i));
		g_hash_table_insert(index->first, (char *)name_of(plan, i),
		                    GUINT_TO_POINTER(i + 1));
	}
	return index;
}

static const char *port_name(const struct plan *plan, uint32_t port)
{
	return plan->ports[port].name;
}

struct name_index *name_index_of_ports(const struct plan *plan)
{
	return name_index_new(plan, "port", plan->port_count, port_name);
}

struct name_index *name_index_of_flows(const struct plan *plan)
{
	return name_index_new(plan, "flow", plan_flow_count(plan), flow_name);
}

void name_index_free(struct name_index *index)
{
	g_hash_table_unref(index->first);
	g_free(index);
}

GArray *name_index_find(const struct name_index *index, char *const *names, size_t count,
                        const char *path, GError **error)
{
	g_autoptr(GArray) found = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	for (uint32_t i = 0; !count && i < index->count; i++)
		g_array_append_val(found, i);
	for (size_t n = 0; n < count; n++) {
		uint32_t first = first_named(index, names[n]);

		if (first == NO_INDEX) {
			input_error(error, "%s: the config has no %s \"%s\"", path, index->kind,
			            names[n]);
			return NULL;
		}
		if (!g_hash_table_add(seen, names[n]))
			continue;
		for (uint32_t i = first; i != NO_INDEX; i = index->next[i])
			g_array_append_val(found, i);
	}
	g_array_sort(found, compare_indexes);
	return g_steal_pointer(&found);
}
