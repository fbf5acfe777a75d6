/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What an InfraGraph document declares, by name: its devices, their instances and its links. */

#include "fabric/topology/formats/formats.h"

#define MAX_NESTING 8 /* of devices within devices */

enum component_kind {
	COMPONENT_CUSTOM,
	COMPONENT_DEVICE, /* of the component's own name */
	COMPONENT_CPU,
	COMPONENT_XPU,
	COMPONENT_NIC,
	COMPONENT_MEMORY,
	COMPONENT_PORT,
	COMPONENT_SWITCH,
};

struct infra_component {
	const char *name;
	uint32_t place, count;
	enum component_kind kind;
	uint64_t ports_before; /* in the device's earlier components */
	struct infra_device *device;
};

struct infra_device {
	const char *name;
	GHashTable *components;
	const char *rated_link; /* one of its own that has a bandwidth or a latency; or NULL */
	bool has_xpu, has_nic;  /* at any depth */
	bool holds_servers;     /* as a rack does */
	uint32_t depth;         /* of the devices within it, and its own; 0 until it is known */
};

struct infra_instance {
	const char *name;
	uint32_t place, count;
	const struct infra_device *device;
	uint32_t first_switch; /* NO_INDEX for hosts */
};

struct infra_link {
	double speed_gbps; /* these two are 0 if they are not given */
	time_ps delay;
	bool in_transfers; /* the bandwidth says nothing of bits */
};

struct infra_model {
	GHashTable *devices, *instances, *links;
	json_t *edges;
};

/* Adds the instances that are switches to the file. Clear the model even if this fails. */
bool infra_model_read(json_t *document, struct infra_model *model, struct topology_file *file,
                      GError **error);
void infra_model_clear(struct infra_model *model);

/* The item of that name. `kind` and `path` are for the error. */
void *infra_find(GHashTable *items, const char *name, const char *kind, const char *path,
                 GError **error);
