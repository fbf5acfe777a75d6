/* SPDX-License-Identifier: BSD-3-Clause */
/* YAML, read into the same tree as JSON, so that no later step knows which was written. */

#include <string.h>

#include <yaml.h>

#include "base/json.h"

struct reader {
	const char *text;
	size_t length;
	yaml_parser_t parser;
	yaml_event_t event;
	json_t *anchors;      /* each finished value that has one, by its name */
	size_t values, bytes; /* of the tree so far, with every alias written out */
	GError **error;
};

G_GNUC_PRINTF(3, 4)
static bool refuse_at(struct reader *reader, yaml_mark_t mark, const char *format, ...)
{
	g_autofree char *cause = NULL;

	FORMATTED(cause, format);

	g_autofree char *shown = excerpt(cause, 4 * QUOTED_CHARS);

	return input_error(reader->error, "line %zu, column %zu: %s", mark.line + 1,
	                   mark.column + 1, shown);
}

#define REFUSE(reader, ...) refuse_at(reader, (reader)->event.start_mark, __VA_ARGS__)

static yaml_mark_t mark_at(const struct reader *reader, size_t offset)
{
	yaml_mark_t mark = {0};

	for (size_t i = 0; i < MIN(offset, reader->length); i++) {
		bool begins_character = (reader->text[i] & 0xc0) != 0x80;

		mark.line += reader->text[i] == '\n';
		mark.column = reader->text[i] == '\n' ? 0 : mark.column + begins_character;
	}
	return mark;
}

static bool is_indented_by_tab(const struct reader *reader, size_t line)
{
	size_t at = 0;

	for (; at < reader->length && (line || reader->text[at] == ' '); at++)
		line -= reader->text[at] == '\n';
	return at < reader->length && reader->text[at] == '\t';
}

static bool next_event(struct reader *reader)
{
	yaml_parser_t *parser = &reader->parser;

	yaml_event_delete(&reader->event);
	if (yaml_parser_parse(parser, &reader->event))
		return true;
	/* libyaml's reader also refuses control characters. NUL is one, but is a sign of UTF-16. */
	if (parser->error == YAML_READER_ERROR && parser->problem_value > 0 &&
	    g_str_has_prefix(parser->problem, "control characters"))
		return refuse_at(reader, mark_at(reader, parser->problem_offset),
		                 "YAML does not allow the control character U+%04X; remove it",
		                 parser->problem_value);
	if (parser->error == YAML_READER_ERROR)
		return refuse_at(reader, mark_at(reader, parser->problem_offset),
		                 "%s; save it as UTF-8", parser->problem);
	/* Tabs may indent what is inside brackets. Only the scanner refuses the others. */
	if (parser->error == YAML_SCANNER_ERROR &&
	    is_indented_by_tab(reader, parser->problem_mark.line))
		return refuse_at(reader, parser->problem_mark,
		                 "YAML is indented by spaces, not tabs");
	if (!parser->context)
		return refuse_at(reader, parser->problem_mark, "%s",
		                 parser->problem ?: "out of memory");
	return refuse_at(reader, parser->problem_mark, "%s, %s that begins on line %zu",
	                 parser->problem, parser->context, parser->context_mark.line + 1);
}

/* Counts one value, which is a list or a mapping at `depth`, or else has the depth 0. */
static bool count(struct reader *reader, unsigned depth, size_t bytes)
{
	reader->bytes += bytes;
	if (depth > JSON_MAX_DEPTH)
		return REFUSE(reader, "nested deeper than the limit of %d", JSON_MAX_DEPTH);
	if (++reader->values > JSON_MAX_VALUES)
		return REFUSE(reader, "more values than the limit of %d", JSON_MAX_VALUES);
	if (reader->bytes > JSON_MAX_BYTES)
		return REFUSE(reader,
		              "with its aliases written out, longer than the limit of %d MiB",
		              JSON_MAX_BYTES >> 20);
	return true;
}

static bool count_tree(struct reader *reader, json_t *tree, unsigned depth)
{
	bool nests = json_is_object(tree) || json_is_array(tree);
	const char *key;
	json_t *value;

	if (!count(reader, nests ? depth + 1 : 0, json_string_length(tree)))
		return false;
	for (size_t i = 0; i < json_array_size(tree); i++)
		if (!count_tree(reader, json_array_get(tree, i), depth + 1))
			return false;
	json_object_foreach (tree, key, value) {
		reader->bytes += strlen(key);
		if (!count_tree(reader, value, depth + 1))
			return false;
	}
	return true;
}

