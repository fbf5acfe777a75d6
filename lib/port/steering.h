/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Which worker a frame is for, on a port that several share. */

#include "base/index.h"
#include "wire/packet.h"

struct steering;

/* Frames that are for no address in particular go to `fallback`. */
struct steering *steering_new(uint32_t address_count, uint32_t fallback);
void steering_free(struct steering *steering);

void steering_add(struct steering *steering, const struct ip_addr *ip, uint32_t worker);

/* RoCE, ARP and neighbour discovery go to the owner of the address that they are for. */
uint32_t steering_owner(const struct steering *steering, const struct frame *frame);
