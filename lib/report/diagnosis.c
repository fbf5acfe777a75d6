/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/diagnosis.h"

#include "report/database.h"

/* Headers, ACKs and the latency of a few steps take the rest. */
#define LINE_RATE_PERCENT 95

/* The row that took longest says most about the run. */
#define MAIN_ROW " FROM (SELECT * FROM summary ORDER BY iterations * completion_time DESC LIMIT 1)"
#define REACHED "format('%%.1f%%%% of ideal at %%,d bytes', ideal, data_size)"

/*
 * Whether loss can explain that row. A few frames sent again do not outweigh pauses and CNPs,
 * unless they waited for a time-out.
 */
#define LOSS_MATTERS                                                                          \
	"NOT EXISTS (SELECT *" MAIN_ROW                                                       \
	" AS main WHERE frames_retx = 0 OR pfc_rx + cnp_rx > 0 AND"                           \
	" (SELECT sum(timeouts) = 0 AND 100 * sum(frames_retx) < sum(frames_tx) FROM qpairs " \
	"WHERE data_size = main.data_size AND operation IS main.operation))"

/* Each rule gives its sentence, or NULL if it does not apply. */
typedef char *rule_fn(struct results *results);

static char *first_text(json_t *rows)
{
	char *text = g_strdup(json_string_value(json_object_get(json_array_get(rows, 0), "text")));

	json_decref(rows);
	return text;
}

static char *failure(struct results *results)
{
	json_t *errors = json_object_get(results->facts, "errors");
	const char *cause = json_string_value(json_array_get(errors, 0));

	if (strcmp(results_text(results, "status", "failure"), "failure") != 0)
		return NULL;
	return cause ? g_strdup_printf("The run failed: %s.", cause) : g_strdup("The run failed.");
}

static char *slow_generator(struct results *results)
{
	json_t *verdict = json_object_get(results->facts, "verdict");

	if (!json_is_true(json_object_get(verdict, "generator_limited")))
		return NULL;
	return g_strdup("The tester was the limit: a core fell behind the line rate, so these "
	                "figures do not show what the network can do.");
}

/* `which` is an SQL condition on `drops`. */
static char *dropped(struct results *results, const char *opening, const char *which)
{
	return first_text(database_rows(results,
	                                "SELECT format('%s dropped %%,d frame%%s (%%s%%s at %%s), "
	                                "and %%,d %%s sent again.',"
	                                " total, iif(total = 1, '', 's'), iif(most = total, '', "
	                                "'above all, '), reason, place,"
	                                " again, iif(again = 1, 'was', 'were')) AS text"
	                                " FROM (SELECT reason, place, sum(frames) AS most, "
	                                "sum(sum(frames)) OVER () AS total"
	                                "  FROM drops WHERE %s GROUP BY reason, place),"
	                                " (SELECT sum(frames_retx) AS again FROM ports) WHERE most "
	                                "> 0 ORDER BY most DESC LIMIT 1",
	                                opening, which));
}

static char *tester_loss(struct results *results)
{
	return dropped(
		results, "The tester was the limit, not the network: it",
		"side = 'tester' AND reason NOT IN ('impairment', 'rx_buffer', 'port_down')");
}

static char *network_loss(struct results *results)
{
	return dropped(results, "Loss limited the run: the network",
	               "side = 'network' AND reason != 'not_ours' AND " LOSS_MATTERS);
}

static char *intended_loss(struct results *results)
{
	return dropped(results, "Loss limited the run: as configured, the tester",
	               "side = 'tester' AND " LOSS_MATTERS);
}

static char *interconnect(struct results *results)
{
	return first_text(database_rows(
		results,
		"SELECT format('The hosts'' interconnect carried %%.0f%%%% of the payload, so bus "
		"bandwidth (%%s) is not the network''s alone.',"
		" 100.0 * interconnect_bytes / (interconnect_bytes + network_bytes), " REACHED
		") AS text" MAIN_ROW " WHERE interconnect_bytes > 0 AND ideal >= %d",
		LINE_RATE_PERCENT));
}

