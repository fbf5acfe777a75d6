/* SPDX-License-Identifier: BSD-3-Clause */
#include "tools/perftest/perftest.h"

#include "base/compiler.h"
#include "base/index.h"
#include "base/stop_signal.h"
#include "nic/qp.h"
#include "tools/perftest/exchange.h"
#include "tools/perftest/plan.h"
#include "tools/perftest/table.h"

#define BUFFER_ADDRESS 0x10000000

TABLE_DEFINE(perftest, PERFTEST_COLUMNS, "One row for a test against a stock perftest");

struct perftest {
	struct waiter waiter;
	struct perftest_settings settings;
	struct plan *plan;
	struct engine *engine;
	struct session *session;
	struct exchange exchange;
	struct plan_qp *qps; /* the plan's, once they are connected */
	uint64_t frames_heard;
	uint64_t rnr_naks_heard; /* by the time of the last of those */
	double seconds;
};

static struct qp_counters total_counters(struct perftest *test)
{
	const struct snapshot *snapshot = session_snapshot(test->session);
	struct qp_counters total = {0};

	for (uint32_t i = 0; i < test->plan->qp_count; i++)
		qp_counters_add_compact(&total, &snapshot->qps[i].counters);
	return total;
}

/* The flows of a broken session look as if they had ended. */
static bool check_session(const struct session *session, GError **error)
{
	const GPtrArray *errors = session_errors(session);

	return !session_is_broken(session) ||
	       run_error(error, "%s", (const char *)errors->pdata[errors->len - 1]);
}

static bool poll_session(struct perftest *test, GError **error)
{
	session_poll(test->session);
	if (!check_session(test->session, error))
		return false;

	struct qp_counters total = total_counters(test);
	uint64_t frames = total.source.ack_rx + total.destination.frames_rx;
	const struct snapshot *snapshot = session_snapshot(test->session);

	if (frames != test->frames_heard) {
		test->waiter.heard_at = g_get_monotonic_time();
		test->rnr_naks_heard = total.source.nack_rnr_rx;
	}
	test->frames_heard = frames;
	for (uint32_t i = 0; i < test->plan->qp_count; i++)
		if (snapshot->qps[i].failure)
			return run_error(error, "QP %u to %s: %s%s",
			                 test->qps[i].settings.local.number,
			                 ip_text(&test->qps[i].settings.remote_ip).text,
			                 qp_failure_text(snapshot->qps[i].failure),
			                 snapshot->qps[i].failure == QP_RETRIES_EXCEEDED && !frames
			                         ? " (does the peer run with -c UC or UD, which "
			                           "rocemu lacks?)"
			                         : "");
	return !test->settings.is_client || modes_check_server(&total, error);
}

static bool give_up_waiting(struct perftest *test, GError **error)
{
	double seconds = (double)test->settings.wait / PS_PER_S;

	if (test->session && total_counters(test).source.nack_rnr_rx > test->rnr_naks_heard)
		return run_error(error, "the peer posted no receive for %g s (--wait)", seconds);
	return run_error(error,
	                 "nothing came from the peer for %g s (--wait): do both sides run the same "
	                 "test, with the same -q and -R? rocemu lacks -b and the latency tests",
	                 seconds);
}

static bool wait_briefly(struct waiter *waiter, GError **error)
{
	struct perftest *test = CONTAINER_OF(waiter, struct perftest, waiter);

	if (!test->session)
		g_usleep(1000);
	else if (!poll_session(test, error))
		return false;
	if (stop_was_asked())
		return run_error(error, "interrupted");
	if ((time_ps)(g_get_monotonic_time() - waiter->heard_at) * PS_PER_US > test->settings.wait)
		return give_up_waiting(test, error);
	return true;
}

static struct perftest_keys own_keys(const struct perftest *test, uint32_t qp)
{
	return (struct perftest_keys){.qp = test->qps[qp].settings.local,
	                              .gid = test->plan->nics[0].settings.ip,
	                              .reads = test->settings.reads};
}

