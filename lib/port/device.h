/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* One DPDK port, for the life of the process. */

#include <rte_ethdev.h>

#include "base/text.h"
#include "metrics/counters.h"
#include "port/pause_settings.h"
#include "port/pool.h"
#include "port/settings.h"
#include "wire/address.h"

/* The frames that may wait between two cores. */
#define HAND_OFF_SLOTS 1024

/* A frame, its mbuf and two headrooms share one page. */
#define AF_XDP_LONGEST_FRAME 3200

struct device;

struct link_status {
	bool up;
	uint32_t mbps; /* as negotiated; 0 if it is unknown, or means nothing on such a device */
};

/* What differs between kinds of device. Only `attach` is required. */
struct device_driver {
	/* Before DPDK starts: check that it is there, and lower max_frame to what it carries. */
	bool (*inspect)(struct device *device, GError **error);
	/* Create the ethdev, and set `id`. */
	bool (*attach)(struct device *device, GError **error);
	/* In place of rte_eth_dev_start(). */
	bool (*start)(struct device *device, GError **error);
	/* Have frames for an emulated NIC delivered, to `poller` if it can; and undo all that. */
	bool (*accept_address)(struct device *device, const struct ip_addr *ip, uint16_t poller,
	                       GError **error);
	void (*forget_addresses)(struct device *device);
	/* In place of device_dpdk_link(). */
	struct link_status (*read_link)(struct device *device);
	/* In place of device_add_statistics(). */
	void (*add_counters)(struct device *device, struct port_counters *counters);
	/* Before DPDK's interrupt thread goes on, having been parked. */
	void (*before_events)(struct device *device);
	/* After the ethdev is closed, or if it was never made. */
	void (*release)(struct device *device);
	/* What to look at if DPDK refuses the device or its queues. */
	const char *advice;
};

struct device {
	const struct port_settings *settings;
	const struct device_driver *driver;
	struct device *cable_peer;
	void *state;    /* the driver's */
	int listener;   /* a memif server's socket, or -1 for its client */
	int connection; /* a memif's socket to its peer, or -1 if it has yet to be found */
	bool attached, started, is_set_down;
	uint16_t id;
	int node;
	uint32_t max_frame;
	const char *driver_name;  /* DPDK's */
	char *interface;          /* the kernel's, if it has one for this port */
	unsigned interface_index; /* when it was opened: a new one of that name is another */
	uint16_t mtu_found;       /* 0 unless it has been changed */
	struct pause_settings pauses;
	uint32_t flow_rules, flow_rules_refused;

	/* What it would not do: first when it was opened, and then for the present plan. */
	GPtrArray *warnings;
	unsigned opening_warnings;

	/*
	 * Poller p sends on the `tx_classes` queues from p * tx_classes, and reads every
	 * `pollers`-th receive queue from p. Any further worker on the port reaches it through a
	 * poller.
	 */
	uint16_t pollers, tx_classes;
	uint16_t rx_queues, tx_queues;
	uint32_t rx_buffers_held; /* by the program, at most, of each queue's pool */
	struct rte_mempool **rx_pools;

	bool checks_ip_checksum, may_chain, has_real_speed;
	int timestamp_offset; /* in an mbuf; -1 if the NIC does not stamp arrivals */
	uint64_t timestamp_flag;
	uint64_t opened_ticks, opened_tsc; /* its clock and the processor's, read together */
};

extern const struct device_driver ring_driver, af_packet_driver, af_xdp_driver, memif_driver,
	vdev_driver, pci_driver;

/* Before DPDK starts: settle the queues for the workers that share it, and size their pools. */
void device_plan(struct device *device, uint32_t sharers);
struct pool_size device_rx_pool_size(const struct device *device);
bool device_open(struct device *device, GError **error);
void device_close(struct device *device);

struct link_status device_link(struct device *device);

/* So that its link partner sees it; or it warns that it cannot. */
void device_set_link(struct device *device, bool up);

/* Join each chain into its first buffer. Frees frames that are too long, and counts the rest. */
unsigned device_join_chains(struct rte_mbuf **buffers, unsigned count);

/* Sleep briefly, or fail if the user has asked to stop. */
bool device_keep_waiting(const struct device *device, GError **error);

/* Keep a warning, unless it has been given before. */
#define device_warn(device, ...) texts_add_once((device)->warnings, __VA_ARGS__)

/* Free what has arrived. No poller may be running. */
void device_drain(struct device *device);

/* Add its drops and hardware pauses since it was opened. */
void device_add_counters(struct device *device, struct port_counters *counters);

/* A slot of a packet socket's ring also holds the kernel's header, and 16 make whole pages. */
static inline uint32_t af_packet_slot_bytes(const struct device *device)
{
	return RTE_ALIGN_CEIL(device->max_frame + 128, 256);
}

/* For drivers: fail with the port's name in front, create a virtual device, and the defaults. */
bool device_error(const struct device *device, GError **error, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
bool device_attach_virtual(struct device *device, const char *driver, const char *arguments,
                           GError **error);
bool device_start(struct device *device, GError **error);
struct link_status device_dpdk_link(struct device *device);
/* Of a DPDK call's status. The error reads "cannot <action>". */
bool device_succeeded(const struct device *device, int status, const char *action, GError **error);
void device_add_statistics(struct device *device, struct port_counters *counters);
