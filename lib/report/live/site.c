/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/live/site.h"

#include "report/live/prometheus.h"
#include "report/live/sample_rows.h"

/* Embedded by meson.build. */
extern const unsigned char live_html[], live_css[], live_js[], page_css[], dom_js[];

#define CSS_TYPE "text/css; charset=utf-8"
#define SCRIPT_TYPE "text/javascript; charset=utf-8"

static const struct live_resource resources[] = {
	{"/", "text/html; charset=utf-8", .text = live_html},
	{"/live/page.css", CSS_TYPE, .text = page_css},
	{"/live/live.css", CSS_TYPE, .text = live_css},
	{"/live/dom.js", SCRIPT_TYPE, .text = dom_js},
	{"/live/live.js", SCRIPT_TYPE, .text = live_js},
	{"/live/sample.json", "application/json", .format = live_json},
	{"/metrics", PROMETHEUS_TYPE, .format = live_prometheus},
};

const struct live_resource *live_resource_at(const char *path)
{
	for (size_t i = 0; i < G_N_ELEMENTS(resources); i++)
		if (strcmp(resources[i].path, path) == 0)
			return &resources[i];
	return NULL;
}

char *live_resource_text(const struct live_resource *resource, struct live_monitor *monitor)
{
	if (resource->text)
		return g_strdup((const char *)resource->text);

	const struct live_sample *sample = live_monitor_latest(monitor);
	char *text = resource->format(sample);

	live_sample_unref(sample);
	return text;
}
