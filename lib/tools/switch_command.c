/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/switch_command.h"

#include "base/log.h"
#include "base/stop_signal.h"
#include "report/file.h"
#include "tools/overrides.h"
#include "tools/soft_switch.h"

static bool forward(struct soft_switch *soft, const struct testbed *testbed,
                    const struct switch_options *options, struct results *results, GError **error)
{
	catch_stop_signals();
	log_note("the switch is forwarding; press Ctrl-C to stop it and print its tables");
	soft_switch_run(soft, options->duration ?: TIME_NEVER, stop_was_asked);

	uint64_t lost = soft_switch_report(soft, results_rows(results));
	struct facts *facts = results_facts(results);

	facts_set_run(facts, options->seed, "wall");
	facts_set_testbed(facts, testbed->document);
	facts_set_status(facts, OUTCOME_SUCCESS, NULL);
	facts_set_verdict(facts, (struct tester_verdict){VERDICT_SWITCH, .tester_drops = lost});
	return results_commit(results, error) &&
	       output_print(results, &options->output, stdout, error);
}

bool switch_command(const struct switch_options *options, GError **error)
{
	if (!file_may_create(options->out, options->overwrite, error))
		return false;

	struct testbed *testbed =
		overridden_testbed_alone(options->testbed, options->set, NULL, error);
	struct soft_switch *soft = testbed ? soft_switch_open(testbed, options->seed, error) : NULL;
	struct results *results =
		soft ? results_create(options->out, options->overwrite, error) : NULL;
	bool done = results && forward(soft, testbed, options, results, error);

	soft_switch_close(soft);
	g_clear_pointer(&results, results_close);
	testbed_free(testbed);
	return done;
}
