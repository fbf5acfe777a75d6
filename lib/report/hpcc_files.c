/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/hpcc_files.h"

#include "base/log.h"
#include "report/database.h"
#include "report/file.h"

/* The flows that started, in nanoseconds on the clock of HPCC's files, which begin at 2 s. */
static const char started[] =
	"started AS (SELECT *, rowid AS place, CAST(round(1e3 * fct_us) AS INTEGER) AS fct_ns,"
	" CAST(round(1e3 * start_us) AS INTEGER) + 1000000000 *"
	" (SELECT ifnull(max(skipped_s), 2) FROM flow_summary) AS start_ns"
	" FROM flow_times WHERE start_us NOT NULL)";

/* ns-3 needs them in order of time. */
static const char flow_lines[] =
	"SELECT line FROM (SELECT count(*) AS line, -1 AS start_ns, 0 AS place FROM started"
	" UNION ALL SELECT format('%d %d %d %d %d %d.%09d', src, dst, priority, tag, bytes,"
	" start_ns / 1000000000, start_ns % 1000000000), start_ns, place FROM started)"
	" ORDER BY start_ns, place";

/* Node 258 is 11.1.2.1, and the flows of each two nodes count their source ports from 10000. */
static const char fct_lines[] =
	"SELECT format('%08x %08x %d %d %d %d %d %d',"
	" 0x0b000001 + 256 * src, 0x0b000001 + 256 * dst,"
	" port % 65536, tag, bytes, start_ns, fct_ns, round(1e3 * ideal_fct_us))"
	" FROM (SELECT *, 9999 + row_number() OVER (PARTITION BY src, dst ORDER BY start_ns, place)"
	" AS port FROM started) WHERE fct_ns NOT NULL AND role != 'warm-up'"
	" ORDER BY start_ns + fct_ns, place";

bool hpcc_files_check(const struct hpcc_files *files, const char *other, bool overwrite,
                      GError **error)
{
	if (file_is_same(other, files->flows) || file_is_same(other, files->fct))
		return input_error(error, "%s: would be replaced by the file of %s", other,
		                   file_is_same(other, files->fct) ? "--hpcc-fct" : "--hpcc-flows");
	if (file_is_same(files->flows, files->fct))
		return input_error(error, "--hpcc-flows and --hpcc-fct name the same file");
	return file_may_create(files->flows, overwrite, error) &&
	       file_may_create(files->fct, overwrite, error);
}

static bool write_lines(struct database *database, const char *query, const char *path,
                        bool overwrite, GError **error)
{
	if (!path)
		return true;

	g_autoptr(sqlite3_stmt) lines =
		database_prepare(database, error, "WITH %s %s", started, query);
	FILE *file = lines ? file_create(path, overwrite, error) : NULL;

	if (!file)
		return false;
	while (sqlite3_step(lines) == SQLITE_ROW)
		fprintf(file, "%s\n", sqlite3_column_text(lines, 0));
	if (database_finished(database, error))
		return file_close(file, path, error);
	file_finish(file, path, NULL);
	file_settle(path, NEW_FILE_UNWANTED);
	return false;
}

static void warn_of_unfinished(struct database *database, const char *path)
{
	g_autoptr(sqlite3_stmt) count = database_query(
		database,
		"SELECT count(*) FROM flow_times WHERE fct_us IS NULL AND role != 'warm-up'");

	if (database_step(database, count) && sqlite3_column_int(count, 0))
		log_warning("%s: the format has no line for a flow that never finished, so "
		            "percentiles taken from the file leave out %d of the flows",
		            path, sqlite3_column_int(count, 0));
}

bool hpcc_files_write(const struct hpcc_files *files, struct results *results, bool overwrite,
                      GError **error)
{
	struct database *database = results_database(results);

	if (!hpcc_files_wanted(files))
		return true;
	if (!database_has_rows(database, "flow_summary"))
		return input_error(
			error,
			"%s: the run has no flow_times; only `rocemu flows` and the replay of "
			"a flow list give them",
			hpcc_files_flag(files));
	if (files->fct)
		warn_of_unfinished(database, files->fct);
	return write_lines(database, flow_lines, files->flows, overwrite, error) &&
	       write_lines(database, fct_lines, files->fct, overwrite, error);
}
