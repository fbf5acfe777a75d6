/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* Timed faults. Each takes effect at once, and the routes learn of it a convergence time later. */

#include "fabric/network.h"

struct faults *faults_new(struct fabric *fabric, GError **error);
void faults_free(struct faults *faults);

/* As fabric_begin_traffic() and fabric_futile_fault(). */
void faults_begin(struct faults *faults);
char *faults_first_futile(const struct faults *faults);
time_ps faults_next_time(const struct faults *faults);
void faults_apply_next(struct faults *faults);
void faults_set_test_port(struct faults *faults, uint32_t host, bool up);
void faults_report(struct faults *faults, struct row_sink *rows);
