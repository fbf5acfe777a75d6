/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/baseline.h"

#include "tools/qualify/reports/json.h"
#include "tools/qualify/statistics.h"

/* Other figures, such as a threshold or a count of pauses, can only be said to have changed. */
static const char *const higher_is_better[] = {
	"absorbed_bytes",
	"absorbed_us",
	"bus_bw_gbytes_per_s",
	"bystander_percent",
	"delivered_percent",
	"headroom_bytes",
	"ideal_percent",
	"jain_index",
	"lossless_burst_frames",
	"slowest_port_percent",
	"throughput_percent",
	"victim_percent",
	NULL,
};

static const char *const lower_is_better[] = {
	"affected_flows",
	"convergence_ms",
	"depth_frames",
	"detect_ms",
	"deviation_percent",
	"lost_frames",
	"lost_percent",
	"max_latency_us",
	"max_us",
	"mean_latency_us",
	"min_us",
	"needed_bytes",
	"network_cost_percent",
	"outage_ms",
	"p50_us",
	"p99.9_us",
	"p99_us",
	"paused_bystanders",
	"reordered_percent",
	"restore_ms",
	"retransmitted_frames",
	"slowed_flows",
	"step_ms",
	NULL,
};

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* NaN if there is no such number. */
static double number_of(const json_t *object, const char *key)
{
	double number;

	return json_to_real(json_object_get(object, key), &number) ? number : NAN;
}

static bool is_verdict(const char *text)
{
	for (enum test_verdict verdict = TEST_PASS; verdict <= TEST_SKIPPED; verdict++)
		if (g_str_equal(text, test_verdict_name(verdict)))
			return true;
	return false;
}

static bool check_test(const json_t *test, size_t index, GError **error)
{
	json_t *figures = json_object_get(test, "figures"), *figure;
	size_t i;

	if (!text_of(test, "name") || !text_of(test, "verdict") || !json_is_array(figures))
		return input_error(
			error, "tests[%zu]: the test needs a name, a verdict and a list of figures",
			index);
	if (!is_verdict(text_of(test, "verdict")))
		return input_error(
			error, "tests[%zu].verdict: must be pass, fail, inconclusive or skipped",
			index);
	json_array_foreach (figures, i, figure) {
		if (!text_of(figure, "case") || !text_of(figure, "figure") ||
		    !(number_of(figure, "runs") >= 1) || isnan(number_of(figure, "mean")))
			return input_error(error,
			                   "tests[%zu].figures[%zu]: the figure needs the texts "
			                   "case and figure, and the numbers mean and runs",
			                   index, i);
		/* One run has none. */
		if (number_of(figure, "runs") > 1 && !(number_of(figure, "deviation") >= 0))
			return input_error(
				error,
				"tests[%zu].figures[%zu].deviation: must be a number that "
				"is not negative",
				index, i);
	}
	return true;
}

static bool check_document(const json_t *document, GError **error)
{
	json_t *tests = json_object_get(document, "tests"), *test;
	size_t index;

	if (!json_array_size(tests) || !json_is_object(json_object_get(document, "tester")))
		return input_error(error, "the file holds no test of a qualification; give a file "
		                          "that rocemu qualify wrote with --save or --json");
	if (number_of(document, "format") != QUALIFY_JSON_FORMAT)
		return input_error(error, "format: this release reads only format %d",
		                   QUALIFY_JSON_FORMAT);
	json_array_foreach (tests, index, test)
		if (!check_test(test, index, error))
			return false;
	return true;
}

json_t *baseline_load(const char *path, GError **error)
{
	if (g_str_has_suffix(path, ".html")) {
		input_error(
			error,
			"--baseline: %s is a web page; give the file that --save or --json wrote",
			path);
		return NULL;
	}

	g_autoptr(json_t) document = json_read_file(path, error);

	if (document && check_document(document, error))
		return g_steal_pointer(&document);
	if (document)
		g_prefix_error(error, "%s: ", path);
	g_prefix_error(error, "--baseline: ");
	return NULL;
}

