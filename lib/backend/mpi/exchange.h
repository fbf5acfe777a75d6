/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * All that is asked of MPI: messages of bytes, in order, between process 0 and each of the others.
 * One thread makes every call.
 */

#include <stdint.h>

#include "base/error.h"

bool mpi_start(uint32_t *process, uint32_t *size, GError **error);

/* Waits a few seconds for the other side to finish too, and otherwise leaves MPI as it is. */
void mpi_finish(void);

/* Takes the bytes over, and does not wait. */
void mpi_send(uint32_t to, GByteArray *bytes);

/* A long message comes in pieces, and `message` is NULL until its last. The callee frees it. */
typedef void mpi_listener(uint32_t from, GByteArray *message);

/* Moves messages on, and calls `on_piece` for each piece that has come. False if none has. */
bool mpi_poll(mpi_listener *on_piece);
