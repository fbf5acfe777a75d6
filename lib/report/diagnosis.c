/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/diagnosis.h"

#include "metrics/drops.h"
#include "report/database.h"

#define SQL_ITEM(id, name, help) "'" name "', "
#define CONFIGURED_REASONS "(" CONFIGURED_DROPS(SQL_ITEM) "'')"

/* What the rules below draw on, after `longest_row`. */
static const char evidence[] =
	"longest AS (SELECT *, pfc_rx + cnp_rx > 0 AS congested,"
	"  format('%.1f%% of ideal at %,d bytes', ideal, data_size) AS reached"
	"  FROM summary WHERE rowid IN longest_row),"
	/* Headers, ACKs and the latency of a few steps take the rest. */
	" line(percent) AS (VALUES (95)),"
	/* A few frames sent again do not outweigh pauses and CNPs, unless they timed out. */
	" loss(matters) AS (SELECT NOT EXISTS (SELECT * FROM longest"
	"  WHERE frames_retx = 0 OR congested AND ("
	"   SELECT sum(timeouts) = 0 AND 100 * sum(frames_retx) < sum(frames_tx) FROM qpairs"
	"   WHERE data_size = longest.data_size AND operation IS longest.operation))),"
	" resent(frames) AS (SELECT sum(frames_retx) FROM ports),"
	" places AS (SELECT reason, place, sum(frames) AS frames,"
	"  iif(reason IN " CONFIGURED_REASONS ", 'config', side) AS cause"
	"  FROM drops WHERE reason != 'not_ours' AND frames > 0 GROUP BY reason, place),"
	" dropped AS (SELECT cause, max(frames),"
	"  format('dropped %,d frame%s (%s%s at %s)%s.', sum(frames),"
	"   iif(sum(frames) = 1, '', 's'), iif(count(*) = 1, '', 'above all, '), reason, place,"
	"   (SELECT format(', and senders sent %,d again', frames) FROM resent"
	"    WHERE frames NOT NULL)) AS account"
	"  FROM places GROUP BY cause)";

/* The first that gives a row gives the sentence. */
static const char *const rules[] = {
	"'The tester was the limit, not the network: it ' || account"
	" FROM dropped WHERE cause = 'tester'",

	"format('The hosts'' interconnect carried %.0f%% of the payload,"
	" so bus bandwidth (%s) is not the network''s alone.',"
	" 100.0 * interconnect_bytes / (interconnect_bytes + network_bytes), reached)"
	" FROM longest, line WHERE interconnect_bytes > 0 AND ideal >= line.percent",

	"format('The line rate was the limit: bus bandwidth reached %s%s.', reached,"
	" (SELECT format(', despite drops (%,d)', sum(frames)) FROM places HAVING count(*)))"
	" FROM longest, line WHERE ideal >= line.percent",

	"format('The line rate was the limit: the root sends %d copies over its link,"
	" so bus bandwidth is %s.', ranks - 1, reached) FROM longest, line"
	" WHERE collective = 'broadcast_parallel' AND ideal * (ranks - 1) >= line.percent",

	"'Loss limited the run: the network ' || account"
	" FROM dropped, loss WHERE cause = 'network' AND matters",

	"'Loss limited the run: as configured, the tester ' || account"
	" FROM dropped, loss WHERE cause = 'config' AND matters",

	"format('Retransmission limited the run: %,d frames were sent again, although no drop"
	" was seen here; frames were lost, reordered or long delayed on the way.', frames)"
	" FROM resent, loss WHERE frames > 0 AND matters",

	"format('Congestion limited the run%s: senders received %,d pause frames and %,d CNPs,"
	" and %s received the most.', (SELECT ' to ' || reached FROM longest WHERE ideal),"
	" sum(pause_frames_rx), sum(cnp_rx), port_name), max(pause_frames_rx + cnp_rx) AS most"
	" FROM ports HAVING most > 0 AND ifnull((SELECT congested FROM longest), 1)",

	"'The run was unshaped, so the processor or the device was the limit.'"
	" FROM ports WHERE link_speed IS NULL",

	"format('Waiting limited the run to %s: no sender was paused, slowed or made to resend,"
	" so the rest went in latency between steps and in sharing links.', reached)"
	" FROM longest WHERE ideal",

	"format('Loss limited the run: %,d frames of raw flows did not arrive.',"
	" sum(frames_tx - frames_rx)) FROM raw_flows WHERE loss > 0 HAVING count(*)",

	"'Nothing held the senders back: none was paused, slowed or made to resend.'"
	" FROM ports WHERE frames_tx + frames_rx > 0",

	/* `rocemu switch` knows nothing of the senders. */
	"format('The switch forwarded %,d frames, and dropped none.', sum(frames_tx))"
	" FROM switch_ports HAVING sum(frames_tx) > 0",
};

/* What the run's own verdict says, or NULL if that leaves it to the tables. */
static char *verdict_of(const struct outcome *outcome)
{
	if (outcome->status == OUTCOME_FAILURE)
		return g_strdup_printf("The run failed: %s.",
		                       outcome->errors->len
		                               ? (const char *)outcome->errors->pdata[0]
		                               : "it gave no cause");
	if (g_strcmp0(outcome->clock, "predicted") == 0)
		return g_strdup("This is a prediction: no traffic was sent.");
	if (outcome->verdict.generator_limited)
		return g_strdup("The tester was the limit: a core fell behind the line rate, so "
		                "these figures do not show what the network can do.");
	return NULL;
}

/* The size that took longest says most about the run. It is found once, for all the rules. */
static long long find_longest_row(struct database *database)
{
	g_autoptr(sqlite3_stmt) row = database_query(
		database,
		"SELECT rowid FROM summary ORDER BY iterations * completion_time DESC LIMIT 1");

	return database_step(database, row) ? sqlite3_column_int64(row, 0) : 0;
}

char *diagnosis_of(struct results *results)
{
	struct database *database = results_database(results);
	char *sentence = verdict_of(&results_facts(results)->outcome);
	long long longest = sentence ? 0 : find_longest_row(database);

	for (size_t i = 0; !sentence && i < G_N_ELEMENTS(rules); i++) {
		g_autoptr(sqlite3_stmt) rule = database_query(
			database, "WITH longest_row AS (VALUES (%lld)), %s SELECT %s", longest,
			evidence, rules[i]);

		if (database_step(database, rule))
			sentence = g_utf8_make_valid(
				(const char *)sqlite3_column_text(rule, 0) ?: "", -1);
	}
	return sentence ?: g_strdup("No traffic was measured.");
}

const char *diagnosis_clock(struct results *results)
{
	const char *clock = results_facts(results)->outcome.clock ?: "";

	if (strcmp(clock, "virtual") == 0)
		return "virtual clock (the built-in fabric: simulated, not measured)";
	if (strcmp(clock, "predicted") == 0)
		return "flow-level model (predicted, not measured)";
	return strcmp(clock, "wall") == 0 ? "wall clock (DPDK ports)"
	                                  : "no clock (nothing was sent)";
}