static void warn_of_difference(struct qualify_report *report, const char *what)
{
	g_ptr_array_add(
		report->outcome.warnings,
		g_strdup_printf(
			"--baseline differs in %s, so figures may change for that reason alone",
			what));
}

static bool values_differ(const json_t *before, const json_t *now)
{
	double first, second;

	if (before && now && json_to_real(before, &first) && json_to_real(now, &second))
		return fabs(first - second) > fabs(first) * 1e-11;
	return before != now && !json_equal(before, now);
}

/* A key that a baseline of an earlier release lacks was off there. */
static void compare_setup(struct qualify_report *report, const json_t *before, const json_t *now,
                          const char *const *keys)
{
	for (; *keys; keys++) {
		json_t *earlier = json_object_get(before, *keys),
		       *value = json_object_get(now, *keys);

		if (values_differ(earlier, value) && (earlier || !json_is_false(value)))
			warn_of_difference(report, *keys);
	}
}

void baseline_attach(struct qualify_report *report, json_t *baseline, const char *path)
{
	g_autofree char *shown = excerpt(path, SIZE_MAX);
	g_autoptr(json_t) now = qualify_tester_json(report);
	json_t *before = json_object_get(baseline, "tester");

	report->baseline =
		json_pack("{ss ss*}", "file", shown, "started", text_of(baseline, "started"));
	if (g_strcmp0(text_of(baseline, "clock"), report->outcome.clock))
		warn_of_difference(report, "its clock");
	if (json_array_size(json_object_get(before, "ports")) != g_strv_length(report->locations))
		warn_of_difference(report, "the number of ports");
	else if (values_differ(json_object_get(before, "ports"), json_object_get(now, "ports")))
		warn_of_difference(report, "the locations of its ports");
	compare_setup(report, before, now,
	              (const char *const[]){"speed_gbps", "frame_bytes", "cc", "routed", "vlan",
	                                    "rx_reordering", NULL});
	compare_setup(report, json_object_get(baseline, "profile"), report->profile,
	              (const char *const[]){"lossless_dscp", "lossy_dscp", "settle_us", NULL});
}

static json_t *test_named_in(const json_t *baseline, const char *name)
{
	json_t *test;
	size_t index;

	json_array_foreach (json_object_get(baseline, "tests"), index, test)
		if (g_str_equal(text_of(test, "name"), name))
			return test;
	return NULL;
}

static bool is_figure(const json_t *figure, struct row row)
{
	return g_str_equal(text_of(figure, "case"), row_cell(row, "case").text) &&
	       g_str_equal(text_of(figure, "figure"), row_cell(row, "figure").text);
}

static struct sample sample_of(const json_t *figure)
{
	double runs = number_of(figure, "runs");

	return (struct sample){number_of(figure, "mean"),
	                       runs > 1 ? number_of(figure, "deviation") : 0, runs};
}

static const char *change_of(const char *figure, bool rose)
{
	if (g_strv_contains(higher_is_better, figure))
		return rose ? "better" : "worse";
	if (g_strv_contains(lower_is_better, figure))
		return rose ? "worse" : "better";
	return "changed";
}

static void compare_figure(struct test_result *test, struct row row, const json_t *earlier,
                           double noise_percent)
{
	g_autoptr(json_t) figure = row_to_json(row);
	struct sample before = sample_of(earlier), now = sample_of(figure);
	double noise =
		fmax(chance_difference(&before, &now), fabs(before.mean) * noise_percent / 100);

	/* A baseline holds 12 digits. */
	if (fabs(now.mean - before.mean) <= noise + fabs(before.mean) * 1e-11)
		return;
	rows_add(test->changes, ROW(row_cell(row, "case"), row_cell(row, "figure"),
	                            real_cell("before", before.mean), real_cell("now", now.mean),
	                            real_cell("noise", noise),
	                            text_cell("change", change_of(text_of(figure, "figure"),
	                                                          now.mean > before.mean))));
}

