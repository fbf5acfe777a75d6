/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stddef.h>

#include <jansson.h>

#include "base/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Parse what a user wrote, within the limits of size and nesting. Errors give line and column. */
json_t *json_read_file(const char *path, GError **error);
json_t *json_read_text(const char *text, size_t length, GError **error);

enum json_field_type {
	FIELD_BOOL,   /* bool */
	FIELD_U32,    /* uint32_t */
	FIELD_U64,    /* uint64_t */
	FIELD_REAL,   /* double */
	FIELD_TEXT,   /* const char *, borrowed from the document */
	FIELD_CHOICE, /* an enum: the index in `choices` */
	FIELD_JSON,   /* json_t *, borrowed, for the caller to read */
};

struct json_field {
	const char *key;
	enum json_field_type type;
	size_t offset;
	double min, max; /* of a number; a max of 0 means the type's own */
	bool required;
	const char *const *choices; /* ends with NULL */
};

/*
 * Store the members of `object` in `target`. `fields` ends with a NULL key. An absent key leaves
 * the target as it is; an unknown one is an error. `path` names the object in messages.
 */
bool json_read_fields(json_t *object, const char *path, const struct json_field *fields,
                      void *target, GError **error);
