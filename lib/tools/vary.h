/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One --vary option: a flag, or a place in the config or the testbed, and the values it takes. */

#include "tools/cli/flag.h"
#include "tools/document_path.h"

enum vary_target {
	VARY_CONFIG,
	VARY_TESTBED,
	VARY_RUN_FLAG,
	VARY_SOURCE_FLAG, /* one of those from which the command makes its config */
};

struct vary_value {
	json_t *json; /* a string, unless it parses as JSON */
	char *text;
};

struct vary {
	char *name; /* the PATH, as it was written */
	enum vary_target target;
	struct flag flag;
	struct document_path path; /* its steps are NULL for a flag */
	GArray *values;            /* of struct vary_value */
};

/* "PATH=a,b,c". `source_flags` may be NULL. Clear the result even if this fails. */
bool vary_parse(const char *text, const struct flag *source_flags, struct vary *vary,
                GError **error);
void vary_clear(struct vary *vary);

/* `subject` is the target: the flag's structure, or a JSON document. */
bool vary_set(const struct vary *vary, const struct vary_value *value, void *subject,
              GError **error);
