/* SPDX-License-Identifier: BSD-3-Clause */
/* The extension's tables, read from the results. The schema says which columns each has. */

#include <inttypes.h>

#include "otg/proto/metrics.pb-c.h"
#include "otg/server/metrics.h"
#include "otg/server/request.h"

/* A list that ends with NULL and borrows its strings. */
static const char **texts_of(json_t *list)
{
	const char **texts = g_new0(const char *, json_array_size(list) + 1);

	for (size_t i = 0; i < json_array_size(list); i++)
		texts[i] = json_string_value(json_array_get(list, i));
	return texts;
}

static const ProtobufCMessageDescriptor *type_of(const ProtobufCMessageDescriptor *parent,
                                                 const char *field)
{
	return protobuf_c_message_descriptor_get_field_by_name(parent, field)->descriptor;
}

static const char **columns_of(const ProtobufCMessageDescriptor *row_type, json_t *wanted)
{
	const char **columns = g_new0(const char *, row_type->n_fields + 1);

	for (unsigned f = 0, count = 0; f < row_type->n_fields; f++)
		if (request_lists(wanted, row_type->fields[f].name))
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

static json_t *read_table(struct session *session, const char *workload, const char *table,
                          json_t *request, struct page *page, GError **error)
{
	const ProtobufCMessageDescriptor *row_type = type_of(
		type_of(&otg__collective_communications_metrics_response__descriptor, workload),
		table);
	/* Every table's request has its filter first. */
	const char *filter_column =
		type_of(type_of(&otg__collective_communications_metrics_request__descriptor,
	                        workload),
	                table)
			->fields[0]
			.name;
	g_autofree const char **filter = texts_of(json_object_get(request, filter_column));
	g_autofree const char **columns =
		columns_of(row_type, json_object_get(request, "column_names"));
	struct row_query query = {.table = table,
	                          .filter_column = filter_column,
	                          .filter = filter,
	                          .columns = columns,
	                          .start = page->start,
	                          .count = page->count && page->count <= METRICS_MAX_ROWS
	                                           ? page->count
	                                           : METRICS_MAX_ROWS + 1};
	g_autoptr(json_t) rows =
		results_read(session_results(session), &query, &page->total, error);

	if (!rows)
		return NULL;
	page->returned = json_array_size(rows);
	if (page->returned > METRICS_MAX_ROWS) {
		api_error(error, API_TOO_LARGE,
		          "pagination.count: %s has %" PRIu64 " rows, and a reply holds at most %d",
		          table, page->total, METRICS_MAX_ROWS);
		return NULL;
	}
	for (size_t i = 0; i < page->returned; i++)
		fit_row(row_type, json_array_get(rows, i));
	return g_steal_pointer(&rows);
}

json_t *collective_metrics(const struct loaded *loaded, json_t *request, struct page *page,
                           GError **error)
{
	const char *configured =
		loaded->plan->workload.is_mix ? "mix_of_collectives" : "single_collective";
	const char *workload = request_choice(request, configured, &request);
	const char *table = request_choice(request, "summary", &request);

	if (!g_str_equal(workload, configured)) {
		input_error(error,
		            "collective_communications.choice: the config has no %s; ask for %s",
		            workload, configured);
		return NULL;
	}

	json_t *rows = loaded->session
	                       ? read_table(loaded->session, workload, table, request, page, error)
	                       : json_array();

	return reply_choice(workload, reply_choice(table, rows));
}
