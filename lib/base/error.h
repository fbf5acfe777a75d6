/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

#include <glib.h>

/* Set-up code returns false or NULL with a GError. Packet code counts a drop and carries on. */
#define ROCEMU_ERROR g_quark_from_static_string("rocemu")

/* The values are the exit statuses. */
enum error_code {
	ERROR_RUN = 1,
	ERROR_INPUT = 2,
	ERROR_INTERRUPTED = 130,
};

/* Both return false. A message reads "place: cause", and gives the remedy if there is one. */
bool input_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool run_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
