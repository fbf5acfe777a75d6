/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/error.h"
#include "base/time.h"

/* "4096" or "1.5M": bytes, with an optional binary suffix K, M, G or T. A part of a byte is cut. */
bool size_parse(const char *text, uint64_t *bytes, GError **error);

/* "10ms": a number and one of ns, us, ms, s, min and h. */
bool duration_parse(const char *text, time_ps *duration, GError **error);
