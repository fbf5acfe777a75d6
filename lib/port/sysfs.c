/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/sysfs.h"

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
	g_autofree char *path = g_build_filename(device, "net", NULL);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);

	return directory ? g_strdup(g_dir_read_name(directory)) : NULL;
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

int sysfs_port_node(const char *root, const struct port_settings *port)
{
	g_autofree char *directory = sysfs_device_directory(root, port);

	return directory ? (int)sysfs_number(directory, "numa_node") : -1;
}
