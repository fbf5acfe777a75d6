/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <jansson.h>

#include "base/error.h"
#include "base/text.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

#define JSON_MAX_BYTES (64 << 20)
#define JSON_MAX_DEPTH 64
#define JSON_MAX_VALUES 2000000

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Parse what a user wrote, within the limits of size and nesting. Errors give line and column. */
json_t *json_read_text(const char *text, size_t length, GError **error);
json_t *json_read_yaml(const char *text, size_t length, GError **error);
bool json_check_length(size_t length, GError **error);

/* The same of a file, which is JSON or YAML, and which errors name. */
json_t *json_read_file(const char *path, GError **error);

/* json_read_file(), which on success also gives the document as JSON text. */
json_t *json_read_file_and_text(const char *path, char **text, GError **error);

/* A new array of the strings, with any bytes that are not UTF-8 replaced. */
json_t *json_texts(const GPtrArray *strings);

enum json_field_type {
	FIELD_BOOL,   /* bool */
	FIELD_U32,    /* uint32_t */
	FIELD_U64,    /* uint64_t */
	FIELD_REAL,   /* double */
	FIELD_TEXT,   /* const char *, borrowed from the document */
	FIELD_CHOICE, /* an enum: the index in `choices` */
	FIELD_SET,    /* uint64_t: a bit for each number of a list, up to `max`; needs `takes` */
	FIELD_JSON,   /* json_t *, borrowed, for the caller to read */
};

struct json_field {
	const char *key;
	enum json_field_type type;
	size_t offset;
	double min, max; /* of a number; a max of 0 means the type's own */
	bool required;
	const char *const *choices; /* ends with NULL */

	/* The default, as a user would type it. FIELD_TEXT and FIELD_JSON cannot have one. */
	const char *initial;

	/* For the manual. Names and values in these texts stand between backquotes. */
	const char *help;                 /* whole sentences, without the limits or the default */
	const char *automatic;            /* the default in words, where there is no `initial` */
	const char *takes;                /* what the value may be, where the type does not say */
	const struct json_field *members; /* of the object, or of each object in the list */
	const struct json_field *kinds;   /* if the members depend on `kind`, a row for each kind */
};

#define FIELD_CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

/*
 * Store the members of `object` in `target`. `fields` ends with a NULL key. An absent key with no
 * `initial` leaves the target as it is; an unknown key is an error. `path` names the object in
 * messages.
 */
bool json_read_fields(json_t *object, const char *path, const struct json_field *fields,
                      void *target, GError **error);

/* The same, but a NULL object gives the defaults. */
bool json_read_optional(json_t *object, const char *path, const struct json_field *fields,
                        void *target, GError **error);

/* The same for a feature, where true and false give the defaults too. */
#define FEATURE_VALUES "`true`, `false` or an object"
bool json_read_feature(json_t *value, const char *path, const struct json_field *fields,
                       void *target, GError **error);

/* A new string, such as "a whole number from 1 to 8", for a field that is a number or a set. */
char *json_field_range(const struct json_field *field);

/* A number may be quoted, as "0x68" must be, and a whole one may be written 1e9 or 4.0. */
bool json_to_u64(const json_t *value, uint64_t *number);
bool json_to_real(const json_t *value, double *number);

/*
 * A new string, of a string or of a whole number: YAML and --set write a name such as 1 without
 * quotes. Fails as json_mismatch() does.
 */
char *json_to_text(const json_t *value, const char *path, GError **error);

/* Fails with "PATH: must be EXPECTED, not ..." and the start of the value. */
bool json_mismatch(const json_t *value, const char *path, const char *expected, GError **error);

/*
 * Fails because `word` is no known `kind` ("key", "value"), and names the nearest of `known`, or
 * else lists them. `known` ends with NULL.
 */
bool json_unknown(const char *path, const char *kind, const char *word, const char *const *known,
                  GError **error);