/* perftest repeats its keys wherever it needs a barrier. */
static bool pass_barriers(struct perftest *test, uint32_t count, GError **error)
{
	struct perftest_keys own = own_keys(test, 0), ignored;

	while (count--)
		if (!exchange_keys(&test->exchange, &own, &ignored, error))
			return false;
	return true;
}

static bool greet(struct perftest *test, GError **error)
{
	uint32_t mtu = test->plan->nics[0].ib_mtu;

	if (!exchange_greetings(&test->exchange, &mtu, error))
		return false;
	for (uint32_t i = 0; i < test->settings.qps; i++)
		test->qps[i].settings.mtu = mtu;
	return true;
}

static bool check_reachable(const struct perftest *test, const struct ip_addr *peer, GError **error)
{
	const struct nic_settings *nic = &test->plan->nics[0].settings;

	if (ip_is_v4(peer) != ip_is_v4(&nic->ip) ||
	    (!test->settings.has_gateway && !ip_same_subnet(&nic->ip, peer, nic->prefix)))
		return input_error(
			error,
			"--ip: the peer's address, %s, is out of the emulated NIC's reach: give "
			"--gateway, or choose another GID with the peer's -x",
			ip_text(peer).text);
	return true;
}

static bool learn_keys(struct perftest *test, uint32_t index, GError **error)
{
	struct qp_settings *qp = &test->qps[index].settings;
	struct perftest_keys own = own_keys(test, index), keys;

	if (!exchange_keys(&test->exchange, &own, &keys, error))
		return false;
	if (!test->exchange.handshake->connect_qps) {
		qp->remote = keys.qp;
		qp->remote_ip = keys.gid;
		/* Each side issues as many READs as the other's keys allow. */
		qp->remote.terms = (struct qp_terms){.stated = true,
		                                     .reads_served = test->settings.reads,
		                                     .reads_issued = test->settings.reads,
		                                     .rnr_retries = RNR_RETRY_FOREVER};
	}
	qp->remote.terms.reads_served = (uint8_t)MIN(qp->remote.terms.reads_served, keys.reads);
	qp->remote.address = keys.qp.address;
	qp->remote.key = keys.qp.key;
	return check_reachable(test, &qp->remote_ip, error);
}

static bool open_session(struct perftest *test, struct run_options options, GError **error)
{
	test->session = session_open(test->engine, test->plan, &options, error);
	return test->session != NULL;
}

static void add_flows(struct perftest *test)
{
	const struct perftest_settings *settings = &test->settings;
	struct plan *plan = test->plan;

	plan->roce_flows = plan_alloc(plan, settings->qps, sizeof(*plan->roce_flows));
	for (uint32_t i = 0; i < settings->qps; i++)
		plan->roce_flows[plan->roce_flow_count++] =
			(struct plan_roce_flow){.name = test->qps[i].name,
		                                .qp = i,
		                                .verb = settings->verb,
		                                .message_bytes = settings->message_bytes,
		                                .message_count = perftest_iterations(settings)};
}

/* A plan is immutable, so the session that only carried the exchange gives way to another. */
static bool load_qps(struct perftest *test, GError **error)
{
	if (test->session)
		session_close(g_steal_pointer(&test->session));
	test->plan->qps = test->qps;
	test->plan->qp_count = test->settings.qps;
	if (test->settings.is_client)
		add_flows(test);
	if (!open_session(test, run_request_options(&test->settings.run), error))
		return false;
	for (uint32_t i = 0; i < test->settings.qps; i++)
		while (!session_snapshot(test->session)->qps[i].ready)
			if (!wait_briefly(&test->waiter, error))
				return false;
	return true;
}

static bool connect_qps(struct perftest *test, GError **error)
{
	struct handshake *handshake = test->exchange.handshake;

	test->waiter.heard_at = g_get_monotonic_time();
	if (handshake->connect_qps &&
	    !open_session(test,
	                  (struct run_options){.unshaped = test->settings.run.options.unshaped},
	                  error))
		return false;
	if (!handshake->connect(handshake, error) || !greet(test, error))
		return false;
	if (handshake->connect_qps &&
	    !(pass_barriers(test, 1, error) &&
	      handshake->connect_qps(handshake, test->qps, error) && pass_barriers(test, 1, error)))
		return false;
	for (uint32_t i = 0; i < test->settings.qps; i++)
		if (!learn_keys(test, i, error))
			return false;
	return load_qps(test, error);
}

