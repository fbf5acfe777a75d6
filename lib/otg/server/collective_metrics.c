/* SPDX-License-Identifier: BSD-3-Clause */
/* The extension's tables, read from the results. The schema says which columns each has. */

#include <inttypes.h>

#include "otg/codec/codec.h"
#include "otg/codec/reflect.h"
#include "otg/server/metric_rows.h"
#include "otg/server/request.h"
#include "report/query.h"

#define MAX_ROWS 100000

/* This list and the next end with NULL, and borrow their strings. */
static const char **texts_of(const ProtobufCMessage *request, const ProtobufCFieldDescriptor *list)
{
	size_t count = field_count(request, list);
	const char **texts = g_new0(const char *, count + 1);

	for (size_t i = 0; i < count; i++)
		texts[i] = *(char **)field_item(request, list, i);
	return texts;
}

static const char **columns_of(const ProtobufCMessageDescriptor *row_type, const void *request)
{
	const char **columns = g_new0(const char *, row_type->n_fields + 1);

	for (unsigned f = 0, count = 0; f < row_type->n_fields; f++)
		if (request_lists(request, "column_names", row_type->fields[f].name))
			columns[count++] = row_type->fields[f].name;
	return columns;
}

/* Round what OTG declares whole, and leave out what its 32 bits cannot hold. */
static void fit_row(const ProtobufCMessageDescriptor *row_type, json_t *row)
{
	for (unsigned f = 0; f < row_type->n_fields; f++) {
		const ProtobufCFieldDescriptor *field = &row_type->fields[f];
		json_t *value = json_object_get(row, field->name);

		if (field->type == PROTOBUF_C_TYPE_INT32 &&
		    fabs(json_number_value(value)) > INT32_MAX)
			json_object_del(row, field->name);
		else if (field->type != PROTOBUF_C_TYPE_FLOAT && json_is_real(value))
			json_object_set_new(row, field->name,
			                    json_integer(llround(json_real_value(value))));
	}
}

bool collective_metrics(const struct loaded *loaded, const char *table, const void *request,
                        const ProtobufCMessageDescriptor *row_type, struct page *page,
                        GError **error)
{
	/* Every table's request has its filter first. */
	const ProtobufCFieldDescriptor *filter_field =
		((const ProtobufCMessage *)request)->descriptor->fields;
	g_autofree const char **filter = texts_of(request, filter_field);
	g_autofree const char **columns = columns_of(row_type, request);
	struct row_query query = {
		.table = table,
		.filter_column = filter_field->name,
		.filter = filter,
		.columns = columns,
		.start = page->start,
		.count = page->count && page->count <= MAX_ROWS ? page->count : MAX_ROWS + 1,
	};
	g_autoptr(rows_t) found =
		results_read(session_results(loaded->session), &query, &page->total, error);
	g_autoptr(json_t) rows = found ? rows_to_json(found) : NULL;

	if (!rows)
		return false;
	if (json_array_size(rows) > MAX_ROWS)
		return api_error(error, API_TOO_LARGE,
		                 "pagination.count: %s has %" PRIu64
		                 " rows, and a reply holds at most %d",
		                 table, page->total, MAX_ROWS);
	for (size_t i = 0; i < json_array_size(rows); i++) {
		fit_row(row_type, json_array_get(rows, i));

		void *row = otg_from_json(row_type, json_array_get(rows, i), error);

		if (!row)
			return false;
		g_ptr_array_add(page->rows, row);
	}
	return true;
}
