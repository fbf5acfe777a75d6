/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Refusals that are neither bad input nor a failure to run. */

#include "base/error.h"

#define API_MAX_REQUEST_BYTES ((size_t)64 << 20)

#define API_ERROR g_quark_from_static_string("rocemu-api")

enum api_error_code {
	API_UNIMPLEMENTED,
	API_TOO_LARGE,
	API_FORBIDDEN,
};

/* Each returns false. */
bool api_error(GError **error, enum api_error_code code, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
bool api_request_too_large(GError **error);
bool api_request_from_web_page(GError **error);
