/* SPDX-License-Identifier: BSD-3-Clause */
/* A kernel interface through packet sockets. The kernel sees every frame too. */

#include <linux/filter.h>
#include <linux/if_packet.h>
#include <sys/socket.h>
#include <unistd.h>

#include "port/interface.h"

#define FRAMES_PER_BLOCK 16

struct af_packet {
	int promiscuous;
	GArray *sockets;
	uint64_t missed;
};

/*
 * What the kernel itself sends is no arrival. PACKET_IGNORE_OUTGOING does nothing for these
 * sockets, which the driver has put in a fan-out group.
 */
static bool ignore_outgoing(int handle)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (uint32_t)(SKF_AD_OFF + SKF_AD_PKTTYPE)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PACKET_OUTGOING, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 0),
		BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
	};
	struct sock_fprog filter = {G_N_ELEMENTS(code), code};

	return setsockopt(handle, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)) == 0;
}

static bool attach(struct device *device, GError **error)
{
	struct af_packet *state = device->state = g_new0(struct af_packet, 1);
	uint32_t slot = af_packet_slot_bytes(device);
	g_autofree char *arguments = g_strdup_printf(
		"iface=%s,qpairs=%u,framesz=%u,blocksz=%u,framecnt=%u", device->settings->name,
		device->rx_queues, slot, slot * FRAMES_PER_BLOCK, device->settings->descriptors);

	state->promiscuous = interface_hold_promiscuous(device, error);
	if (state->promiscuous < 0)
		return false;

	GArray *before = interface_sockets(AF_PACKET);
	bool attached = device_attach_virtual(device, "net_af_packet", arguments, error);

	state->sockets = interface_new_sockets(AF_PACKET, before);
	for (guint i = 0; attached && i < state->sockets->len; i++)
		if (!ignore_outgoing(g_array_index(state->sockets, int, i)))
			return device_error(device, error,
			                    "cannot attach a filter to the packet socket: %s",
			                    g_strerror(errno));
	return attached;
}

/* Reading clears the kernel's count, so nothing is counted twice by a driver that reads it too. */
static void add_counters(struct device *device, struct port_counters *counters)
{
	struct af_packet *state = device->state;

	for (guint i = 0; i < state->sockets->len; i++) {
		struct tpacket_stats stats;
		socklen_t size = sizeof(stats);

		if (getsockopt(g_array_index(state->sockets, int, i), SOL_PACKET, PACKET_STATISTICS,
		               &stats, &size) == 0)
			state->missed += stats.tp_drops;
	}
	counters->drops[DROP_RX_MISSED] += state->missed;
	device_add_statistics(device, counters);
}

static void release(struct device *device)
{
	g_autofree struct af_packet *state = device->state;

	if (!state || state->promiscuous < 0)
		return;
	close(state->promiscuous);
	g_array_unref(state->sockets);
}

const struct device_driver af_packet_driver = {
	.inspect = interface_inspect,
	.attach = attach,
	.read_link = interface_link,
	.add_counters = add_counters,
	.release = release,
};
