/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The kinds of metric. Each makes rows that are messages, with OTG's names and units. */

#include "otg/proto/metrics.pb-c.h"
#include "otg/server/appliance.h"

struct page {
	uint32_t start;
	uint32_t count; /* 0: all */
	uint64_t total; /* rows that pass the request's filter, on all pages */
	GPtrArray *rows;
};

/* Count a row that passes the filter, and say whether it is to be made and added. */
static inline bool page_counts_in(struct page *page)
{
	uint64_t place = page->total++;

	return place >= page->start && (!page->count || place - page->start < page->count);
}

/* These take their own arm of the request, need a session, and give every column. */
bool port_metrics(const struct loaded *loaded, const void *request, struct page *page,
                  GError **error);
bool raw_flow_metrics(const struct loaded *loaded, const void *request, struct page *page,
                      GError **error);
bool roce_flow_metrics(const struct loaded *loaded, const void *request, struct page *page,
                       GError **error);
bool roce_ipv4_peer_metrics(const struct loaded *loaded, const void *request, struct page *page,
                            GError **error);
bool roce_ipv6_peer_metrics(const struct loaded *loaded, const void *request, struct page *page,
                            GError **error);

/* One page of a table. `request` is the arm for that table. */
bool collective_metrics(const struct loaded *loaded, const char *table, const void *request,
                        const ProtobufCMessageDescriptor *row_type, struct page *page,
                        GError **error);

static inline double in_ns(time_ps time)
{
	return (double)time / PS_PER_NS;
}

/* The sum is of whole nanoseconds, so its mean can lie just outside the exact extremes. */
static inline double mean_ns(const struct delay_stats *delays)
{
	double mean = (double)delays->sum_ns / (double)delays->count;

	return CLAMP(mean, in_ns(delays->min), in_ns(delays->max));
}
