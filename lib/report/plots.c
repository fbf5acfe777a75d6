/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/plots.h"

#include "report/chart/chart.h"
#include "report/database.h"

#define MOST_CURVES 8
#define CURVE_STEPS 200
#define MOST_ROWS 64 /* beyond this, neighbouring ranks share a cell */
#define TIME_CELLS 200
#define GBPS_PER_BYTE_PER_MS 8e-6

/* Empty but in a mix. */
#define JOB_NAME "ifnull(workload_set || ' #' || operation || ' ' || collective || ' ', '')"

char *plot_size_text(uint64_t bytes)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
	size_t unit = 0;

	for (; bytes && bytes % 1024 == 0 && unit + 1 < G_N_ELEMENTS(units); unit++)
		bytes /= 1024;
	return g_strdup_printf("%" G_GUINT64_FORMAT " %s", bytes, units[unit]);
}

static void add_curve(struct rows *points, const char *name, GArray *times)
{
	guint steps = MIN(times->len, CURVE_STEPS);

	g_array_sort(times, compare_doubles);
	for (guint step = 0; steps && step <= steps; step++) {
		uint64_t done = (uint64_t)times->len * step / steps;

		add_point(points, name, g_array_index(times, double, MAX(done, 1) - 1),
		          100.0 * (double)done / times->len);
	}
}

static GArray *flow_times(struct database *database, long long size, const char *job)
{
	static const char sql[] =
		"SELECT 1000 * completion_time_ms FROM flows"
		" WHERE data_size = %lld AND completion_time_ms > 0 AND " JOB_NAME " = %Q";
	g_autoptr(sqlite3_stmt) rows = database_query(database, sql, size, job);
	GArray *times = g_array_new(false, false, sizeof(double));

	while (database_step(database, rows)) {
		double time = sqlite3_column_double(rows, 0);

		g_array_append_val(times, time);
	}
	return times;
}

void plot_flow_times(struct results *results, const char *prefix, struct rows *points)
{
	static const char sql[] =
		"SELECT * FROM (SELECT data_size, " JOB_NAME " AS job FROM summary"
		" UNION SELECT data_size, " JOB_NAME " FROM qpairs WHERE data_size NOT NULL"
		" ORDER BY data_size DESC LIMIT %d) ORDER BY data_size, job DESC";
	struct database *database = results_database(results);
	g_autoptr(sqlite3_stmt) sizes = database_query(database, sql, MOST_CURVES);

	while (database_step(database, sizes)) {
		long long size = sqlite3_column_int64(sizes, 0);
		const char *job = database_text(sizes, 1) ?: "";
		g_autofree char *size_text = plot_size_text((uint64_t)size);
		g_autofree char *name = g_strconcat(prefix, job, size_text, NULL);
		g_autoptr(GArray) times = flow_times(database, size, job);

		add_curve(points, name, times);
	}
}

static uint32_t ranks_per_row(const struct plot_scope *scope)
{
	return scope->rank_count / MOST_ROWS +
	       (scope->rank_count % MOST_ROWS > 0 || !scope->rank_count);
}

static unsigned row_of(sqlite3_stmt *rows, int column, const struct plot_scope *scope)
{
	return MIN((uint32_t)sqlite3_column_int64(rows, column) / ranks_per_row(scope),
	           MOST_ROWS - 1);
}

/* The first rank of a row. */
static double row_edge(unsigned row, const struct plot_scope *scope)
{
	return fmin((double)row * ranks_per_row(scope), scope->rank_count);
}

static void add_cell(struct rows *cells, double x, double x2, unsigned row, double value,
                     const struct plot_scope *scope)
{
	rows_add(cells,
	         ROW(real_cell("x", x), real_cell("x2", x2), real_cell("y", row_edge(row, scope)),
	             real_cell("y2", row_edge(row + 1, scope) - 1), real_cell("value", value)));
}

struct rows *plot_rank_pairs(struct results *results, const struct plot_scope *scope)
{
	struct database *database = results_database(results);
	g_autoptr(sqlite3_stmt) rows =
		database_query(database,
	                       "SELECT source_rank, destination_rank, payload_bytes, "
	                       "completion_time_ms FROM data_chunk WHERE %s",
	                       scope->condition);
	struct pair {
		double bytes, ms;
	};
	g_autofree struct pair *pairs = g_new0(struct pair, (size_t)MOST_ROWS * MOST_ROWS);
	struct rows *cells = rows_new(NULL);

	while (database_step(database, rows)) {
		struct pair *pair =
			&pairs[row_of(rows, 0, scope) * MOST_ROWS + row_of(rows, 1, scope)];

		pair->bytes += sqlite3_column_double(rows, 2);
		pair->ms += sqlite3_column_double(rows, 3);
	}
	for (unsigned i = 0; i < MOST_ROWS * MOST_ROWS; i++)
		if (pairs[i].ms > 0)
			add_cell(cells, row_edge(i % MOST_ROWS, scope),
			         row_edge(i % MOST_ROWS + 1, scope) - 1, i / MOST_ROWS,
			         GBPS_PER_BYTE_PER_MS * pairs[i].bytes / pairs[i].ms, scope);
	return cells;
}

/* Share the bytes out evenly from `start` to `end`, which count in cells. */
static void spread(double *row, double start, double end, double bytes)
{
	if (!(start >= 0 && start < TIME_CELLS && end > start))
		return;
	for (unsigned cell = (unsigned)start; cell < TIME_CELLS && cell < end; cell++)
		row[cell] += bytes * (fmin(end, cell + 1) - fmax(start, cell)) / (end - start);
}

/* Neighbours that look the same become one cell. */
static void add_runs(struct rows *cells, const double *bytes, unsigned row, double cell_ms,
                     const struct plot_scope *scope)
{
	double ranks = row_edge(row + 1, scope) - row_edge(row, scope);

	for (unsigned first = 0, end; first < TIME_CELLS; first = end) {
		for (end = first + 1;
		     end < TIME_CELLS && fabs(bytes[end] - bytes[first]) <= bytes[first] / 100;)
			end++;
		if (bytes[first] > 0)
			add_cell(cells, 1000 * cell_ms * first, 1000 * cell_ms * end, row,
			         GBPS_PER_BYTE_PER_MS * bytes[first] / cell_ms / ranks, scope);
	}
}

struct rows *plot_timeline(struct results *results, const struct plot_scope *scope)
{
	struct database *database = results_database(results);
	g_autoptr(sqlite3_stmt) rows = database_query(
		database,
		"SELECT source_rank, start_ms, end_ms, payload_bytes FROM data_chunk WHERE %s",
		scope->condition);
	g_autofree double *bytes = g_new0(double, (size_t)MOST_ROWS *TIME_CELLS);
	double cell_ms = (scope->end_ms - scope->start_ms) / TIME_CELLS;
	struct rows *cells = rows_new(NULL);

	while (database_step(database, rows))
		spread(bytes + (size_t)row_of(rows, 0, scope) * TIME_CELLS,
		       (sqlite3_column_double(rows, 1) - scope->start_ms) / cell_ms,
		       (sqlite3_column_double(rows, 2) - scope->start_ms) / cell_ms,
		       sqlite3_column_double(rows, 3));
	for (unsigned row = 0; row < MOST_ROWS; row++)
		add_runs(cells, bytes + (size_t)row * TIME_CELLS, row, cell_ms, scope);
	return cells;
}
