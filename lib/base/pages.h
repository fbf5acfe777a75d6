/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Memory for arrays that may be large and are read at random. In huge pages, it costs one page
 * fault and one TLB entry for each 2 MiB.
 */

#include <stddef.h>

#define HUGE_PAGE_BYTES (2 << 20)

/* Zeroed, and aligned to a cache line. Never NULL. */
void *pages_new(size_t bytes);
void pages_free(void *memory, size_t bytes);

/*
 * Ask that the next `bytes` that malloc() gives the main thread lie in huge pages. Only those that
 * are written take memory, but calloc() then writes all that it gives. pages_trim_heap() ends that,
 * and gives back what has been freed. Both set malloc's thresholds for the rest of the process.
 */
void pages_prepare_heap(size_t bytes);
void pages_trim_heap(void);
