/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/input.h"

#include <errno.h>

#include <zlib.h>

#define BUFFER_BYTES (1 << 17)
#define BLOCK_BYTES (1 << 20) /* of lines, and the longest line */

struct input {
	gzFile file;
	uint64_t offset;
};

struct input *input_open(const char *path, GError **error)
{
	gzFile file = gzopen(path, "rbe");

	if (!file) {
		input_error(error, "%s", g_strerror(errno));
		return NULL;
	}
	gzbuffer(file, BUFFER_BYTES);
	return g_memdup2(&(struct input){.file = file}, sizeof(struct input));
}

void input_close(struct input *input)
{
	gzclose(input->file);
	g_free(input);
}

static bool is_sound(struct input *input, bool has_ended, GError **error)
{
	int status;

	gzerror(input->file, &status);
	if (status == Z_ERRNO)
		return input_error(error, "%s", g_strerror(errno));
	if (status == Z_BUF_ERROR && has_ended)
		return input_error(error, "the file is cut short: its gzip data ends too soon");
	if (status != Z_OK && status != Z_BUF_ERROR)
		return input_error(error, "the file's gzip data is damaged");
	return input->offset <= (uint64_t)INPUT_MAX_GIB << 30 ||
	       input_error(error,
	                   "the file is larger than the limit of %d GiB, after decompression",
	                   INPUT_MAX_GIB);
}

int input_read(struct input *input, void *buffer, unsigned size, GError **error)
{
	int count = gzread(input->file, buffer, size);

	input->offset += (unsigned)MAX(count, 0);
	return is_sound(input, count < (int)size, error) ? count : -1;
}

uint64_t input_offset(const struct input *input)
{
	return input->offset;
}

struct line_reader {
	struct word_lines *lines;
	bool (*read_line)(void *context, GError **error);
	void *context;
};

static bool read_block(const struct line_reader *reader, const char *text, size_t length,
                       GError **error)
{
	uint32_t lines_before = reader->lines->number;
	bool sound = word_lines_init(reader->lines, text, length, error);

	reader->lines->number = lines_before;
	while (sound && word_lines_next(reader->lines))
		sound = reader->read_line(reader->context, error);
	word_lines_clear(reader->lines);
	return sound;
}

/* A carriage return in the last place may be half of a line's end. */
static size_t bytes_of_whole_lines(const char *block)
{
	size_t bytes = BLOCK_BYTES - (block[BLOCK_BYTES - 1] == '\r');

	while (bytes && block[bytes - 1] != '\n' && block[bytes - 1] != '\r')
		bytes--;
	return bytes;
}

/* A block at a time, each cut after its last whole line. */
bool input_read_lines(const char *path, struct word_lines *lines,
                      bool (*read_line)(void *context, GError **error), void *context,
                      GError **error)
{
	const struct line_reader reader = {lines, read_line, context};
	g_autoptr(input_t) input = input_open(path, error);
	g_autofree char *block = g_malloc(BLOCK_BYTES);

	lines->number = 0;
	for (size_t kept = 0; input;) {
		int count = input_read(input, block + kept, BLOCK_BYTES - (unsigned)kept, error);

		if (count < 0)
			break;
		if (kept + (size_t)count < BLOCK_BYTES)
			return read_block(&reader, block, kept + (size_t)count, error);

		size_t whole = bytes_of_whole_lines(block);

		if (!whole)
			return input_error(error,
			                   "line %u: the line is longer than the limit of 1 MiB",
			                   lines->number + 1);
		if (!read_block(&reader, block, whole, error))
			break;
		kept = BLOCK_BYTES - whole;
		memmove(block, block + whole, kept);
	}
	return false;
}
