/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/pages.h"

#include <glib.h>
#include <sys/mman.h>

#include "base/compiler.h"

static size_t mapped_bytes(size_t bytes)
{
	return (bytes + HUGE_PAGE_BYTES - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
}

void *pages_new(size_t bytes)
{
	if (bytes < HUGE_PAGE_BYTES)
		return g_aligned_alloc0(1, MAX(bytes, CACHE_LINE), CACHE_LINE);

	/* Older kernels do not align a mapping, so take one huge page more and trim both ends. */
	size_t length = mapped_bytes(bytes);
	uint8_t *start = mmap(NULL, length + HUGE_PAGE_BYTES, PROT_READ | PROT_WRITE,
	                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		g_error("cannot allocate %zu bytes", bytes);

	size_t before = -(uintptr_t)start % HUGE_PAGE_BYTES;

	if (before)
		munmap(start, before);
	munmap(start + before + length, HUGE_PAGE_BYTES - before);
	madvise(start + before, bytes / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES, MADV_HUGEPAGE);
	return start + before;
}

void pages_free(void *memory, size_t bytes)
{
	if (bytes < HUGE_PAGE_BYTES)
		g_aligned_free(memory);
	else
		munmap(memory, mapped_bytes(bytes));
}