/* A copy, so that a change to one place leaves the others alone. */
static json_t *read_alias(struct reader *reader, unsigned depth)
{
	const char *name = (const char *)reader->event.data.alias.anchor;
	json_t *value = json_object_get(reader->anchors, name);

	if (!value) {
		REFUSE(reader, "no value that ends before this alias has the anchor &%s", name);
		return NULL;
	}
	return count_tree(reader, value, depth) ? json_deep_copy(value) : NULL;
}

static bool check_tag(struct reader *reader, const yaml_char_t *tag, const char *own)
{
	return !tag || g_str_equal(tag, "!") || g_str_equal(tag, own) ||
	       REFUSE(reader, "the tag %s is not supported; leave it out", (const char *)tag);
}

/* The text of the scalar at hand, or NULL. */
static const char *scalar_text(struct reader *reader)
{
	const char *text = (const char *)reader->event.data.scalar.value;

	if (strlen(text) == reader->event.data.scalar.length)
		return check_tag(reader, reader->event.data.scalar.tag, YAML_STR_TAG) ? text : NULL;
	REFUSE(reader, "a string cannot hold the character NUL");
	return NULL;
}

/*
 * Only what JSON and YAML 1.1 both read as a number is one. 010, 0x1f, 1e3 and 12:30 stay text,
 * which a key that takes a number still reads, and which a name or an address needs.
 */
static json_t *plain_number(const char *text)
{
	const char *exponent = strpbrk(text, "eE");

	if (!g_ascii_isdigit(text[*text == '-']) || g_str_equal(text, "-0") ||
	    (exponent && (!strchr(text, '.') || g_ascii_isdigit(exponent[1]))))
		return NULL;
	return json_loads(text, JSON_DECODE_ANY, NULL);
}

static json_t *read_scalar(struct reader *reader)
{
	const char *text = scalar_text(reader);

	if (!text || !count(reader, 0, strlen(text)))
		return NULL;
	if (reader->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE ||
	    reader->event.data.scalar.tag)
		return json_string_nocheck(text);
	if (g_strv_contains((const char *[]){"", "~", "null", "Null", "NULL", NULL}, text))
		return json_null();
	if (g_strv_contains((const char *[]){"true", "True", "TRUE", NULL}, text))
		return json_true();
	if (g_strv_contains((const char *[]){"false", "False", "FALSE", NULL}, text))
		return json_false();
	return plain_number(text) ?: json_string_nocheck(text);
}

static json_t *read_value(struct reader *reader, unsigned depth);

static json_t *read_list(struct reader *reader, unsigned depth)
{
	g_autoptr(json_t) list = json_array();

	if (!check_tag(reader, reader->event.data.sequence_start.tag, YAML_SEQ_TAG) ||
	    !count(reader, depth, 0))
		return NULL;
	while (next_event(reader)) {
		if (reader->event.type == YAML_SEQUENCE_END_EVENT)
			return g_steal_pointer(&list);
		if (json_array_append_new(list, read_value(reader, depth)) != 0)
			break;
	}
	return NULL;
}

static bool read_member(struct reader *reader, json_t *mapping, unsigned depth)
{
	if (reader->event.type != YAML_SCALAR_EVENT)
		return REFUSE(reader, "a key must be a single word or string");

	g_autofree char *key = g_strdup(scalar_text(reader));

	if (!key)
		return false;
	if (json_object_get(mapping, key))
		return REFUSE(reader, "the key \"%s\" is repeated", key);
	reader->bytes += strlen(key);
	return next_event(reader) &&
	       json_object_set_new_nocheck(mapping, key, read_value(reader, depth)) == 0;
}

/* The key << gives a mapping the keys that it lacks, from one or more other mappings. */
static bool merge(struct reader *reader, json_t *mapping, yaml_mark_t start)
{
	g_autoptr(json_t) sources = json_incref(json_object_get(mapping, "<<"));
	bool is_list = json_is_array(sources);

	if (!sources)
		return true;
	json_object_del(mapping, "<<");
	for (size_t i = 0; i < (is_list ? json_array_size(sources) : 1); i++)
		if (json_object_update_missing(mapping,
		                               is_list ? json_array_get(sources, i) : sources))
			return refuse_at(reader, start,
			                 "<< takes a mapping, or a list of mappings");
	return true;
}

