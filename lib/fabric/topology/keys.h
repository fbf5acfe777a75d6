/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* What the readers of the testbed's `fabric.topology` share. */

#include "base/json.h"
#include "fabric/topology/graph_link.h"

#define TOPOLOGY_PATH "fabric.topology"

/* The key `kind` has no help, since the manual gives each kind a section. */
#define KIND_KEY(type) "kind", FIELD_TEXT, .offset = offsetof(type, kind)

#define FASTEST_TEST_PORT "the speed of the fastest test port"