static bool is_sending(struct perftest *test)
{
	g_autofree bool *running = session_running_flows(test->session);

	return memchr(running, true, test->settings.qps);
}

static bool send_traffic(struct perftest *test, GError **error)
{
	uint32_t flows[PERFTEST_MAX_QPS], count = test->settings.qps;
	time_ps start = session_snapshot(test->session)->time, elapsed = 0;
	time_ps duration = test->settings.run.options.duration ?: TIME_NEVER;

	for (uint32_t i = 0; i < count; i++)
		flows[i] = i;
	session_set_flows(test->session, flows, count, true);
	do {
		if (!wait_briefly(&test->waiter, error))
			return false;
		elapsed = session_snapshot(test->session)->time - start;
		if (elapsed >= duration) {
			session_set_flows(test->session, flows, count, false);
			duration = TIME_NEVER;
		}
		if (!test->exchange.handshake->poll(test->exchange.handshake, error))
			return false;
	} while (is_sending(test));
	test->seconds = (double)elapsed / PS_PER_S;
	return poll_session(test, error);
}

/* Until the client's next barrier. It is answered last, as some modes begin only after it. */
static bool serve_traffic(struct perftest *test, GError **error)
{
	struct handshake *handshake = test->exchange.handshake;
	uint8_t keys[HANDSHAKE_MAX_MESSAGE];

	if (!handshake->receive(handshake, keys, handshake->keys_bytes, error) ||
	    !poll_session(test, error))
		return false;

	struct qp_counters total = total_counters(test);
	struct perftest_keys own = own_keys(test, 0);

	test->waiter.heard_at = g_get_monotonic_time();
	handshake->write_keys(&own, keys);
	return modes_check_client(test->settings.verb, &total,
	                          &session_snapshot(test->session)->ports[0], error) &&
	       handshake->send(handshake, keys, handshake->keys_bytes, error);
}

static bool measure(struct perftest *test, GError **error)
{
	bool sends = test->settings.verb == VERB_SEND;

	if (!pass_barriers(test, test->settings.qps + 1 + sends, error))
		return false;
	if (test->settings.is_client ? !send_traffic(test, error) || !pass_barriers(test, 1, error)
	                             : !serve_traffic(test, error))
		return false;
	if (!sends &&
	    !(exchange_reports(&test->exchange, test->settings.message_bytes,
	                       total_counters(test).source.messages_sent, test->seconds, error) &&
	      pass_barriers(test, 1, error)))
		return false;
	return poll_session(test, error);
}

static struct perftest_row summarise(struct perftest *test, const char *peer)
{
	struct qp_counters total = total_counters(test);
	struct perftest_row row = perftest_row_absent();
	bool is_client = test->settings.is_client;

	row.role = is_client ? "client" : "server";
	row.peer = peer;
	row.mtu = test->qps[0].settings.mtu;
	row.messages = (int64_t)(is_client ? total.source.messages_sent
	                                   : total.destination.messages_received);
	row.frames_tx = (int64_t)total.source.frames_tx;
	row.frames_rx = (int64_t)total.destination.frames_rx;
	row.frames_retx = (int64_t)total.source.frames_retx;
	row.nack_tx = (int64_t)total.destination.nack_tx;
	row.nack_rx = (int64_t)total.source.nack_rx;
	row.timeouts = (int64_t)total.source.timeouts;
	if (is_client)
		row.message_bytes = test->settings.message_bytes;
	if (test->seconds > 0) {
		row.seconds = test->seconds;
		row.gbps = (double)row.messages * (double)row.message_bytes * 8 / row.seconds / 1e9;
	}
	return row;
}

