/* SPDX-License-Identifier: BSD-3-Clause */
#include "port/ioctl.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <glib.h>

bool interface_ioctl(const char *name, unsigned long command, struct ifreq *request)
{
	int handle = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	g_strlcpy(request->ifr_name, name, sizeof(request->ifr_name));

	int status = ioctl(handle, command, request), cause = errno;

	close(handle);
	errno = cause;
	return status >= 0;
}
