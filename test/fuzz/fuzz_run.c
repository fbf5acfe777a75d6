/* SPDX-License-Identifier: BSD-3-Clause */
/* A config, with its testbed under one more key. What is accepted must run, and stop. */
#include "mutate.h"
#include "otg/plan/plan.h"
#include "otg/proto/config.pb-c.h"
#include "session/session.h"

#define POLLS 8
#define MOST_RANKS 32 /* more would only be slow */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static json_t *first_testbed(void)
{
	return json_pack("{si s{s{ss si si} si si sf s{si si sf} s{sf s{si si}}} s{s[{ss si}]}}",
	                 "format", 1, "fabric", "topology", "kind", "leaf_spine", "leaves", 2,
	                 "spines", 2, "link_delay_ns", 500, "buffer_bytes", 1 << 22, "loss", 0.001,
	                 "ecn", "kmin_bytes", 9000, "kmax_bytes", 90000, "pmax", 0.5, "pfc",
	                 "alpha", 0.5, "watchdog", "detect_ns", 90000, "restore_ns", 90000, "nic",
	                 "slow_receivers", "location", "1", "drain_gbps", 50);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
	g_autoptr(json_t) document = json_read_text((const char *)data, size, NULL);
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);

	if (!json_is_object(document))
		return size;
	if (seed % 16 == 0 && !json_object_get(document, "testbed"))
		json_object_set_new(document, "testbed", first_testbed());
	else
		mutate_document(document, &otg__config__descriptor, random);
	return mutate_store(document, data, size, max_size);
}

static bool has_polls_left(struct session *session G_GNUC_UNUSED, void *polls)
{
	return ++*(unsigned *)polls < POLLS;
}

static void run(const struct testbed *testbed, const struct plan *plan)
{
	struct run_options options = {.seed = 1, .threads = 1, .keep_transfers = true};
	struct engine *engine = engine_open(testbed, NULL);
	struct session *session = session_open(engine, plan, &options, NULL);
	unsigned polls = 0;

	if (session)
		session_run(session, has_polls_left, &polls);
	session_close(session);
	engine_close(engine);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(json_t) config = json_read_text((const char *)data, size, NULL);
	struct testbed *testbed = testbed_from_json(json_object_get(config, "testbed"), NULL);
	struct plan *plan = NULL;

	json_object_del(config, "testbed");
	/* No device is opened, and no plug-in loaded. */
	if (config && testbed && !testbed->devices && !strchr(testbed->cc, '/'))
		plan = otg_plan(config, testbed, NULL, NULL);
	if (plan && plan->workload.rank_count <= MOST_RANKS)
		run(testbed, plan);
	plan_free(plan);
	testbed_free(testbed);
	return 0;
}
