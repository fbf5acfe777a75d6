/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

/*
 * From now on, the first SIGINT, SIGTERM or SIGHUP only asks to stop. A SIGINT or SIGTERM that
 * comes more than half a second later ends the process at once.
 */
void catch_stop_signals(void);
bool stop_was_asked(void);
void wait_until_stop_is_asked(void);
