/* SPDX-License-Identifier: BSD-3-Clause */
/* What a session writes of itself: facts, totals and the verdict. */

#include "record/diagnosis/diagnosis.h"
#include "session/session.h"
#include "session/state.h"

/* A backend's tables hold totals, which each report replaces. */
struct replacing_sink {
	struct row_sink sink;
	struct results *results;
	GHashTable *replaced;
	struct network_use network;
};

static void replace_rows(struct row_sink *sink, const struct table *table, const void *row)
{
	struct replacing_sink *self = CONTAINER_OF(sink, struct replacing_sink, sink);
	struct row_sink *rows = results_rows(self->results);

	/* The ports' rows of `drops` have just been written. */
	if (table != drops_table() && g_hash_table_add(self->replaced, (void *)table))
		results_clear_table(self->results, table->name);
	rows->put(rows, table, row);
	self->network.sink.put(&self->network.sink, table, row);
}

void session_write_facts(struct session *session)
{
	struct facts *facts = results_facts(session->results);

	facts_set_run(facts, session->options.seed, session->backend->ops->name);
	facts_set_config(facts, session->plan->config);
	facts_set_testbed(facts, session->engine->testbed->document);
	/* What a file says if its run is killed. */
	facts_set_error(facts, OUTCOME_FAILURE, "the run did not reach its end");
	facts_set_warnings(facts, session->warnings);
}

void session_commit(struct session *session)
{
	g_autoptr(GError) error = NULL;

	if (!results_commit(session->results, &error) ||
	    (session->pcap && !pcap_file_flush(session->pcap, &error)))
		session_break(session, error);
	session->committed_us = g_get_monotonic_time();
}

static uint64_t tester_drops(const struct session *session)
{
	uint64_t frames = 0;

	for (enum drop_reason reason = 0; reason < DROP_REASON_COUNT; reason++)
		for (uint32_t port = 0; drop_is_testers(reason) && port < session->plan->port_count;
		     port++)
			frames += session->snapshot->ports[port].drops[reason];
	return frames;
}

static void write_totals(struct session *session)
{
	g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
	struct replacing_sink rows = {
		.sink = {replace_rows}, .results = session->results, .replaced = replaced};
	struct backend_verdict verdict;

	network_use_init(&rows.network, session->plan);
	recorder_totals(session->recorder, session_snapshot(session));
	session->backend->ops->report(session->backend, &rows.sink, &verdict);
	recorder_diagnose(session->recorder, session->snapshot, &rows.network,
	                  (struct run_ending){session_now(session), session->workload.begun,
	                                      session->workload.state != RUN_SUCCESS,
	                                      verdict.generator_limited});
	network_use_clear(&rows.network);

	g_autofree char *warning = recorder_warning(session->recorder);

	if (warning)
		session_warn(session, "%s", warning);
	if (verdict.generator_limited)
		session_warn(session, "a core could not keep up with the line rate: these figures "
		                      "measure the generator, not the network; lower the speed, or "
		                      "give the testbed more `cores`");
	if (verdict.records_lost)
		session_warn(session, "measurements came faster than they could be stored, and "
		                      "some were lost: the data_chunk, flows and series tables and "
		                      "the FCT percentiles are incomplete");
	if (verdict.captured_frames_lost)
		session_warn(session, "frames came faster than they could be captured: the capture "
		                      "is incomplete");

	struct tester_verdict whole = {.scope = VERDICT_RUN,
	                               .generator_limited = verdict.generator_limited,
	                               .tester_drops = tester_drops(session),
	                               .records_lost = verdict.records_lost,
	                               .tells_of_skipping = true};

	whole.fast_forward = session_frames_skipped(session, &whole.frames_skipped);
	facts_set_verdict(results_facts(session->results), whole);
}

static void check_totals_are_whole(struct session *session)
{
	struct backend *backend = session->backend;
	g_autoptr(GError) error = NULL;

	if (backend->ops->is_whole && !backend->ops->is_whole(backend, &error))
		session_break(session, error);
}

static void write_status(struct session *session)
{
	enum outcome_status status = OUTCOME_SUCCESS;

	if (session->errors->len)
		status = OUTCOME_FAILURE;
	else if (session->interrupted || session->workload.state == RUN_MANUAL)
		status = OUTCOME_MANUAL;
	facts_set_status(results_facts(session->results), status, session->errors);
	facts_set_warnings(results_facts(session->results), session->warnings);
}

struct results *session_results(struct session *session)
{
	write_totals(session);
	check_totals_are_whole(session);
	if (!session->unattended)
		write_status(session);
	session_commit(session);
	if (session->broken)
		write_status(session);
	return session->results;
}
