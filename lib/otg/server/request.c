/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/request.h"

#include "otg/codec/codec.h"
#include "otg/codec/reflect.h"

static const char *given_choice(const ProtobufCMessage *message)
{
	const ProtobufCFieldDescriptor *choice = message_field(message, "choice");

	if (choice && field_count(message, choice))
		return otg_enum_name(choice->descriptor, *(int *)field_member(message, choice));
	for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
		const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];

		if (field_is_message(field) && field_count(message, field) &&
		    !g_str_equal(field->name, "pagination"))
			return field->name;
	}
	return NULL;
}

const char *request_choice(void *message, const char *fallback, void **arm)
{
	const char *choice = given_choice(message) ?: fallback;

	*arm = field_is_message(message_field(message, choice)) ? otg_inner(message, choice) : NULL;
	return choice;
}

void *request_refuse_choice(const char *path, const char *choice, GError **error)
{
	api_error(error, API_UNIMPLEMENTED, "%s: \"%s\" is not supported", path, choice);
	return NULL;
}

GHashTable *name_filter_new(char *const *names, size_t count)
{
	GHashTable *filter = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < count; i++)
		g_hash_table_add(filter, names[i]);
	return filter;
}

bool name_filter_passes(GHashTable *filter, const char *name)
{
	return !g_hash_table_size(filter) || g_hash_table_contains(filter, name);
}

bool request_lists(const void *message, const char *list, const char *name)
{
	const ProtobufCFieldDescriptor *field = message_field(message, list);
	const ProtobufCEnumValue *wanted =
		protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, name);
	bool is_empty = true;

	for (size_t i = 0; i < field_count(message, field); i++) {
		int value = *(const int *)field_item(message, field, i);

		if (wanted && value == wanted->value)
			return true;
		is_empty &= !value;
	}
	return is_empty;
}

void request_select_columns(const void *request, const char *columns_key,
                            const ProtobufCMessageDescriptor *row_type, GPtrArray *rows)
{
	const ProtobufCEnumDescriptor *selectable = message_field(request, columns_key)->descriptor;

	for (unsigned f = 1; f < row_type->n_fields; f++) {
		const ProtobufCFieldDescriptor *column = &row_type->fields[f];

		if (!protobuf_c_enum_descriptor_get_value_by_name(selectable, column->name) ||
		    request_lists(request, columns_key, column->name))
			continue;
		for (unsigned i = 0; i < rows->len; i++)
			otg_clear_field(rows->pdata[i], column);
	}
}

void reply_add_texts(char ***list, size_t *count, const GPtrArray *texts, unsigned first)
{
	for (unsigned i = first; i < texts->len; i++) {
		*list = otg_list_with_room(*list, *count);
		(*list)[(*count)++] = g_utf8_make_valid(texts->pdata[i], -1);
	}
}
