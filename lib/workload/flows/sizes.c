/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/flows/sizes.h"

#include "base/units.h"
#include "plan/flow_list.h"
#include "workload/input.h"

/* docs/reference/flows.rst gives the source of each. */
static const struct size_point websearch[] = {
	{0, 0},    {1e4, 15}, {2e4, 20}, {3e4, 30}, {5e4, 40}, {8e4, 53},
	{2e5, 60}, {1e6, 70}, {2e6, 80}, {5e6, 90}, {1e7, 97}, {3e7, 100},
};
static const struct size_point hadoop[] = {
	{0, 0},    {100, 1},    {200, 2},  {300, 5},    {350, 15}, {400, 20},  {500, 30},
	{600, 40}, {700, 50},   {1e3, 60}, {2e3, 67},   {7e3, 70}, {3e4, 72},  {5e4, 82},
	{8e4, 87}, {1.2e5, 90}, {3e5, 95}, {1e6, 97.5}, {2e6, 99}, {1e7, 100},
};
static const struct size_point storage[] = {
	{0, 0},         {4e3, 22.93},    {8e3, 69.21},    {1.6e4, 80.61}, {3.2e4, 90.47},
	{6.4e4, 93.53}, {1.28e5, 96.77}, {2.56e5, 97.53}, {2e6, 100},
};

static const struct {
	const char *name;
	const struct size_point *points;
	guint count;
} built_in[] = {
	{"websearch", websearch, G_N_ELEMENTS(websearch)},
	{"hadoop", hadoop, G_N_ELEMENTS(hadoop)},
	{"storage", storage, G_N_ELEMENTS(storage)},
};

char **sizes_names(void)
{
	char **names = g_new0(char *, G_N_ELEMENTS(built_in) + 1);

	for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
		names[i] = g_strdup(built_in[i].name);
	return names;
}

static const struct size_point *point_at(const GArray *sizes, guint place)
{
	return &g_array_index(sizes, struct size_point, place);
}

struct reader {
	struct word_lines lines;
	GArray *sizes;
	uint32_t last_line; /* that had a point */
};

static bool check_rise(const struct reader *reader, struct size_point point, GError **error)
{
	if (!reader->sizes->len)
		return point.percent == 0 ||
		       line_error(
			       &reader->lines, error,
			       "the distribution must begin at 0 percent, not %g; add a line with "
			       "the least size and 0",
			       point.percent);

	const struct size_point *last = point_at(reader->sizes, reader->sizes->len - 1);

	if (point.bytes <= last->bytes)
		return line_error(&reader->lines, error,
		                  "the sizes must rise, but %.15g follows %.15g", point.bytes,
		                  last->bytes);
	return point.percent > last->percent ||
	       line_error(&reader->lines, error,
	                  "the cumulative percentages must rise, but %g follows %g", point.percent,
	                  last->percent);
}

static bool read_point(void *context, GError **error)
{
	struct reader *reader = context;
	struct size_point point;

	if (reader->lines.words->len != 2)
		return line_error(&reader->lines, error,
		                  "a point is a size in bytes and a cumulative percentage, with a "
		                  "space between, as in \"10000 15\"");
	if (reader->sizes->len == SIZES_MAX_POINTS)
		return line_error(&reader->lines, error,
		                  "a distribution may have at most %d points", SIZES_MAX_POINTS);
	if (!word_to_real(&reader->lines, 0, "the size", FLOW_MAX_BYTES, &point.bytes, error) ||
	    !word_to_real(&reader->lines, 1, "the percentage", 100, &point.percent, error) ||
	    !check_rise(reader, point, error))
		return false;
	g_array_append_val(reader->sizes, point);
	reader->last_line = reader->lines.number;
	return true;
}

static bool read_file(const char *path, GArray *sizes, GError **error)
{
	struct reader reader = {.sizes = sizes};

	if (!input_read_lines(path, &reader.lines, read_point, &reader, error))
		return false;
	if (!sizes->len)
		return input_error(error, "the file is empty");

	double end = point_at(sizes, sizes->len - 1)->percent;

	return end == 100 ||
	       input_error(error, "line %u: the distribution must end at 100 percent, not %g%s",
	                   reader.last_line, end,
	                   end == 1 ? "; multiply its fractions by 100" : "");
}

static bool fill(const char *text, GArray *sizes, GError **error)
{
	uint64_t bytes;

	for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
		if (!g_ascii_strcasecmp(text, built_in[i].name))
			return g_array_append_vals(sizes, built_in[i].points, built_in[i].count);
	if (size_parse(text, &bytes)) {
		const struct size_point ends[] = {{(double)bytes, 0}, {(double)bytes, 100}};

		g_array_append_vals(sizes, ends, G_N_ELEMENTS(ends));
		return (bytes && bytes <= FLOW_MAX_BYTES) ||
		       input_error(error, "a flow must have from 1 byte to %s",
		                   size_text(FLOW_MAX_BYTES).text);
	}
	if (g_file_test(text, G_FILE_TEST_EXISTS))
		return read_file(text, sizes, error);

	g_auto(GStrv) names = sizes_names();
	g_autofree char *list = g_strjoinv(", ", names);

	return input_error(error,
	                   "there is no such file; give a file, a size such as 64K, or one of %s",
	                   list);
}

GArray *sizes_load(const char *text, GError **error)
{
	g_autoptr(GArray) sizes = g_array_new(false, false, sizeof(struct size_point));

	if (fill(text, sizes, error))
		return g_steal_pointer(&sizes);
	g_prefix_error(error, "--sizes %s: ", text);
	return NULL;
}

double sizes_mean(const GArray *sizes)
{
	double mean = 0;

	for (const struct size_point *to = point_at(sizes, 1); to < point_at(sizes, sizes->len);
	     to++)
		mean += (to[-1].bytes + to->bytes) / 2 * (to->percent - to[-1].percent) / 100;
	return MAX(mean, 1);
}

uint64_t sizes_quantile(const GArray *sizes, double share)
{
	const struct size_point *from = point_at(sizes, 0), *to = point_at(sizes, sizes->len - 1);
	double percent = 100 * share;

	while (to - from > 1) {
		const struct size_point *middle = from + (to - from) / 2;

		*(middle->percent <= percent ? &from : &to) = middle;
	}

	double along = (percent - from->percent) / (to->percent - from->percent);

	return (uint64_t)MAX(from->bytes + along * (to->bytes - from->bytes) + 0.5, 1);
}
