/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The transports by name, for layers that choose one but do not look inside. */

#include "roce/overhead.h"
#include "roce/parse.h"

struct transport_ops;

extern const struct transport_ops rc_transport; /* Reliable Connection */
/* Multipath Reliable Connection, and the same with a TSETH in each data frame. */
extern const struct transport_ops mrc_transport, mrc_transport_with_timestamps;

/* Of whole frames: Ethernet, a VLAN tag if `tagged`, IP, UDP and the transport's own headers. */
struct overhead transport_overhead(const struct transport_ops *transport, bool tagged, bool v4);

/* For a frame that no QP claims: the verdict of the transport that knows its headers. */
enum roce_verdict transports_parse(const struct frame *frame, const struct packet *packet,
                                   bool read_payload, const struct payload *payload,
                                   struct roce_packet *out);
