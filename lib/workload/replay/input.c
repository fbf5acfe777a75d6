/* SPDX-License-Identifier: BSD-3-Clause */
#include "workload/replay/input.h"

#include <errno.h>

#include <zlib.h>

#define BUFFER_BYTES (1 << 17)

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
		return input_error(error, "is cut short: its gzip data ends too soon");
	if (status != Z_OK && status != Z_BUF_ERROR)
		return input_error(error, "its gzip data is damaged");
	return input->offset <= (uint64_t)INPUT_MAX_GIB << 30 ||
	       input_error(error, "is larger than the limit of %d GiB, after decompression",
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
