/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* OTG's layer1 speeds. */

/* `speed` is a value of the schema's enum. */
double speed_bps(int speed);

/* The name in a config, such as "speed_400_gbps", or NULL if there is none. */
const char *speed_name(unsigned gbps);

/* A new list of the speeds that have a name, as whole numbers of Gb/s. */
char **speed_choices(void);