struct results *perftest_run(struct perftest *test, bool *passed, GError **error)
{
	g_autoptr(GError) failure = NULL;

	*passed = connect_qps(test, &failure) && measure(test, &failure);

	/* A peer on TCP notices a failure by the connection's end. */
	if ((*passed || (test->session && test->exchange.handshake->connect_qps)) &&
	    !test->exchange.handshake->disconnect(test->exchange.handshake))
		*passed = run_error(&failure, "the peer goes on to another message size: it runs "
		                              "with -a, which rocemu lacks");
	if (!test->session || !test->plan->qp_count) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return NULL;
	}

	struct address_text peer = ip_text(&test->qps[0].settings.remote_ip);
	struct perftest_row row = summarise(test, peer.text);
	struct results *results = session_results(test->session);
	enum outcome_status ending = stop_was_asked() ? OUTCOME_MANUAL : OUTCOME_FAILURE;

	*passed = *passed && check_session(test->session, &failure);
	results_replace(results, perftest_table(), 0, &row);

	g_autofree char *lost_link = session_lost_link(test->session);

	if (failure && lost_link && !g_str_has_prefix(failure->message, lost_link))
		g_prefix_error(&failure, "%s; then ", lost_link);
	if (*passed)
		facts_set_status(results_facts(results), OUTCOME_SUCCESS, NULL);
	else
		facts_set_error(results_facts(results), ending, failure->message);
	return results_commit(results, error) ? results : NULL;
}

/* The numbers are not from the seed: a peer may remember those of the last run. */
static void make_qps(struct perftest *test, uint32_t first_number)
{
	struct plan *plan = test->plan;
	struct random random = random_stream(test->settings.run.options.seed, 0);

	test->qps = plan_alloc(plan, test->settings.qps, sizeof(*test->qps));
	for (uint32_t i = 0; i < test->settings.qps; i++) {
		g_autofree char *name = g_strdup_printf("qp%u", i);

		test->qps[i] = (struct plan_qp){
			.name = plan_text(plan, name),
			.peer_name = "perftest",
			.remote = NO_INDEX,
			.settings = {.local = {.number = first_number + i,
		                               .first_psn = g_random_int() & PSN_MASK,
		                               .address = BUFFER_ADDRESS,
		                               .key = g_random_int()},
		                     .udp_source_port = (uint16_t)(0xc000 | random_next(&random)),
		                     .data_class = plan->nics[0].data_class},
		};
	}
}

static bool prepare(struct perftest *test, const struct testbed *testbed, GError **error)
{
	const struct perftest_settings *settings = &test->settings;
	uint32_t qp_number = (uint32_t)g_random_int_range(0x100, 0xf000);

	test->plan = perftest_plan(settings, testbed, error);
	if (!test->plan || (settings->rdma_cm && settings->is_client &&
	                    !check_reachable(test, &settings->address, error)))
		return false;
	test->engine = engine_open(testbed, error);
	if (!test->engine || !perftest_fit_mtu(test->plan, engine_max_frame(test->engine), error))
		return false;
	make_qps(test, qp_number + 1);
	test->exchange.handshake =
		settings->rdma_cm ? cm_handshake_new(settings, &test->waiter, test->plan, qp_number)
				  : tcp_handshake_new(settings, &test->waiter);
	return true;
}

struct perftest *perftest_open(const struct perftest_settings *settings,
                               const struct testbed *testbed, GError **error)
{
	struct perftest *test = g_new(struct perftest, 1);

	*test = (struct perftest){
		.waiter.wait = wait_briefly,
		.settings = *settings,
		.exchange = {.waiter = &test->waiter, .is_client = settings->is_client}};
	if (prepare(test, testbed, error))
		return test;
	perftest_close(test);
	return NULL;
}

void perftest_close(struct perftest *test)
{
	if (test->session)
		session_close(test->session);
	if (test->exchange.handshake)
		test->exchange.handshake->free(test->exchange.handshake);
	if (test->engine)
		engine_close(test->engine);
	if (test->plan)
		plan_free(test->plan);
	g_free(test);
}
