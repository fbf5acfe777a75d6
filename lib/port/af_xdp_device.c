/* SPDX-License-Identifier: BSD-3-Clause */
/* A kernel interface through AF_XDP sockets, fed by the program in xdp.bpf.c. */

#include <linux/if_link.h>
#include <linux/if_xdp.h>
#include <net/if.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "port/interface.h"
#include "port/xdp_maps.h"

#define PROGRAM_NAME "rocemu"
#define PROGRAM_MAPS 8

struct af_xdp {
	int interface;
	int claim, promiscuous, addresses, counters; /* descriptors, or -1 */
	GArray *sockets;
};

static const uint8_t program[] = {
#include "xdp_object.h"
};

/* Whether a program is attached, and what the kernel knows of it. */
static bool attached_program(int interface, struct bpf_prog_info *info)
{
	struct bpf_xdp_query_opts query = {.sz = sizeof(query)};
	uint32_t size = sizeof(*info);

	/* Beside an offloaded program, another has no `prog_id`, so the mode is what tells. */
	if (bpf_xdp_query(interface, 0, &query) != 0 || query.attach_mode == XDP_ATTACHED_NONE)
		return false;

	int handle = bpf_prog_get_fd_by_id(query.prog_id);

	if (handle >= 0) {
		bpf_obj_get_info_by_fd(handle, info, &size);
		close(handle);
	}
	return true;
}

/* False if another's program is attached. */
static bool detach_own_program(int interface)
{
	struct bpf_prog_info info = {0};

	if (!attached_program(interface, &info))
		return true;
	if (strcmp(info.name, PROGRAM_NAME) != 0)
		return false;
	bpf_xdp_detach(interface, XDP_FLAGS_DRV_MODE, NULL);
	bpf_xdp_detach(interface, XDP_FLAGS_SKB_MODE, NULL);
	return true;
}

/*
 * An abstract socket name belongs to the network namespace and dies with its process, so it tells
 * a running rocemu from what a crashed one left.
 */
static bool claim_interface(struct af_xdp *state)
{
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	g_snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "rocemu-xdp-%d",
	           state->interface);
	state->claim = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (bind(state->claim, (struct sockaddr *)&address, sizeof(address)) == 0)
		return true;
	close(state->claim);
	state->claim = -1;
	return false;
}

static bool inspect(struct device *device, GError **error)
{
	device->max_frame = MIN(device->max_frame, AF_XDP_LONGEST_FRAME);
	return interface_inspect(device, error);
}

static int open_map(const struct af_xdp *state, const char *name)
{
	uint32_t ids[PROGRAM_MAPS] = {0};
	struct bpf_prog_info info = {.nr_map_ids = PROGRAM_MAPS, .map_ids = (uintptr_t)ids};

	attached_program(state->interface, &info);
	for (unsigned i = 0; i < PROGRAM_MAPS && ids[i]; i++) {
		struct bpf_map_info map = {0};
		uint32_t size = sizeof(map);
		int handle = bpf_map_get_fd_by_id(ids[i]);

		if (bpf_obj_get_info_by_fd(handle, &map, &size) == 0 && strcmp(map.name, name) == 0)
			return handle;
		close(handle);
	}
	return -1;
}

static bool attach(struct device *device, GError **error)
{
	struct af_xdp *state = device->state = g_new(struct af_xdp, 1);

	*state = (struct af_xdp){
		.interface = (int)if_nametoindex(device->settings->name),
		.claim = -1,
		.addresses = -1,
		.counters = -1,
		.sockets = interface_sockets(AF_XDP),
	};
	state->promiscuous = interface_hold_promiscuous(device, error);
	if (state->promiscuous < 0)
		return false;
	if (!claim_interface(state))
		return device_error(device, error, "another rocemu is using the interface");
	if (!detach_own_program(state->interface))
		return device_error(device, error,
		                    "the interface has an XDP program already; remove it with `ip "
		                    "link set dev %s xdp off`, or use an af_packet: device",
		                    device->settings->name);

	/* The driver reads the program from a path, when the first queue is set up. */
	static int file = -1;

	if (file < 0) {
		file = memfd_create("rocemu.bpf.o", MFD_CLOEXEC);
		if (write(file, program, sizeof(program)) != sizeof(program))
			return device_error(device, error, "cannot store the XDP program: %s",
			                    g_strerror(errno));
	}

	g_autofree char *arguments =
		g_strdup_printf("iface=%s,queue_count=%u,busy_budget=0,xdp_prog=/proc/self/fd/%d",
	                        device->settings->name, device->rx_queues, file);

	return device_attach_virtual(device, "net_af_xdp", arguments, error);
}

static bool start(struct device *device, GError **error)
{
	struct af_xdp *state = device->state;

	state->sockets = interface_new_sockets(AF_XDP, state->sockets);
	state->addresses = open_map(state, "addresses");
	state->counters = open_map(state, "counters");
	if (state->addresses < 0 || state->counters < 0)
		return device_error(device, error, "cannot open the XDP program's maps: %s",
		                    g_strerror(errno));
	return device_start(device, error);
}

static bool accept_address(struct device *device, const struct ip_addr *ip,
                           uint16_t poller G_GNUC_UNUSED, GError **error)
{
	const struct af_xdp *state = device->state;
	uint8_t present = 1;

	return bpf_map_update_elem(state->addresses, ip, &present, BPF_ANY) == 0 ||
	       device_error(
		       device, error,
		       "cannot add the address %s to the XDP program, which holds at most %d: %s",
		       ip_text(ip).text, XDP_MAX_ADDRESSES, g_strerror(errno));
}

static void forget_addresses(struct device *device)
{
	const struct af_xdp *state = device->state;
	struct xdp_address key;

	while (bpf_map_get_next_key(state->addresses, NULL, &key) == 0 &&
	       bpf_map_delete_elem(state->addresses, &key) == 0)
		continue;
}

/*
 * Not from the driver's statistics: they leave out a full ring, call a frame that waits for a
 * buffer lost, and overrun their struct with more than 32 queues.
 */
static void add_counters(struct device *device, struct port_counters *counters)
{
	const struct af_xdp *state = device->state;
	uint32_t key = XDP_COUNT_NO_SOCKET;
	uint64_t dropped;

	if (bpf_map_lookup_elem(state->counters, &key, &dropped) == 0)
		counters->drops[DROP_XDP] += dropped;
	for (guint i = 0; i < state->sockets->len; i++) {
		struct xdp_statistics stats = {0};
		socklen_t size = sizeof(stats);

		getsockopt(g_array_index(state->sockets, int, i), SOL_XDP, XDP_STATISTICS, &stats,
		           &size);
		counters->drops[DROP_RX_MISSED] += stats.rx_dropped + stats.rx_ring_full;
	}
}

static void release(struct device *device)
{
	g_autofree struct af_xdp *state = device->state;

	if (!state)
		return;
	if (state->claim >= 0)
		detach_own_program(state->interface);

	const int handles[] = {state->addresses, state->counters, state->promiscuous, state->claim};

	for (size_t i = 0; i < G_N_ELEMENTS(handles); i++)
		if (handles[i] >= 0)
			close(handles[i]);
	g_array_unref(state->sockets);
}

const struct device_driver af_xdp_driver = {
	.inspect = inspect,
	.attach = attach,
	.start = start,
	.accept_address = accept_address,
	.forget_addresses = forget_addresses,
	.read_link = interface_link,
	.add_counters = add_counters,
	.release = release,
	.advice = "XDP may need a lower MTU (3500 at both ends of a veth), and `queues` must not "
		  "exceed the combined channels that `ethtool -l` shows (1 if it shows none)",
};
