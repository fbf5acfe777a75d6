/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/error.h"

/* How a command ended. If it also sets an error, the error's code is the exit status. */
enum exit_status {
	EXIT_OK = 0,
	EXIT_FAILED = ERROR_RUN,
	EXIT_BAD_INPUT = ERROR_INPUT,
	EXIT_INCONCLUSIVE = 3,
	EXIT_INTERRUPTED = ERROR_INTERRUPTED,
};
