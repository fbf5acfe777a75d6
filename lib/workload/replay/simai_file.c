/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/replay/simai_file.h"

#include <math.h>

#include "base/word_lines.h"
#include "workload/replay/input.h"

#define ROW_WORDS 12
#define MAX_ROWS (JOB_MAX_NODES / 8)
#define BLOCK_BYTES (1 << 20) /* and the longest line */

struct simai_reader {
	struct simai_file *file;
	struct word_lines lines;
	GArray *checkpoints, *recomputing; /* rows */
	uint32_t row_count;                /* that the file announces; 0 before it has */
	GError **error;
};

/* Generators in Python write some whole numbers with a point or an exponent. */
static bool read_amount(struct simai_reader *reader, unsigned index, const char *what, double most,
                        double *amount)
{
	char *end;

	*amount = g_ascii_strtod(word_at(&reader->lines, index), &end);
	return (!*end && *amount >= 0 && *amount <= most) ||
	       word_mismatch(&reader->lines, index, reader->error,
	                     "%s must be a number from 0 to %.0f", what, most);
}

static bool read_next_number(struct simai_reader *reader, unsigned *index, const char *key,
                             uint32_t least, uint32_t most, uint32_t *number)
{
	if (++*index == reader->lines.words->len)
		return line_error(&reader->lines, reader->error, "a number is missing after %s",
		                  key);
	return word_to_number(&reader->lines, *index, key, least, most, number, reader->error);
}

static bool read_row_list(struct simai_reader *reader, unsigned *index, const char *key,
                          GArray *rows)
{
	uint32_t count = 0, row = 0;

	if (!read_next_number(reader, index, key, 0, MAX_ROWS, &count))
		return false;
	for (; count && read_next_number(reader, index, key, 0, MAX_ROWS, &row); count--)
		g_array_append_val(rows, row);
	return !count;
}

/* `*index` is that of a key, and then that of its last value. */
static bool read_setting(struct simai_reader *reader, unsigned *index)
{
	struct simai_file *file = reader->file;
	g_autofree char *key = g_strndup(word_at(&reader->lines, *index),
	                                 strcspn(word_at(&reader->lines, *index), ":"));
	const struct {
		const char *key;
		uint32_t *count;
	} counts[] = {{"model_parallel_NPU_group", &file->degrees.tensor},
	              {"ep", &file->degrees.expert},
	              {"pp", &file->degrees.pipeline},
	              {"all_gpus", &file->ranks}};
	/* The rows have every micro-batch already, and these serve only an estimate of the
	 * pipeline. */
	static const char *const of_pipeline[] = {"vpp", "ga", "pp_comm", NULL};

	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
		if (g_str_equal(key, counts[i].key))
			return read_next_number(reader, index, key, 1, INT32_MAX, counts[i].count);
	if (g_str_equal(key, "checkpoints"))
		return read_row_list(reader, index, key, reader->checkpoints);
	if (g_str_equal(key, "checkpoint_initiates"))
		return read_row_list(reader, index, key, reader->recomputing);
	if (!g_strv_contains(of_pipeline, key))
		return word_mismatch(&reader->lines, *index, reader->error,
		                     "a setting must be model_parallel_NPU_group, ep, pp, vpp, ga, "
		                     "all_gpus, checkpoints, checkpoint_initiates or pp_comm");
	if (++*index == reader->lines.words->len)
		return line_error(&reader->lines, reader->error, "a number is missing after %s",
		                  key);
	return read_amount(reader, *index, key, JOB_MAX_BYTES, &(double){0});
}

static bool read_header(struct simai_reader *reader)
{
	static const char *const policies[] = {"HYBRID_TRANSFORMER_FWD_IN_BCKWD",
	                                       "HYBRID_TRANSFORMER", "DATA", NULL};

	reader->file->header_line = reader->lines.number;
	if (!g_strv_contains(policies, word_at(&reader->lines, 0)))
		return word_mismatch(&reader->lines, 0, reader->error,
		                     "a SimAI workload must begin with %s, %s or %s", policies[0],
		                     policies[1], policies[2]);
	for (unsigned index = 1; index < reader->lines.words->len; index++)
		if (!read_setting(reader, &index))
			return false;
	return true;
}

static bool read_collective(struct simai_reader *reader, unsigned index, enum simai_pass pass,
                            struct simai_work *work)
{
	static const char *const names[COLLECTIVE_COUNT] = {
		[COLLECTIVE_ALL_REDUCE] = "ALLREDUCE",
		[COLLECTIVE_ALL_GATHER] = "ALLGATHER",
		[COLLECTIVE_REDUCE_SCATTER] = "REDUCESCATTER",
		[COLLECTIVE_ALL_TO_ALL] = "ALLTOALL",
		[COLLECTIVE_BROADCAST] = "BROADCAST",
		[COLLECTIVE_REDUCE] = "REDUCE",
	};
	const char *suffixes[PARALLEL_GROUPS] = {
		[GROUP_EXPERT] = "_EP", [GROUP_EXPERT_DATA] = "_DP_EP"};
	const char *word = word_at(&reader->lines, index);

