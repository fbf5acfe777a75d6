/* SPDX-License-Identifier: BSD-3-Clause */
#include "report/live/terminal.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/status_lines.h"
#include "base/text.h"
#include "report/grid.h"
#include "report/live/sample_rows.h"

#define MAX_PORT_LINES 64
#define USUAL_HEIGHT 24
/* The title, the headings, the count of ports left out, the drops, and one to spare. */
#define OTHER_LINES 5
/* A line that wrapped would not be erased whole. */
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

static int by_need_of_attention(const void *left, const void *right)
{
	const struct live_port *a = *(const struct live_port *const *)left;
	const struct live_port *b = *(const struct live_port *const *)right;
	/* Whole Gb/s, so that ports at one rate do not take turns. */
	const double keys[][2] = {
		{!a->link_up, !b->link_up},
		{(double)a->totals.drops, (double)b->totals.drops},
		{a->rates.paused_pct, b->rates.paused_pct},
		{a->rates.ecn_ce_rx, b->rates.ecn_ce_rx},
		{round(a->rates.tx_gbps + a->rates.rx_gbps),
	         round(b->rates.tx_gbps + b->rates.rx_gbps)},
	};

	for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
		if (keys[i][0] != keys[i][1])
			return keys[i][0] > keys[i][1] ? -1 : 1;
	return (a > b) - (a < b);
}

static void print_ports(const struct live_sample *sample, uint32_t most, FILE *out)
{
	struct grid_column columns[] = {
		{.key = "port_name"},
		{.key = "link_state", .heading = "link"},
		{.key = "tx_gbps", .format = "%.2f"},
		{.key = "rx_gbps", .format = "%.2f"},
		{.key = "paused_pct", .format = "%.1f"},
		{.key = "pause_frames_rx"},
		{.key = "ecn_ce_rx"},
		{.key = "drops"},
	};
	g_autoptr(GPtrArray) ports = g_ptr_array_sized_new(sample->port_count);
	g_autoptr(rows_t) rows = rows_new(NULL);

	for (uint32_t i = 0; i < sample->port_count; i++)
		g_ptr_array_add(ports, &sample->ports[i]);
	if (ports->len > most)
		g_ptr_array_sort(ports, by_need_of_attention);
	for (uint32_t i = 0; i < MIN(ports->len, most); i++)
		live_add_port_row(rows, ports->pdata[i], QUOTED_CHARS);
	grid_print(&(struct grid){columns, G_N_ELEMENTS(columns)}, rows, out);
	if (ports->len > most)
		fprintf(out, "# and %u more; the ports with the most trouble are shown\n",
		        ports->len - most);
}

static void print_drops(const struct live_sample *sample, FILE *out)
{
	g_autoptr(rows_t) rows = live_drop_rows(sample);

	for (size_t i = 0; i < rows_count(rows); i++) {
		struct row row = rows_get(rows, i);

		fprintf(out, "%s %" PRId64 " %s (%s, %s)",
		        i ? "," : "# Dropped:", row_cell(row, "frames").integer,
		        row_text(row, "reason"), row_text(row, "place"), row_text(row, "side"));
	}
	if (rows_count(rows))
		fputc('\n', out);
}

/* NULL if there is no memory for it. */
static char *table_text(const struct live_sample *sample, const char *remark, uint32_t most_ports)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	fprintf(out, "# After %.1f s", sample->elapsed_s);
	if (sample->is_virtual)
		fprintf(out, " (%.3f ms of virtual time)", sample->testbed_s * 1e3);
	fprintf(out, "%s\n", remark);
	print_ports(sample, most_ports, out);
	print_drops(sample, out);
	fclose(out);
	return text;
}

static uint32_t port_lines_that_fit(void)
{
	struct winsize window = {0};

	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
	return (uint32_t)CLAMP((window.ws_row ?: USUAL_HEIGHT) - OTHER_LINES, 1, MAX_PORT_LINES);
}

void live_terminal_show(const struct live_sample *sample)
{
	bool redraws = isatty(STDERR_FILENO);
	g_autofree char *remark =
		isnan(sample->progress) ? g_strdup("")
					: g_strdup_printf(", %.0f%% done", 100 * sample->progress);
	g_autofree char *text =
		table_text(sample, remark, redraws ? port_lines_that_fit() : MAX_PORT_LINES);

	if (text && redraws) {
		g_autofree char *clipped = g_strconcat(WRAP_OFF, g_strchomp(text), WRAP_ON, NULL);

		status_lines_show(clipped);
	} else if (text) {
		fputs(text, stderr);
	}
}

void live_terminal_end(const struct live_sample *overall)
{
	g_autofree char *text = table_text(overall, ", with the mean rates", MAX_PORT_LINES);

	status_lines_erase();
	if (text && overall->port_count)
		fputs(text, stderr);
}
