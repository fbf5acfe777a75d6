/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/pages.h"

#include <glib.h>
#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/compiler.h"

/* glibc's default, and the values to which it would itself raise its two thresholds. */
#define MMAP_MAX 65536
#define MMAP_THRESHOLD (32 << 20)
#define TRIM_THRESHOLD (64 << 20)

static atomic_bool heap_is_prepared;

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

/*
 * glibc does this for a whole process only by a tunable in its environment. A block that is freed
 * at the top of the heap keeps its advice, and later blocks are cut from it.
 */
void pages_prepare_heap(size_t bytes)
{
	mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
	mallopt(M_TRIM_THRESHOLD, -1);
	mallopt(M_MMAP_MAX, 0);

	void *block = aligned_alloc(HUGE_PAGE_BYTES, mapped_bytes(bytes));

	mallopt(M_MMAP_MAX, MMAP_MAX);
	if (block)
		madvise(block, mapped_bytes(bytes), MADV_HUGEPAGE);
	free(block);
	heap_is_prepared = true;
}

void pages_trim_heap(void)
{
	if (!atomic_exchange(&heap_is_prepared, false))
		return;
	mallopt(M_TRIM_THRESHOLD, TRIM_THRESHOLD);
	malloc_trim(0);
}
