/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* ARP and IPv6 neighbour discovery, as one kind of message. */

#include "wire/packet.h"

struct neighbour_message {
	bool is_reply;
	bool from_router;
	struct vlan_tag vlan;
	struct mac_addr sender_mac;
	struct ip_addr sender_ip;   /* in a reply, the address that was asked for */
	struct mac_addr target_mac; /* unused in a request */
	struct ip_addr target_ip;
};

bool neighbour_parse(const struct frame *frame, const struct packet *packet,
                     struct neighbour_message *message);

/* Fills frame->data and sets the lengths. */
void neighbour_write(struct frame *frame, const struct neighbour_message *message);

/* The answer to `request` from the owner of the address. */
struct neighbour_message neighbour_reply(const struct neighbour_message *request,
                                         const struct mac_addr *owner);
