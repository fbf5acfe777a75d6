/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define CACHE_LINE 64

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Compile a function for AVX2 too, and choose at load time. Sanitizers start too late for that. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTOR_CLONES __attribute__((target_clones("avx2", "default")))
#else
#define VECTOR_CLONES
#endif

/* GCC drops a function that does nothing but prefetch, unless it holds something volatile. */
static inline void prefetch(const void *address)
{
	__builtin_prefetch(address);
	__asm__ volatile("");
}

static inline void prefetch_to_write(void *address)
{
#ifdef __x86_64__
	__asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
	__builtin_prefetch(address, 1);
#endif
}

/* `start` may be NULL, so it is counted from as a number. */
static inline void prefetch_bytes(const void *start, size_t bytes)
{
	for (size_t at = 0; at < bytes; at += CACHE_LINE)
		prefetch((const void *)((uintptr_t)start + at));
	prefetch((const void *)((uintptr_t)start + bytes - 1));
}
