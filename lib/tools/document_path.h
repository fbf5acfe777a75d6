/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* A place in the config or the testbed, and a value for it, as --set and --vary write them. */

#include "base/json.h"

enum document_kind {
	DOCUMENT_CONFIG,
	DOCUMENT_TESTBED,
};

struct document_path {
	enum document_kind document;
	char **steps;       /* keys, indexes, and "*" for every item */
	uint32_t bracketed; /* a bit for each step that was written as an index */
};

/* "testbed.fabric.loss" or "layer1[*].speed". Clear the result even if this fails. */
bool document_path_parse(const char *text, struct document_path *path, GError **error);
void document_path_clear(struct document_path *path);

/* Whether setting `path` replaces all that is at `other`. */
bool document_path_covers(const struct document_path *path, const struct document_path *other);

/* Whether it is the testbed's nic.cc, which --cc overrides. */
bool document_path_is_cc(const struct document_path *path);

/* Objects on the way are made if they are missing; lists and their items are not. */
bool document_path_set(const struct document_path *path, json_t *document, const json_t *value,
                       GError **error);

/* What the text is as JSON, or as YAML if it begins with a bracket, and otherwise a string. */
json_t *document_value_parse(const char *text, size_t length, GError **error);
