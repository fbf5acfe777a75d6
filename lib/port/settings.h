/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include <stdint.h>

#include "base/index.h"
#include "base/json.h"

#define MAX_WORKERS 64
#define TESTBED_MAX_PORTS 1024

enum device_kind {
	DEVICE_RING,
	DEVICE_AF_PACKET,
	DEVICE_AF_XDP,
	DEVICE_MEMIF,
	DEVICE_MEMIF_SERVER,
	DEVICE_VDEV,
	DEVICE_PCI,
};

/* What honours the pause frames that a port receives. */
enum pfc_mode {
	PFC_IN_SOFTWARE,
	PFC_BY_NIC,
};

/* What stamps a port's arrivals. */
enum timestamp_source {
	TIMESTAMPS_AUTO,
	TIMESTAMPS_BY_NIC,
	TIMESTAMPS_IN_SOFTWARE,
};

/* CPUs by the operating system's numbers. */
struct cpu_list {
	uint32_t count;
	uint32_t cpus[MAX_WORKERS];
};

struct port_settings {
	const char *location;
	const char *device; /* as it was written */
	enum device_kind kind;
	char *name;            /* the ring, interface, socket, virtual device or full PCI address */
	const char *arguments; /* for a PCI or vdev driver: empty, or starting with a comma */
	uint32_t cable_peer;   /* the port at the other end of a ring, or NO_INDEX */
	uint32_t process;
	double speed_gbps; /* for `rocemu switch`; 0 if not given */
	enum pfc_mode pfc;
	enum timestamp_source timestamps;
	double link_wait_s;
	uint32_t queues; /* 0: as suits the device */
	uint32_t descriptors;
	uint32_t max_frame_bytes;
	double catch_up_us; /* how much lost time a poll core may make up in a burst */
	struct cpu_list cores;
};

/* The testbed's `ports`, `cores` and `dpdk` members, validated. */
struct device_settings {
	struct port_settings *ports;
	uint32_t port_count;
	uint32_t process_count;
	struct cpu_list cores;
	uint32_t core_count; /* if `cores` is a number; else 0 */
	const char **eal_arguments;
	uint32_t eal_argument_count;
};

extern const struct json_field port_keys[], dpdk_keys[];

/* Any but `ports` may be NULL. They must outlive the settings. */
struct device_settings *device_settings_read(json_t *ports, json_t *cores, json_t *dpdk,
                                             GError **error);
void device_settings_free(struct device_settings *settings);

/* The index of the port, or NO_INDEX. */
uint32_t device_settings_find(const struct device_settings *settings, const char *location);

static inline bool port_is_memif(const struct port_settings *port)
{
	return port->kind == DEVICE_MEMIF || port->kind == DEVICE_MEMIF_SERVER;
}

static inline bool port_is_interface(const struct port_settings *port)
{
	return port->kind == DEVICE_AF_PACKET || port->kind == DEVICE_AF_XDP;
}
