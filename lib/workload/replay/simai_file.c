/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/replay/simai_file.h"

#include <math.h>

#include "workload/input.h"

#define ROW_WORDS 12
#define MAX_ROWS (JOB_MAX_NODES / 8)

struct simai_reader {
	struct simai_file *file;
	struct word_lines lines;
	GArray *checkpoints, *recomputing; /* rows */
	uint32_t row_count;                /* that the file announces; 0 before it has */
	GError **error;
};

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
	/* Only SimAI's estimate of the pipeline uses these. The rows have every micro-batch. */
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
	return word_to_real(&reader->lines, *index, key, JOB_MAX_BYTES, &(double){0},
	                    reader->error);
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
	return word_to_real(&reader->lines, index, "a time in ns",
	                    (double)JOB_MAX_DURATION / PS_PER_NS, ns, reader->error);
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
		    !word_to_real(&reader->lines, first + 2, "a size", JOB_MAX_BYTES, &bytes,
		                  reader->error))
			return false;
		work->call.bytes = (uint64_t)llround(bytes);
	}
	if (!read_time(reader, ROW_WORDS - 1, &row.update_ns))
		return false;
	g_array_append_val(reader->file->rows, row);
	return true;
}

static bool read_line(void *context, GError **error G_GNUC_UNUSED)
{
	struct simai_reader *reader = context;

	if (!reader->file->header_line)
		return read_header(reader);
	if (!reader->row_count)
		return word_to_number(&reader->lines, 0, "the number of rows", 1, MAX_ROWS,
		                      &reader->row_count, reader->error);
	return read_row(reader);
}

static bool mark_rows(const struct simai_reader *reader, const GArray *numbers, bool as_checkpoints)
{
	const struct simai_file *file = reader->file;

	for (guint i = 0; i < numbers->len; i++) {
		uint32_t number = g_array_index(numbers, uint32_t, i);

		if (number >= file->rows->len)
			return input_error(reader->error,
			                   "line %u: the checkpoint settings name row %u, but the "
			                   "rows are numbered from 0 to %u",
			                   file->header_line, number, file->rows->len - 1);

		struct simai_row *row = &g_array_index(file->rows, struct simai_row, number);

		*(as_checkpoints ? &row->is_checkpoint : &row->recomputes) = true;
	}
	return true;
}

bool simai_file_read(const char *path, struct simai_file *file, GError **error)
{
	g_autoptr(GArray) checkpoints = g_array_new(false, false, sizeof(uint32_t));
	g_autoptr(GArray) recomputing = g_array_new(false, false, sizeof(uint32_t));
	struct simai_reader reader = {file, .checkpoints = checkpoints, .recomputing = recomputing,
	                              .error = error};

	*file = (struct simai_file){{.tensor = 1, .pipeline = 1, .expert = 1},
	                            .rows = g_array_new(false, false, sizeof(struct simai_row))};
	if (!input_read_lines(path, &reader.lines, read_line, &reader, error))
		return false;
	if (!reader.row_count)
		return input_error(error, file->header_line
		                                  ? "the file is cut short after its first line"
		                                  : "the file is empty");
	if (file->rows->len < reader.row_count)
		return line_error(
			&reader.lines, error,
			"the file is cut short: it has %u of the %u rows that it announces",
			file->rows->len, reader.row_count);
	return mark_rows(&reader, checkpoints, true) && mark_rows(&reader, recomputing, false);
}
