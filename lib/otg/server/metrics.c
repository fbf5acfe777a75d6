/* SPDX-License-Identifier: BSD-3-Clause */
/* get_metrics: which kind, which columns and which page. */

#include "otg/server/metrics.h"

#include "otg/server/handlers.h"
#include "otg/server/request.h"

struct stock_metric {
	const char *choice;
	const char *only_arm; /* of a request that has a choice of its own, or NULL */
	const char *columns_key;
	const char *reply_choice;
	json_t *(*rows)(const struct loaded *loaded, json_t *request, GError **error);
	const char *const *unselectable; /* columns that a request cannot name, and always gets */
};

static const char *const name_only[] = {"name", NULL};
static const char *const flow_extras[] = {"name",    "port_tx",    "port_rx", "loss",
                                          "latency", "timestamps", NULL};
static const char *const flow_name_only[] = {"flow_name", NULL};

static const struct stock_metric stock_metrics[] = {
	{"port", NULL, "column_names", "port_metrics", port_metrics, name_only},
	{"flow", NULL, "metric_names", "flow_metrics", raw_flow_metrics, flow_extras},
	{"rocev2_flow", "per_qp", "column_names", "rocev2_flow_per_qp_metrics", roce_flow_metrics,
         flow_name_only},
	{"rocev2_ipv4", "per_peer", "column_names", "rocev2_ipv4_per_peer_metrics",
         roce_ipv4_peer_metrics, name_only},
	{"rocev2_ipv6", "per_peer", "column_names", "rocev2_ipv6_per_peer_metrics",
         roce_ipv6_peer_metrics, name_only},
};

static json_t *select_columns(const struct stock_metric *metric, json_t *row, json_t *columns)
{
	json_t *selected = json_object();
	const char *key;
	json_t *value;

	json_object_foreach (row, key, value)
		if (g_strv_contains(metric->unselectable, key) || request_lists(columns, key))
			json_object_set(selected, key, value);
	return selected;
}

static json_t *stock_page(const struct stock_metric *metric, const struct loaded *loaded,
                          json_t *request, struct page *page, GError **error)
{
	if (metric->only_arm)
		request = json_object_get(request, metric->only_arm);

	g_autoptr(json_t) all =
		loaded->session ? metric->rows(loaded, request, error) : json_array();

	if (!all)
		return NULL;

	json_t *rows = json_array();

	page->total = json_array_size(all);
	for (size_t i = page->start;
	     i < page->total && (!page->count || page->returned < page->count);
	     i++, page->returned++)
		json_array_append_new(
			rows, select_columns(metric, json_array_get(all, i),
		                             json_object_get(request, metric->columns_key)));
	return reply_choice(metric->reply_choice, rows);
}

static json_t *read_page(const struct loaded *loaded, json_t *request, struct page *page,
                         GError **error)
{
	const char *choice = request_choice(request, "port", &request);

	if (g_str_equal(choice, "collective_communications"))
		return reply_choice("collective_communications_metrics",
		                    collective_metrics(loaded, request, page, error));
	for (size_t i = 0; i < G_N_ELEMENTS(stock_metrics); i++)
		if (g_str_equal(choice, stock_metrics[i].choice))
			return stock_page(&stock_metrics[i], loaded, request, page, error);
	return request_refuse_choice("choice", choice, error);
}

json_t *answer_get_metrics(struct appliance *appliance, json_t *request, GError **error)
{
	json_t *pagination = json_object_get(request, "pagination");
	struct page page = {.start = json_integer_value(json_object_get(pagination, "start")),
	                    .count = json_integer_value(json_object_get(pagination, "count"))};
	json_t *reply = read_page(appliance_loaded(appliance), request, &page, error);

	/* Clients with the extension refuse any reply without all three. */
	if (reply)
		json_object_set_new(reply, "pagination",
		                    json_pack("{sI sI sI}", "number_of_rows_returned",
		                              (json_int_t)page.returned, "total_rows",
		                              (json_int_t)MIN(page.total, UINT32_MAX),
		                              "start_index", (json_int_t)page.start));
	return reply;
}
