/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One --vary option: a place in the config or the testbed, and the values that it takes. */

#include "base/json.h"

enum vary_target {
	VARY_CONFIG,
	VARY_TESTBED,
	VARY_SEED,
	VARY_CC,
};

struct vary {
	char *name; /* the PATH, as it was written */
	enum vary_target target;
	char **steps; /* within the document: keys, indexes, and "*" for every item */
	json_t *values;
};

/* "PATH=a,b,c". A value is JSON if it parses as JSON, and otherwise a string. */
bool vary_parse(const char *text, struct vary *vary, GError **error);
void vary_clear(struct vary *vary);

/* Objects on the way are made if they are missing; lists and their items are not. */
bool vary_set(const struct vary *vary, json_t *document, json_t *value, GError **error);
