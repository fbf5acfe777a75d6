/* SPDX-License-Identifier: BSD-3-Clause */
#include "base/error.h"

bool input_error(GError **error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_propagate_error(error, g_error_new_valist(ROCEMU_ERROR, ERROR_INPUT, format, args));
	va_end(args);
	return false;
}

bool run_error(GError **error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	g_propagate_error(error, g_error_new_valist(ROCEMU_ERROR, ERROR_RUN, format, args));
	va_end(args);
	return false;
}