	suffixes[pass == SIMAI_WEIGHT_GRADIENT ? GROUP_DATA : GROUP_TENSOR] = "";
	for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++)
		for (enum parallel_group group = 0; group < PARALLEL_GROUPS; group++)
			if (names[collective] && suffixes[group] &&
			    g_str_has_prefix(word, names[collective]) &&
			    g_str_equal(word + strlen(names[collective]), suffixes[group])) {
				work->communicates = true;
				work->call = (struct job_call){.slot = group,
				                               .kind = JOB_COLLECTIVE,
				                               .collective = collective};
			}
	return work->communicates || g_str_equal(word, "NONE") ||
	       word_mismatch(&reader->lines, index, reader->error,
	                     "a collective must be NONE, or ALLREDUCE, ALLGATHER, REDUCESCATTER, "
	                     "ALLTOALL, BROADCAST or REDUCE, perhaps with _EP or _DP_EP");
}

static bool read_time(struct simai_reader *reader, unsigned index, double *ns)
{
	return read_amount(reader, index, "a time in ns", (double)JOB_MAX_DURATION / PS_PER_NS, ns);
}

static bool read_row(struct simai_reader *reader)
{
	struct simai_row row = {.line = reader->lines.number};

	if (reader->file->rows->len == reader->row_count)
		return line_error(&reader->lines, reader->error,
		                  "there are more rows than the %u that the file announces",
		                  reader->row_count);
	if (reader->lines.words->len != ROW_WORDS)
		return line_error(&reader->lines, reader->error,
		                  "a row has %d columns, and this one has %u", ROW_WORDS,
		                  reader->lines.words->len);
	for (enum simai_pass pass = 0; pass < SIMAI_PASSES; pass++) {
		struct simai_work *work = &row.passes[pass];
		unsigned first = 2 + 3 * pass;
		double bytes;

		if (!read_time(reader, first, &work->compute_ns) ||
		    !read_collective(reader, first + 1, pass, work) ||
		    !read_amount(reader, first + 2, "a size", JOB_MAX_BYTES, &bytes))
			return false;
		work->call.bytes = (uint64_t)llround(bytes);
	}
	if (!read_time(reader, ROW_WORDS - 1, &row.update_ns))
		return false;
	g_array_append_val(reader->file->rows, row);
	return true;
}

static bool read_line(struct simai_reader *reader)
{
	if (!reader->file->header_line)
		return read_header(reader);
	if (!reader->row_count)
		return word_to_number(&reader->lines, 0, "the number of rows", 1, MAX_ROWS,
		                      &reader->row_count, reader->error);
	return read_row(reader);
}

static bool read_text(struct simai_reader *reader, const char *text, size_t length)
{
	uint32_t lines_before = reader->lines.number;
	bool is_sound = word_lines_init(&reader->lines, text, length, reader->error);

	reader->lines.number = lines_before;
	while (is_sound && word_lines_next(&reader->lines))
		is_sound = read_line(reader);
	word_lines_clear(&reader->lines);
	return is_sound;
}

/* A block at a time, each cut after its last whole line. */
static bool read_blocks(struct simai_reader *reader, struct input *input)
{
	g_autofree char *block = g_malloc(BLOCK_BYTES);

	for (size_t kept = 0;;) {
		int count = input_read(input, block + kept, BLOCK_BYTES - (unsigned)kept,
		                       reader->error);

		if (count < 0)
			return false;
		if (kept + (size_t)count < BLOCK_BYTES)
			return read_text(reader, block, kept + (size_t)count);

		const char *last = memrchr(block, '\n', BLOCK_BYTES);

		if (!last)
			return input_error(reader->error,
			                   "line %u: it is longer than the limit of 1 MiB",
			                   reader->lines.number + 1);
		if (!read_text(reader, block, (size_t)(last + 1 - block)))
			return false;
		kept = (size_t)(block + BLOCK_BYTES - (last + 1));
		memmove(block, last + 1, kept);
	}
}

static bool mark_rows(const struct simai_reader *reader, const GArray *numbers, bool as_checkpoints)
{
	const struct simai_file *file = reader->file;

	for (guint i = 0; i < numbers->len; i++) {
		uint32_t number = g_array_index(numbers, uint32_t, i);

		if (number >= file->rows->len)
			return input_error(
				reader->error,
				"line %u: its checkpoints name row %u, and the last is %u",
				file->header_line, number, file->rows->len - 1);

		struct simai_row *row = &g_array_index(file->rows, struct simai_row, number);

		*(as_checkpoints ? &row->is_checkpoint : &row->recomputes) = true;
	}
	return true;
}

bool simai_file_read(const char *path, struct simai_file *file, GError **error)
{
	g_autoptr(input_t) input = input_open(path, error);
	g_autoptr(GArray) checkpoints = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GArray) recomputing = g_array_new(false, false, sizeof(uint32_t));
	struct simai_reader reader = {file, .checkpoints = checkpoints, .recomputing = recomputing,
	                              .error = error};

	*file = (struct simai_file){{.tensor = 1, .pipeline = 1, .expert = 1},
	                            .rows = g_array_new(false, false, sizeof(struct simai_row))};
	if (!input || !read_blocks(&reader, input))
		return false;
	if (!reader.row_count)
		return input_error(error, file->header_line ? "is cut short after its first line"
		                                            : "is empty");
	if (file->rows->len < reader.row_count)
		return line_error(
			&reader.lines, error,
			"the file is cut short: it has %u of the %u rows that it announces",
			file->rows->len, reader.row_count);
	return mark_rows(&reader, checkpoints, true) && mark_rows(&reader, recomputing, false);
}