static json_t *read_mapping(struct reader *reader, unsigned depth)
{
	g_autoptr(json_t) mapping = json_object();
	yaml_mark_t start = reader->event.start_mark;

	if (!check_tag(reader, reader->event.data.mapping_start.tag, YAML_MAP_TAG) ||
	    !count(reader, depth, 0))
		return NULL;
	while (next_event(reader)) {
		if (reader->event.type == YAML_MAPPING_END_EVENT)
			return merge(reader, mapping, start) ? g_steal_pointer(&mapping) : NULL;
		if (!read_member(reader, mapping, depth))
			break;
	}
	return NULL;
}

/* The value that the event at hand begins, inside `depth` lists and mappings. */
static json_t *read_value(struct reader *reader, unsigned depth)
{
	const yaml_event_t *event = &reader->event;
	g_autofree char *anchor = NULL;
	json_t *value;

	switch (event->type) {
	case YAML_SCALAR_EVENT:
		anchor = g_strdup((const char *)event->data.scalar.anchor);
		value = read_scalar(reader);
		break;
	case YAML_SEQUENCE_START_EVENT:
		anchor = g_strdup((const char *)event->data.sequence_start.anchor);
		value = read_list(reader, depth + 1);
		break;
	case YAML_MAPPING_START_EVENT:
		anchor = g_strdup((const char *)event->data.mapping_start.anchor);
		value = read_mapping(reader, depth + 1);
		break;
	default:
		return read_alias(reader, depth);
	}
	if (value && anchor)
		json_object_set(reader->anchors, anchor, value);
	return value;
}

static int depth_change(yaml_token_type_t type)
{
	switch (type) {
	case YAML_BLOCK_SEQUENCE_START_TOKEN:
	case YAML_BLOCK_MAPPING_START_TOKEN:
	case YAML_FLOW_SEQUENCE_START_TOKEN:
	case YAML_FLOW_MAPPING_START_TOKEN:
		return 1;
	case YAML_BLOCK_END_TOKEN:
	case YAML_FLOW_SEQUENCE_END_TOKEN:
	case YAML_FLOW_MAPPING_END_TOKEN:
		return -1;
	default:
		return 0;
	}
}

/*
 * libyaml compares each %TAG with all before it, in quadratic time, before it gives any event. So
 * they are looked for among the tokens, as far as the reader could get.
 */
static bool refuse_tag_directives(struct reader *reader)
{
	yaml_parser_t scanner;
	yaml_token_t token;
	yaml_token_type_t type = YAML_NO_TOKEN;
	int depth = 0;

	if (!memchr(reader->text, '%', reader->length))
		return true;
	yaml_parser_initialize(&scanner);
	yaml_parser_set_input_string(&scanner, (const yaml_char_t *)reader->text, reader->length);
	while (type != YAML_TAG_DIRECTIVE_TOKEN && type != YAML_STREAM_END_TOKEN && depth >= 0 &&
	       depth <= JSON_MAX_DEPTH && yaml_parser_scan(&scanner, &token)) {
		type = token.type;
		reader->event.start_mark = token.start_mark;
		depth += depth_change(type);
		yaml_token_delete(&token);
	}
	yaml_parser_delete(&scanner);
	return type != YAML_TAG_DIRECTIVE_TOKEN || REFUSE(reader, "%%TAG is not supported");
}

/* Skips the event that starts the stream or ends a document. */
static bool to_next_document(struct reader *reader)
{
	for (int i = 0; i < 2; i++)
		if (!next_event(reader))
			return false;
	return true;
}

static json_t *read_stream(struct reader *reader)
{
	if (!refuse_tag_directives(reader) || !to_next_document(reader))
		return NULL;
	if (reader->event.type == YAML_STREAM_END_EVENT) {
		REFUSE(reader, "the document is empty");
		return NULL;
	}

	g_autoptr(json_t) document = next_event(reader) ? read_value(reader, 0) : NULL;

	if (!document || !to_next_document(reader))
		return NULL;
	if (reader->event.type == YAML_STREAM_END_EVENT)
		return g_steal_pointer(&document);
	REFUSE(reader, "a second document begins; a file holds only one");
	return NULL;
}

json_t *json_read_yaml(const char *text, size_t length, GError **error)
{
	struct reader reader = {length ? text : "", length, .error = error};

	if (!json_check_length(length, error))
		return NULL;
	reader.anchors = json_object();
	yaml_parser_initialize(&reader.parser);
	yaml_parser_set_input_string(&reader.parser, (const yaml_char_t *)reader.text, length);

	json_t *document = read_stream(&reader);

	yaml_event_delete(&reader.event);
	yaml_parser_delete(&reader.parser);
	json_decref(reader.anchors);
	return document;
}
