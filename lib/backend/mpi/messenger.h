/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * The one thread of a process that talks to MPI. It keeps up a stream of clock probes whatever the
 * control thread is doing, so a process that falls silent is lost and not merely busy.
 */

#include "backend/mpi/cluster.h"
#include "backend/mpi/message.h"

/* Takes the bytes over. */
void messenger_send(uint32_t to, GByteArray *bytes);

/* NULL if none is waiting. An arrival, or a loss, wakes the control thread. */
struct message *messenger_receive(void);

/* Fails, naming the process, if it has been lost. */
bool messenger_is_alive(uint32_t process, GError **error);

/* For a follower: the quickest probe since the last call. False if there has been none. */
bool messenger_take_probe(struct clock_probe *probe);

/* Move it to the calling thread's CPUs, which leave out the poll cores once ports are open. */
void messenger_follow_affinity(void);
