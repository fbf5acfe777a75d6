/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdbool.h>

/* From now on, the first SIGINT or SIGTERM only asks to stop. A second ends the process at once. */
void catch_stop_signals(void);
bool stop_was_asked(void);
