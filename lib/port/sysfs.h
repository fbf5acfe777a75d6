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

/* The last part of a symbolic link's target, or NULL if there is no such link. */
char *sysfs_link_name(const char *directory, const char *link);

/* The paths under `directory` that match a shell's pattern, sorted; and how many there are. */
GStrv sysfs_glob(const char *directory, const char *pattern);
size_t sysfs_count(const char *directory, const char *pattern);

/* The directories of a PCI function's kernel interfaces. */
GStrv sysfs_function_interfaces(const char *directory);

struct pcie_link {
	double gigatransfers; /* a second, on each lane */
	int generation, lanes;
	double bps; /* what it carries of frames, each way */
};

/* A PCI function's link as it runs, and the best that it could. All 0 if Linux does not say. */
struct pcie_link sysfs_pcie_link(const char *directory);
struct pcie_link sysfs_best_pcie_link(const char *directory);

/* The NUMA node next to the port, or -1 if there is none. */
int sysfs_port_node(const char *root, const struct port_settings *port);
