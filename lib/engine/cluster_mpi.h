/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* All that is asked of MPI: messages of bytes, in order. One thread makes every call. */

#include <stdint.h>

#include "base/error.h"

bool mpi_start(uint32_t *process, uint32_t *size, GError **error);

/* Waits for the other processes, so it is not for use once one has been lost. */
void mpi_finish(void);

/* Neither waits. Sending takes the bytes over; receiving gives NULL if nothing has come. */
void mpi_send(uint32_t to, GByteArray *bytes);
GByteArray *mpi_receive(uint32_t *from);
