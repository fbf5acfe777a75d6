/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What Linux says of a port's hardware. `root` is "/sys", or a made-up tree. */

#include "port/settings.h"

#define SYSFS_ROOT "/sys"

/* The directory of the port's PCI function, which may not exist; NULL for a virtual device. */
char *sysfs_device_directory(const char *root, const struct port_settings *port);

/* The kernel's interface for the port, or NULL if it has none. */
char *sysfs_interface(const char *root, const struct port_settings *port);

/* A file's text without surrounding space, or NULL if it cannot be read. */
char *sysfs_text(const char *directory, const char *file);

/* The number that a file starts with, or -1 if it cannot be read. */
double sysfs_number(const char *directory, const char *file);

/* The NUMA node next to the port, or -1 if there is none. */
int sysfs_port_node(const char *root, const struct port_settings *port);