static char *line_rate(struct results *results)
{
	return first_text(database_rows(results,
	                                "SELECT format('The line rate was the limit: bus bandwidth "
	                                "reached %%s%%s.', " REACHED ","
	                                " (SELECT format(', despite drops (%%,d)', sum(frames)) "
	                                "FROM drops HAVING sum(frames))) AS text" MAIN_ROW
	                                " WHERE ideal >= %d",
	                                LINE_RATE_PERCENT));
}

/* The root sends a copy to every other rank, and bus bandwidth counts only one. */
static char *broadcast(struct results *results)
{
	return first_text(database_rows(
		results,
		"SELECT format('The line rate was the limit: the root sends %%d copies over its "
		"link, so bus bandwidth is %%s.', ranks - 1, " REACHED ") AS text" MAIN_ROW
		" WHERE collective = 'broadcast_parallel' AND ideal * (ranks - 1) >= %d",
		LINE_RATE_PERCENT));
}

static char *retransmission(struct results *results)
{
	return first_text(database_rows(
		results,
		"SELECT format('Retransmission limited the run: %%,d frames were sent again, "
	        "although no drop was seen here;"
		" the network lost, reordered or long delayed frames.', sum(frames_retx)) AS text"
		" FROM ports HAVING sum(frames_retx) > 0 AND " LOSS_MATTERS));
}

static char *congestion(struct results *results)
{
	return first_text(database_rows(
		results,
		"SELECT format('Congestion limited the run%%s: senders received %%,d pause frames "
	        "and %%,d CNPs, and %%s received the most.',"
		" (SELECT ' to ' || " REACHED MAIN_ROW
		" WHERE ideal NOT NULL), sum(pause_frames_rx), sum(cnp_rx), port_name) AS text,"
		" max(pause_frames_rx + cnp_rx) AS most FROM ports HAVING most > 0 AND NOT EXISTS "
	        "(SELECT *" MAIN_ROW " WHERE pfc_rx + cnp_rx = 0)"));
}

static char *unshaped(struct results *results)
{
	return first_text(database_rows(
		results, "SELECT 'The run was unshaped, so the processor or the device was the "
			 "limit.' AS text FROM ports WHERE link_speed IS NULL LIMIT 1"));
}

static char *waiting(struct results *results)
{
	return first_text(database_rows(
		results, "SELECT format('Waiting limited the run to %%s: no sender was paused, "
	                 "slowed or made to resend, so the rest"
			 " went in latency between steps and in sharing links.', " REACHED
			 ") AS text" MAIN_ROW " WHERE ideal NOT NULL"));
}

static char *offered_load(struct results *results)
{
	return first_text(database_rows(
		results, "SELECT iif(lost, format('%%,d frames of the raw flows did not arrive, "
	                 "and no drop was seen here.', lost),"
			 " 'Nothing held the senders back: none was paused, slowed or made to "
	                 "resend.') AS text"
			 " FROM ports, (SELECT sum(max(frames_tx - frames_rx, 0)) AS lost FROM "
	                 "raw_flows) WHERE frames_tx + frames_rx > 0 LIMIT 1"));
}

char *diagnosis_of(struct results *results)
{
	static rule_fn *const rules[] = {
		failure,   slow_generator, tester_loss,   interconnect,   line_rate,
		broadcast, network_loss,   intended_loss, retransmission, congestion,
		unshaped,  waiting,        offered_load};

	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
		char *sentence = rules[i](results);

		if (sentence)
			return sentence;
	}
	if (strcmp(results_text(results, "clock", ""), "predicted") == 0)
		return g_strdup("This is a prediction: no traffic was sent.");
	return g_strdup("No traffic was measured.");
}

const char *diagnosis_clock(struct results *results)
{
	const char *clock = results_text(results, "clock", "");

	if (strcmp(clock, "virtual") == 0)
		return "virtual clock (the built-in fabric: simulated, not measured)";
	if (strcmp(clock, "predicted") == 0)
		return "flow-level model (predicted, not measured)";
	return strcmp(clock, "wall") == 0 ? "wall clock (DPDK ports)"
	                                  : "no clock (nothing was sent)";
}
