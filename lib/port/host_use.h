/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/*
 * Whether the host depends on a NIC, given the sysfs directory of its PCI function. Each returns
 * the reason as a new string, such as "eth0 has the host's address 10.0.0.2", or NULL if it does
 * not. What cannot be known counts as use. Routes are always the running kernel's.
 */

char *host_use_of_function(const char *directory);

/* Also of what a change of driver takes along: its virtual functions, and its IOMMU group. */
char *host_use_against_rebinding(const char *directory);