static void compare_verdict(struct test_result *test, const char *before)
{
	const char *now = test_verdict_name(test->verdict), *change = "changed";

	if (g_str_equal(before, now))
		return;
	if (test->verdict == TEST_PASS)
		change = "better";
	else if (test->verdict == TEST_FAIL ||
	         (test->verdict == TEST_SKIPPED && g_str_equal(before, "pass")))
		change = "worse";
	rows_add(test->changes, ROW(text_cell("case", "all"), text_cell("figure", "verdict"),
	                            text_cell("before", before), text_cell("now", now),
	                            text_cell("change", change)));
}

static json_t *settings_in(const json_t *profile, const char *test)
{
	return json_object_get(json_object_get(profile, "tests"), test);
}

/* A key that only judges figures. The other "max_" keys also set how long a trial is. */
static bool is_limit(const char *key)
{
	static const char *const limits[] = {"headroom_bytes",
	                                     "kmax_bytes",
	                                     "kmin_bytes",
	                                     "max_cost_percent",
	                                     "max_depth_frames",
	                                     "max_lost_percent",
	                                     "max_p99_us",
	                                     "pmax",
	                                     "required",
	                                     "xoff_bytes",
	                                     "detect_ms",
	                                     "restore_ms",
	                                     NULL};

	return g_str_has_prefix(key, "min_") || g_strv_contains(limits, key);
}

/* A baseline of an earlier release lacks the newer keys. */
static bool settings_differ(json_t *before, const json_t *now)
{
	const char *key;
	json_t *value;

	json_object_foreach (before, key, value) {
		json_t *other = json_object_get(now, key);

		if (other && !is_limit(key) && values_differ(value, other))
			return true;
	}
	return false;
}

static int tests_compared(const struct qualify_report *report)
{
	return (int)json_integer_value(json_object_get(report->baseline, "tests_compared"));
}

void baseline_compare(struct qualify_report *report, struct test_result *test, json_t *baseline,
                      double noise_percent)
{
	json_t *earlier = test_named_in(baseline, test->name), *figure;
	g_autofree char *settings = g_strdup_printf("the settings of %s", test->name);
	size_t index;

	if (!earlier) {
		g_ptr_array_add(
			report->outcome.warnings,
			g_strdup_printf(
				"--baseline lacks the %s test, so that test is not compared",
				test->name));
		return;
	}
	json_object_set_new(report->baseline, "tests_compared",
	                    json_integer(tests_compared(report) + 1));
	if (settings_differ(settings_in(json_object_get(baseline, "profile"), test->name),
	                    settings_in(report->profile, test->name)))
		warn_of_difference(report, settings);
	compare_verdict(test, text_of(earlier, "verdict"));
	/* Such figures may be the tester's doing. */
	if (test->verdict == TEST_INCONCLUSIVE ||
	    g_str_equal(text_of(earlier, "verdict"), test_verdict_name(TEST_INCONCLUSIVE)))
		return;
	for (size_t i = 0; i < rows_count(test->figures); i++)
		json_array_foreach (json_object_get(earlier, "figures"), index, figure)
			if (is_figure(figure, rows_get(test->figures, i)))
				compare_figure(test, rows_get(test->figures, i), figure,
				               noise_percent);
}

const char *baseline_change(const struct test_result *test, const char *case_name,
                            const char *figure)
{
	for (size_t i = 0; i < rows_count(test->changes); i++) {
		struct row row = rows_get(test->changes, i);

		if (g_str_equal(row_cell(row, "case").text, case_name) &&
		    g_str_equal(row_cell(row, "figure").text, figure))
			return row_cell(row, "change").text;
	}
	return NULL;
}

static bool got_worse(const struct test_result *test)
{
	for (size_t i = 0; i < rows_count(test->changes); i++)
		if (g_str_equal(row_cell(rows_get(test->changes, i), "change").text, "worse"))
			return true;
	return false;
}

char *baseline_summary(const struct qualify_report *report)
{
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned worse = 0;

	for (guint i = 0; i < report->tests->len; i++)
		if (got_worse(qualify_test_at(report, i)))
			g_string_append_printf(names, "%s%s", worse++ ? ", " : ": ",
			                       qualify_test_at(report, i)->name);
	return g_strdup_printf(
		"Against the baseline %s, %u of %d compared tests got worse beyond the noise%s",
		text_of(report->baseline, "file"), worse, tests_compared(report), names->str);
}
