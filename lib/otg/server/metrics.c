/* SPDX-License-Identifier: BSD-3-Clause */
/* get_metrics: which kind, which columns and which page. */

#include "otg/codec/reflect.h"
#include "otg/server/handlers.h"
#include "otg/server/metric_rows.h"
#include "otg/server/request.h"

struct stock_metric {
	const char *choice;
	const char *only_arm; /* of a request that has a choice of its own, or NULL */
	const char *columns_key;
	const char *reply_choice;
	bool (*add_rows)(const struct loaded *loaded, const void *request, struct page *page,
	                 GError **error);
};

static const struct stock_metric stock_metrics[] = {
	{"port", NULL, "column_names", "port_metrics", port_metrics},
	{"flow", NULL, "metric_names", "flow_metrics", raw_flow_metrics},
	{"rocev2_flow", "per_qp", "column_names", "rocev2_flow_per_qp_metrics", roce_flow_metrics},
	{"rocev2_ipv4", "per_peer", "column_names", "rocev2_ipv4_per_peer_metrics",
         roce_ipv4_peer_metrics},
	{"rocev2_ipv6", "per_peer", "column_names", "rocev2_ipv6_per_peer_metrics",
         roce_ipv6_peer_metrics},
};

/* Move the page's rows to the list `name` of `holder`, which is the reply or a message in it. */
static void deliver(Otg__MetricsResponse *reply, void *holder, const char *name, struct page *page)
{
	/* Clients with the extension refuse any reply without all three. */
	Otg__MetricsPaginationResponse *pagination = otg_inner(reply, "pagination");

	OTG_SET(pagination, number_of_rows_returned, page->rows->len);
	OTG_SET(pagination, total_rows, (uint32_t)MIN(page->total, UINT32_MAX));
	OTG_SET(pagination, start_index, page->start);
	otg_choose(holder, name);
	otg_take_list(holder, name, page->rows);
}

static bool answer_stock(const struct stock_metric *metric, const struct loaded *loaded,
                         void *request, struct page *page, Otg__MetricsResponse *reply,
                         GError **error)
{
	if (metric->only_arm)
		request = otg_inner(request, metric->only_arm);
	if (loaded->session && !metric->add_rows(loaded, request, page, error))
		return false;
	request_select_columns(request, metric->columns_key,
	                       message_field(&reply->base, metric->reply_choice)->descriptor,
	                       page->rows);
	deliver(reply, reply, metric->reply_choice, page);
	return true;
}

static bool answer_collective(const struct loaded *loaded, void *request, struct page *page,
                              Otg__MetricsResponse *reply, GError **error)
{
	const char *configured =
		loaded->plan->workload.is_mix ? "mix_of_collectives" : "single_collective";
	const char *workload = request_choice(request, configured, &request);

	if (!g_str_equal(workload, configured))
		return input_error(
			error, "collective_communications.choice: the config has no %s; ask for %s",
			workload, configured);

	const char *table = request_choice(request, "summary", &request);
	void *tables = otg_choose(otg_choose(reply, "collective_communications_metrics"), workload);

	if (loaded->session &&
	    !collective_metrics(loaded, table, request, message_field(tables, table)->descriptor,
	                        page, error))
		return false;
	deliver(reply, tables, table, page);
	return true;
}

static bool answer(const struct loaded *loaded, void *request, struct page *page,
                   Otg__MetricsResponse *reply, GError **error)
{
	const char *choice = request_choice(request, "port", &request);

	if (g_str_equal(choice, "collective_communications"))
		return answer_collective(loaded, request, page, reply, error);
	for (size_t i = 0; i < G_N_ELEMENTS(stock_metrics); i++)
		if (g_str_equal(choice, stock_metrics[i].choice))
			return answer_stock(&stock_metrics[i], loaded, request, page, reply, error);
	return request_refuse_choice("choice", choice, error);
}

void *answer_get_metrics(struct appliance *appliance, void *request, GError **error)
{
	const Otg__MetricsPagination *pagination = otg_inner(request, "pagination");
	g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(otg_free);
	struct page page = {.start = pagination->start, .count = pagination->count, .rows = rows};
	void *reply = OTG_NEW(metrics_response);

	if (!answer(appliance_loaded(appliance), request, &page, reply, error))
		g_clear_pointer(&reply, otg_free);
	return reply;
}
