/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/catalog.h"

#include <string.h>

#include <glib.h>

#define CATALOG_MAX_TABLES 64

static const struct table *tables[CATALOG_MAX_TABLES + 1];
static size_t count;

void catalog_add(const struct table *table)
{
	size_t at = count++;

	g_assert(count <= CATALOG_MAX_TABLES);
	for (; at > 0 && strcmp(tables[at - 1]->name, table->name) > 0; at--)
		tables[at] = tables[at - 1];
	tables[at] = table;
}

const struct table *const *catalog_tables(void)
{
	return tables;
}

const struct table *catalog_find(const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (strcmp(tables[i]->name, name) == 0)
			return tables[i];
	return NULL;
}
