/* SPDX-License-Identifier: BSD-3-Clause */
#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "otg/codec/codec.h"
#include "otg/codec/reflect.h"

double otg_float(float number)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	for (int digits = FLT_DIG; digits < FLT_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (strtof(text, NULL) == number)
			return strtod(text, NULL);
	}
	return number;
}

double otg_number(const ProtobufCFieldDescriptor *field, const void *item)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_FLOAT:
		return otg_float(*(const float *)item);
	case PROTOBUF_C_TYPE_DOUBLE:
		return *(const double *)item;
	case PROTOBUF_C_TYPE_UINT64:
		return (double)*(const uint64_t *)item;
	case PROTOBUF_C_TYPE_INT64:
		return (double)*(const int64_t *)item;
	case PROTOBUF_C_TYPE_UINT32:
		return *(const uint32_t *)item;
	default:
		return *(const int32_t *)item;
	}
}

/* YAML bars some characters that JSON allows, and has no surrogate pairs. */
static void write_string(GString *out, const char *text)
{
	g_string_append_c(out, '"');
	for (; *text; text = g_utf8_next_char(text)) {
		gunichar c = g_utf8_get_char(text);

		if (c == '"' || c == '\\')
			g_string_append_c(out, '\\');
		if (c < ' ' || (c > '~' && c <= 0xffff))
			g_string_append_printf(out, "\\u%04x", c);
		else if (c <= '~')
			g_string_append_c(out, *text);
		else
			g_string_append_unichar(out, c);
	}
	g_string_append_c(out, '"');
}

/* To YAML 1.1 a number is real only with a point, and a sign on any exponent. */
static void write_real(GString *out, double number)
{
	char text[G_ASCII_DTOSTR_BUF_SIZE];

	snprintf(text, sizeof(text), "%.*g", DBL_DIG, number);
	if (strtod(text, NULL) != number)
		g_ascii_dtostr(text, sizeof(text), number);

	int mantissa = (int)strcspn(text, "e");

	g_string_append_printf(out, "%.*s%s%s", mantissa, text, strchr(text, '.') ? "" : ".0",
	                       text + mantissa);
}

static void write_bytes(GString *out, const ProtobufCBinaryData *bytes)
{
	g_autofree char *text = g_base64_encode(bytes->data, bytes->len);

	write_string(out, text);
}

static void write_message(GString *out, const ProtobufCMessage *message);

static void write_item(GString *out, const ProtobufCFieldDescriptor *field, const void *item)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_MESSAGE:
		write_message(out, *(void *const *)item);
		break;
	case PROTOBUF_C_TYPE_STRING:
		write_string(out, *(char *const *)item);
		break;
	case PROTOBUF_C_TYPE_BYTES:
		write_bytes(out, item);
		break;
	case PROTOBUF_C_TYPE_ENUM:
		write_string(out, otg_enum_name(field->descriptor, *(const int *)item));
		break;
	case PROTOBUF_C_TYPE_BOOL:
		g_string_append(out, *(const protobuf_c_boolean *)item ? "true" : "false");
		break;
	case PROTOBUF_C_TYPE_FLOAT:
	case PROTOBUF_C_TYPE_DOUBLE:
		write_real(out, otg_number(field, item));
		break;
	case PROTOBUF_C_TYPE_UINT64:
		g_string_append_printf(out, "\"%" PRIu64 "\"", *(const uint64_t *)item);
		break;
	case PROTOBUF_C_TYPE_INT64:
		g_string_append_printf(out, "\"%" PRId64 "\"", *(const int64_t *)item);
		break;
	case PROTOBUF_C_TYPE_INT32:
		g_string_append_printf(out, "%" PRId32, *(const int32_t *)item);
		break;
	default:
		g_string_append_printf(out, "%" PRIu32, *(const uint32_t *)item);
	}
}

static void write_field(GString *out, const ProtobufCMessage *message,
                        const ProtobufCFieldDescriptor *field, const char **separator)
{
	size_t written = 0;

	for (size_t i = 0; i < field_count(message, field); i++) {
		const void *item = field_item(message, field, i);

		if (!item_is_finite(field, item))
			continue;
		if (written++) {
			g_string_append(out, ", ");
		} else {
			write_string(g_string_append(out, *separator), field->name);
			g_string_append(out, field_is_list(field) ? ": [" : ": ");
			*separator = ", ";
		}
		write_item(out, field, item);
	}
	if (written && field_is_list(field)) {
		g_string_append_c(out, ']');
	} else if (field_is_list(field) && g_str_equal(field->name, "warnings")) {
		/* Scripts take its length, and snappi reads an absent list as None. */
		g_string_append(g_string_append(out, *separator), "\"warnings\": []");
		*separator = ", ";
	}
}

static void write_message(GString *out, const ProtobufCMessage *message)
{
	const char *separator = "";

	g_string_append_c(out, '{');
	for (unsigned f = 0; f < message->descriptor->n_fields; f++)
		write_field(out, message, &message->descriptor->fields[f], &separator);
	g_string_append_c(out, '}');
}

char *otg_json_text(const void *message)
{
	GString *out = g_string_new(NULL);

	write_message(out, message);
	return g_string_free(out, false);
}

json_t *otg_into_json(void *message)
{
	g_autofree char *text = otg_json_text(message);

	otg_free(message);
	return json_loads(text, 0, NULL);
}
