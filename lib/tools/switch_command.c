/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/switch_command.h"

#include "base/log.h"
#include "tools/soft_switch.h"
#include "tools/stop_signal.h"

static bool forward(struct soft_switch *soft, const struct testbed *testbed,
                    const struct switch_options *options, struct results *results, GError **error)
{
	catch_stop_signals();
	log_note("the switch is forwarding; interrupt it for its tables");
	soft_switch_run(soft, options->duration ?: TIME_NEVER, stop_was_asked);

	json_int_t lost = (json_int_t)soft_switch_report(soft, results_rows(results));

	results_set(results, "version", json_string(ROCEMU_VERSION));
	results_set(results, "seed", json_integer((json_int_t)options->seed));
	results_set(results, "testbed", json_incref(testbed->document));
	results_set(results, "clock", json_string("wall"));
	results_set(results, "status", json_string("success"));
	results_set(results, "verdict", json_pack("{sI}", "tester_drops", lost));
	return results_commit(results, error) &&
	       output_print(results, &options->output, stdout, error);
}

bool switch_command(const struct switch_options *options, GError **error)
{
	struct testbed *testbed = testbed_load(options->testbed, error);
	struct soft_switch *soft = testbed ? soft_switch_open(testbed, options->seed, error) : NULL;
	struct results *results =
		soft ? results_create(options->out, options->overwrite, error) : NULL;
	bool done = results && forward(soft, testbed, options, results, error);

	soft_switch_close(soft);
	g_clear_pointer(&results, results_close);
	testbed_free(testbed);
	return done;
}
