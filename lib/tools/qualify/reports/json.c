/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/reports/json.h"

#include "report/file.h"
#include "tools/qualify/statistics.h"

#define JSON_DIGITS 12

json_t *qualify_tester_json(const struct qualify_report *report)
{
	json_t *ports = json_array();

	for (char **location = report->locations; *location; location++)
		json_array_append_new(ports, json_string(*location));
	return json_pack(
		"{so si si ss sb sb sI so* ss}", "ports", ports, "speed_gbps", report->speed_gbps,
		"frame_bytes", (int)report->frame_bytes, "cc", report->cc, "routed", report->routed,
		"rx_reordering", report->rx_reordering, "seed", (json_int_t)report->seed, "vlan",
		report->vlan >= 0 ? json_integer(report->vlan) : NULL, "host", g_get_host_name());
}

static json_t *chart_to_json(const struct test_chart *chart)
{
	if (!chart->points)
		return NULL;
	return json_pack("{ss ss ss so}", "kind", chart->kind == CHART_BARS ? "bars" : "lines", "x",
	                 chart->x_label, "y", chart->y_label, "points",
	                 rows_to_json(chart->points));
}

static json_t *loss_bound_to_json(uint64_t frames)
{
	if (!frames)
		return NULL;
	return json_pack("{sI sf si}", "frames", (json_int_t)frames, "loss_rate",
	                 loss_rate_ruled_out(frames), "confidence_percent", CONFIDENCE_PERCENT);
}

static json_t *test_to_json(const struct test_result *test)
{
	return json_pack(
		"{ss ss ss ss ss ss so so so so* so so so so*}", "name", test->name, "about",
		test->about, "verdict", test_verdict_name(test->verdict), "message", test->message,
		"method", test->method, "command", test->command, "diagnosis",
		rows_to_json(test->diagnosis), "figures", rows_to_json(test->figures), "limits",
		rows_to_json(test->limits), "loss_bound", loss_bound_to_json(test->unlost_frames),
		"counters", rows_to_json(test->counters), "remarks", json_texts(test->remarks),
		"changes", rows_to_json(test->changes), "chart", chart_to_json(&test->chart));
}

void qualify_print_json(const struct qualify_report *report, FILE *out)
{
	const struct outcome *outcome = &report->outcome;
	json_t *tests = json_array();

	for (guint i = 0; i < report->tests->len; i++)
		json_array_append_new(tests, test_to_json(qualify_test_at(report, i)));

	g_autoptr(json_t) object = json_pack(
		"{si ss ss ss so so ss? ss ss so sO? sO? sO sO? so}", "format", QUALIFY_JSON_FORMAT,
		"version", ROCEMU_VERSION, "status", outcome_status_name(outcome->status), "clock",
		outcome->clock, "warnings", json_texts(outcome->warnings), "errors",
		json_texts(outcome->errors), "suite", report->suite, "started", report->started,
		"finished", report->finished, "tester", qualify_tester_json(report), "device",
		report->device, "testbed", report->testbed, "profile", report->profile, "baseline",
		report->baseline, "tests", tests);

	json_dumpf(object, out, JSON_REAL_PRECISION(JSON_DIGITS) | JSON_ENSURE_ASCII);
	fputc('\n', out);
}

bool qualify_write_json(const struct qualify_report *report, const char *path, bool overwrite,
                        GError **error)
{
	FILE *out = file_create(path, overwrite, error);

	if (!out)
		return false;
	qualify_print_json(report, out);
	return file_close(out, path, error);
}
