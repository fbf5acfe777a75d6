/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/sysfs.h"

#include <glob.h>
#include <math.h>

/* What is left of a PCIe link after packet headers and descriptors. */
#define PCIE_EFFICIENCY 0.9

char *sysfs_device_directory(const char *root, const struct port_settings *port)
{
	if (port->kind == DEVICE_PCI)
		return g_build_filename(root, "bus/pci/devices", port->name, NULL);
	if (port_is_interface(port))
		return g_build_filename(root, "class/net", port->name, "device", NULL);
	return NULL;
}

char *sysfs_interface(const char *root, const struct port_settings *port)
{
	if (port->kind != DEVICE_PCI)
		return port_is_interface(port) ? g_strdup(port->name) : NULL;

	g_autofree char *device = sysfs_device_directory(root, port);
	g_auto(GStrv) interfaces = sysfs_function_interfaces(device);

	return *interfaces ? g_path_get_basename(*interfaces) : NULL;
}

char *sysfs_text(const char *directory, const char *file)
{
	g_autofree char *path = g_build_filename(directory, file, NULL);
	char *text;

	return g_file_get_contents(path, &text, NULL, NULL) ? g_strstrip(text) : NULL;
}

double sysfs_number(const char *directory, const char *file)
{
	g_autofree char *text = sysfs_text(directory, file);

	return text && g_ascii_isdigit(*text) ? g_ascii_strtod(text, NULL) : -1;
}

char *sysfs_link_name(const char *directory, const char *link)
{
	g_autofree char *path = g_build_filename(directory, link, NULL);
	g_autofree char *target = g_file_read_link(path, NULL);

	return target ? g_path_get_basename(target) : NULL;
}

GStrv sysfs_glob(const char *directory, const char *pattern)
{
	/* An interface's name may hold a wildcard. */
	g_autofree char *literal = g_regex_escape_string(directory, -1);
	g_autofree char *path = g_build_filename(literal, pattern, NULL);
	glob_t matches = {0};
	GStrv paths = glob(path, GLOB_BRACE, NULL, &matches) == 0 ? g_strdupv(matches.gl_pathv)
	                                                          : g_new0(char *, 1);

	globfree(&matches);
	return paths;
}

size_t sysfs_count(const char *directory, const char *pattern)
{
	g_auto(GStrv) paths = sysfs_glob(directory, pattern);

	return g_strv_length(paths);
}

GStrv sysfs_function_interfaces(const char *directory)
{
	return sysfs_glob(directory, "{net,virtio*/net}/*");
}

static struct pcie_link read_pcie_link(const char *directory, const char *speed_file,
                                       const char *width_file)
{
	double gigatransfers = sysfs_number(directory, speed_file);
	int lanes = (int)sysfs_number(directory, width_file);
	double encoding = gigatransfers < 8 ? 8.0 / 10 : 128.0 / 130;

	if (gigatransfers <= 0 || lanes <= 0)
		return (struct pcie_link){0};
	/* The generations run at 2.5, 5, 8, 16, 32 and 64 GT/s. */
	return (struct pcie_link){gigatransfers, ilogb(gigatransfers), lanes,
	                          gigatransfers * 1e9 * lanes * encoding * PCIE_EFFICIENCY};
}

struct pcie_link sysfs_pcie_link(const char *directory)
{
	return read_pcie_link(directory, "current_link_speed", "current_link_width");
}

struct pcie_link sysfs_best_pcie_link(const char *directory)
{
	return read_pcie_link(directory, "max_link_speed", "max_link_width");
}

int sysfs_port_node(const char *root, const struct port_settings *port)
{
	g_autofree char *directory = sysfs_device_directory(root, port);

	return directory ? (int)sysfs_number(directory, "numa_node") : -1;
}
