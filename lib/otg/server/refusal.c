/* SPDX-License-Identifier: BSD-3-Clause */
#include "otg/server/refusal.h"

bool api_error(GError **error, enum api_error_code code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_propagate_error(error, g_error_new_valist(API_ERROR, code, format, arguments));
	va_end(arguments);
	return false;
}

bool api_request_too_large(GError **error)
{
	return api_error(error, API_TOO_LARGE, "request: longer than the limit of %zu MiB",
	                 API_MAX_REQUEST_BYTES >> 20);
}

bool api_request_from_web_page(GError **error)
{
	return api_error(error, API_FORBIDDEN, "Origin: requests from web pages are refused");
}
