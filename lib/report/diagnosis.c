/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/diagnosis.h"

#include <math.h>

#include "base/text.h"
#include "report/database.h"

#define PARAGRAPH_COLUMNS 96

/* What the sentences below draw on. */
static const char facts[] =
	"longest AS (SELECT *, format('%.1f%% of ideal at %,d bytes', ideal, data_size) AS reached"
	"  FROM (SELECT * FROM summary ORDER BY iterations * completion_time DESC LIMIT 1)),"
	" lost(trims, drops) AS (SELECT total(frames * (reason = 'trimmed')),"
	"  total(frames * (reason != 'trimmed')) FROM drops WHERE reason != 'not_ours'),"
	" dropped(frames, despite) AS (SELECT trims + drops, iif(trims + drops, ', despite ', '')"
	"  || iif(trims, format('trims (%,d)', trims), '') || iif(trims AND drops, ' and ', '')"
	"  || iif(drops, format('drops (%,d)', drops), '') FROM lost)";

/* For a run that lost no time to speak of. The first that gives a row gives the sentence. */
static const char *const healthy_sentences[] = {
	"iif(ideal_time > 0, format('A step took %.1f%% %s than on an ideal network%s.',"
	" abs(avg(network_cost)), iif(avg(network_cost) < 0, 'less time', 'longer'), despite),"
	" 'The steps have no ideal time to compare with.') FROM steps, dropped HAVING count(*)",

	"format('The hosts'' interconnect carried %.0f%% of the payload,"
	" so bus bandwidth (%s) is not the network''s alone.',"
	" 100.0 * interconnect_bytes / (interconnect_bytes + network_bytes), reached)"
	" FROM longest WHERE interconnect_bytes > 0",

	"format('The line rate was the limit: bus bandwidth reached %s%s.', reached, despite)"
	" FROM longest, dropped WHERE ideal",

	"format('No sender lost over 5%% of its time%s.', despite) FROM dropped"
	" WHERE EXISTS (SELECT * FROM raw_flows WHERE frames_tx > 0)"
	" OR EXISTS (SELECT * FROM qpairs WHERE qp_name NOT NULL AND (frames_tx OR frames_rx))",

	/* `rocemu switch` knows nothing of the senders. */
	"format('The switch forwarded %,d frames, and dropped %s.', sum(frames_tx),"
	" iif(frames, format('%,d', frames), 'none'))"
	" FROM switch_ports, dropped HAVING sum(frames_rx) > 0",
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
	return NULL;
}

struct rows *diagnosis_rows(struct results *results)
{
	struct database *database = results_database(results);
	struct rows *rows = rows_new(NULL);

	/* Cut to a tenth, not rounded, so that a headline can still round it correctly. */
	if (database_has(database, "diagnosis", NULL))
		database_add_rows(database, rows,
		                  "SELECT cause, CAST(10 * share AS INT) / 10.0 AS share, place, "
		                  "evidence, advice FROM diagnosis");
	return rows;
}

char *diagnosis_headline(const struct rows *rows, size_t index)
{
	struct row row = rows_get(rows, index);

	return g_strdup_printf("%s, %.0f%% of the lost time, at %s", row_text(row, "cause"),
	                       round(row_cell(row, "share").real), row_text(row, "place"));
}

/* As comment lines, broken between words. */
static void print_paragraph(const char *indent, const char *text, FILE *out)
{
	g_autofree char *safe = excerpt(text, SIZE_MAX);
	g_auto(GStrv) words = g_strsplit(safe, " ", -1);
	int column = fprintf(out, "#%s", indent);
	bool in_flags = false;

	for (char **word = words; *word; word++) {
		if (word > words && !in_flags && column + strlen(*word) >= PARAGRAPH_COLUMNS)
			column = fprintf(out, "\n#%s", indent) - 1;
		column += fprintf(out, " %s", *word);
		in_flags ^= strchr(*word, '`') && strchr(*word, '`') == strrchr(*word, '`');
	}
	fputc('\n', out);
}

void diagnosis_print(const struct rows *rows, FILE *out)
{
	for (size_t i = 0; i < rows_count(rows); i++) {
		struct row row = rows_get(rows, i);
		g_autofree char *headline = diagnosis_headline(rows, i);

		print_paragraph("  ", headline, out);
		print_paragraph("    ", row_text(row, "evidence"), out);
		print_paragraph("    ", row_text(row, "advice"), out);
	}
}

static char *first_text(struct database *database, const char *query)
{
	g_autoptr(sqlite3_stmt) row = database_query(database, "WITH %s SELECT %s", facts, query);

	return database_step(database, row) ? g_utf8_make_valid(database_text(row, 0) ?: "", -1)
	                                    : NULL;
}

char *diagnosis_of_slowdown(struct results *results)
{
	static const char sentence[] =
		"format('Of %,d flow%s, %s, and %s.%s', flows, iif(flows = 1, '', 's'),"
		" iif(p50 IS NULL, 'the median one never finished',"
		"  format('the median slowdown was %.2f', p50)),"
		" iif(p99 IS NULL, 'p99 is unknown', format('p99 was %.2f', p99)),"
		" iif(unfinished, format(' %,d never finished.', unfinished), ''))"
		" FROM flow_summary WHERE flows";
	struct database *database = results_database(results);

	return database_has(database, "flow_summary", NULL) ? first_text(database, sentence) : NULL;
}

/* Lost time is not the news if flows are missing. */
static char *verdict_of_flows(struct database *database)
{
	static const char sentence[] =
		"iif(unfinished, format('%,d of %,d flows had not finished when the run ended.',"
		" unfinished, flows), format('The flows lost under 5%% of their time%s.', despite))"
		" FROM flow_summary, dropped"
		" WHERE unfinished OR (end_ms AND NOT EXISTS (SELECT * FROM diagnosis))";

	return database_has(database, "flow_summary", NULL) ? first_text(database, sentence) : NULL;
}

char *diagnosis_of(struct results *results)
{
	struct database *database = results_database(results);
	const struct outcome *outcome = &results_facts(results)->outcome;
	char *sentence = verdict_of(outcome);

	if (sentence)
		return sentence;
	if (outcome->verdict.generator_limited)
		return g_strdup("The tester was the limit: a core fell behind the line rate, so "
		                "these figures do not show what the network can do.");
	if (!database_has(database, "diagnosis", NULL))
		return g_strdup("This file has no diagnosis: an earlier release wrote it.");
	sentence = verdict_of_flows(database)
	                   ?: first_text(database,
	                                 "format('The run lost most time (%.0f%%) to %s, at %s.', "
	                                 "share, cause, place) FROM diagnosis");
	for (size_t i = 0; !sentence && i < G_N_ELEMENTS(healthy_sentences); i++)
		sentence = first_text(database, healthy_sentences[i]);
	return sentence ?: g_strdup("No traffic was measured.");
}

const char *diagnosis_clock(struct results *results)
{
	const char *clock = results_facts(results)->outcome.clock ?: "";

	if (results_facts(results)->outcome.verdict.fast_forward)
		return "virtual clock with fast-forward (the built-in fabric: steady spans are "
		       "estimated, the rest is simulated)";
	if (strcmp(clock, "virtual") == 0)
		return "virtual clock (the built-in fabric: simulated, not measured)";
	if (strcmp(clock, "predicted") == 0)
		return "flow-level model (predicted, not measured)";
	return strcmp(clock, "wall") == 0 ? "wall clock (DPDK ports)"
	                                  : "no clock (nothing was sent)";
}
