/* SPDX-License-Identifier: BSD-3-Clause */
/* The extension's tables, read from the results. The schema says which columns each has. */

#include <inttypes.h>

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
static void set_column(ProtobufCMessage *row, const ProtobufCFieldDescriptor *field,
                       const struct cell *cell)
{
	void *member = field_member(row, field);
	bool is_real = cell->type == CELL_REAL;
	int64_t whole = is_real ? llround(cell->real) : cell->integer;

	switch (field->type) {
	case PROTOBUF_C_TYPE_STRING:
		*(char **)member = g_strdup(cell->text);
		return;
	case PROTOBUF_C_TYPE_FLOAT:
		*(float *)member = is_real ? (float)cell->real : (float)whole;
		break;
	case PROTOBUF_C_TYPE_INT32:
		if (llabs(whole) > INT32_MAX)
			return;
		*(int32_t *)member = (int32_t)whole;
		break;
	default:
		*(int64_t *)member = whole;
	}
	*(protobuf_c_boolean *)field_quantifier(row, field) = true;
}

static void *row_message(const ProtobufCMessageDescriptor *row_type, struct row row)
{
	ProtobufCMessage *message = otg_new(row_type);

	for (size_t i = 0; i < row.count; i++)
		set_column(message, message_field(message, row.cells[i].column), &row.cells[i]);
	return message;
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
	g_autoptr(rows_t) rows =
		results_read(session_results(loaded->session), &query, &page->total, error);

	if (!rows)
		return false;
	if (rows_count(rows) > MAX_ROWS)
		return api_error(error, API_TOO_LARGE,
		                 "pagination.count: %s has %" PRIu64
		                 " rows, and a reply holds at most %d; ask for them in pages",
		                 table, page->total, MAX_ROWS);
	for (size_t i = 0; i < rows_count(rows); i++)
		g_ptr_array_add(page->rows, row_message(row_type, rows_get(rows, i)));
	return true;
}
