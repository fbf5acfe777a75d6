/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stddef.h>

#define CACHE_LINE 64

#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

/* Compile a function for AVX2 too, and choose at load time. Sanitizers start too late for that. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTOR_CLONES __attribute__((target_clones("avx2", "default")))
#else
#define VECTOR_CLONES
#endif
