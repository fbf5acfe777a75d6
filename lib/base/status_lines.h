/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Lines at the foot of a terminal, on standard error, that are drawn again and again. */

/* In place of the last ones. The text has no line feed at its end, and fits the terminal. */
void status_lines_show(const char *text);

/* Before anything else is printed. Log messages do it themselves. */
void status_lines_erase(void);
