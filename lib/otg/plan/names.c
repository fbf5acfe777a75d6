/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/plan/names.h"

#include "base/json.h"

struct entry {
	char *const *field;
	uint32_t index;
};

struct names {
	const struct reading *reading;
	const char *kind;
	GHashTable *entries;
};

struct names *names_new(const struct reading *reading, const char *kind)
{
	struct names *names = g_new(struct names, 1);

	*names = (struct names){reading, kind,
	                        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
	return names;
}

void names_free(struct names *names)
{
	g_hash_table_unref(names->entries);
	g_free(names);
}

bool names_add(struct names *names, char *const *name, uint32_t index)
{
	const struct entry *earlier = g_hash_table_lookup(names->entries, *name);

	if (earlier) {
		g_autofree char *path = message_path(names->reading->root, earlier->field);

		return refuse(names->reading, name, "\"%s\" is already used by %s", *name, path);
	}
	g_hash_table_insert(names->entries, *name,
	                    g_memdup2(&(struct entry){name, index}, sizeof(struct entry)));
	return true;
}

uint32_t names_lookup(const struct names *names, const char *name)
{
	const struct entry *entry = g_hash_table_lookup(names->entries, name);

	return entry ? entry->index : NO_INDEX;
}

bool names_find(const struct names *names, char *const *name, uint32_t *index)
{
	if (!*name)
		return refuse(names->reading, name, "is required");
	*index = names_lookup(names, *name);
	if (*index != NO_INDEX)
		return true;

	g_autofree const char **known =
		(const char **)g_hash_table_get_keys_as_array(names->entries, NULL);
	const char *nearest = nearest_word(*name, known);

	if (!nearest)
		return refuse(names->reading, name, "no %s is named \"%s\"", names->kind, *name);
	return refuse(names->reading, name, "no %s is named \"%s\"; did you mean \"%s\"?",
	              names->kind, *name, nearest);
}
