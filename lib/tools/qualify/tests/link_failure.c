/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/qualify/tests/link_failure.h"

#include "otg/codec/builder.h"
#include "report/query.h"

static bool joins_same_switches(struct row a, struct row b)
{
	return g_str_equal(row_cell(a, "switch_name").text, row_cell(b, "switch_name").text) &&
	       !g_strcmp0(row_cell(a, "peer").text, row_cell(b, "peer").text);
}

bool link_failure_choose(struct link_failure *failure, struct trial *trial)
{
	g_autoptr(rows_t) ports =
		results_read(session_results(trial->session),
	                     &(struct row_query){.table = "switch_ports"}, NULL, NULL);
	int64_t most_frames = 0, index = 0;
	size_t busiest = 0;

	for (size_t i = 0; ports && i < rows_count(ports); i++) {
		struct row port = rows_get(ports, i);

		if (row_cell(port, "peer_tier").integer &&
		    row_cell(port, "frames_tx").integer > most_frames) {
			most_frames = row_cell(port, "frames_tx").integer;
			busiest = i;
		}
	}
	if (!most_frames)
		return false;

	struct row port = rows_get(ports, busiest);

	for (size_t i = 0; i < busiest; i++)
		index += joins_same_switches(rows_get(ports, i), port);
	failure->link = json_pack("{s[ss] sI}", "link", row_cell(port, "switch_name").text,
	                          row_cell(port, "peer").text, "index", (json_int_t)index);
	return true;
}

/* A fault with no time is there from the start. */
static void add_fault(json_t *testbed, json_t *link, const char *action, json_t *at_ns)
{
	json_t *fault = json_pack("{ss so*}", "action", action, "at_ns", at_ns);

	json_object_update(fault, link);
	json_array_append_new(list_in(json_object_get(testbed, "fabric"), "faults"), fault);
}

static void restore_tester(struct link_failure *failure, struct test_run *run)
{
	if (!failure->original)
		return;
	engine_close(failure->faulty.engine);
	testbed_free((struct testbed *)failure->faulty.testbed);
	run->tester = g_steal_pointer(&failure->original);
}

bool link_failure_plan(struct link_failure *failure, struct test_run *run, bool up, double at_us)
{
	if (!failure->link || run->error)
		return !run->error;
	restore_tester(failure, run);

	g_autoptr(json_t) document = json_deep_copy(run->tester->testbed->document);

	if (up)
		add_fault(document, failure->link, "down", NULL);
	add_fault(document, failure->link, up ? "up" : "down", json_integer(llround(at_us * 1e3)));

	struct testbed *testbed = testbed_from_json(document, &run->error);

	if (!testbed)
		return false;
	failure->original = run->tester;
	failure->faulty = *run->tester;
	failure->faulty.testbed = testbed;
	failure->faulty.engine = engine_open(testbed, &run->error);
	run->tester = &failure->faulty;
	return !run->error;
}

bool link_failure_cause(struct link_failure *failure, struct test_run *run, bool up)
{
	const struct tester *tester = run->tester;
	const char *state = up ? "up" : "down";
	struct hook_call call = {state, failover_test.name, state,
	                         up ? NULL : tester->is_interrupted};
	g_autoptr(GError) error = NULL;

	if (failure->link)
		return true;

	g_autoptr(GString) output = hook_run(&tester->link_command, &call, &error);

	/* A program that failed may yet have taken the link down. */
	failure->is_down = !up;
	if (output)
		return true;
	test_doubt_tester(run, "the link could not be set %s: %s", state, error->message);
	if (up)
		g_ptr_array_add(
			tester->warnings,
			g_strdup_printf("the link of the failover test may still be down: %s",
		                        error->message));
	return false;
}

void link_failure_end(struct link_failure *failure, struct test_run *run)
{
	if (failure->is_down)
		link_failure_cause(failure, run, true);
	restore_tester(failure, run);
	g_clear_pointer(&failure->link, json_decref);
}
