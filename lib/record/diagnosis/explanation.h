/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The words of one row, and the phrases that they share. */

#include <inttypes.h>

#include "base/units.h"
#include "record/diagnosis/findings.h"

/* The caller frees them. */
struct explanation {
	char *place, *evidence, *advice;
};

typedef struct explanation explain_fn(const struct run_evidence *run,
                                      const struct finding *finding);

/* Add to one of its texts, which may still be NULL. */
void say(char **text, const char *format, ...) G_GNUC_PRINTF(2, 3);

struct phrase {
	char text[48];
};

/* "1 frame" and "2 frames"; "2.5 us" and "1.0 ms". */
struct phrase counted(uint64_t count, const char *noun);
struct phrase duration(double ps);

/* "40% of the time": of the finding's subject, and of a link's span. */
struct phrase of_elapsed(const struct finding *finding, double time);
struct phrase of_link(const struct run_evidence *run, const struct link_load *link, double time);

char *link_place(const struct link_load *link);
char *qp_place(const struct run_evidence *run, uint32_t qp);

/* The QP that waited longest in some way; or, if none did, the subject's busiest port. */
char *waiting_place(const struct run_evidence *run, const struct usage *usage,
                    const struct spread *waits);

/* Add the flags that choose a congestion control. */
void advise_cc(char **advice, const struct run_evidence *run, const char *name);

/* A size for the switches' buffers that is well above the present one. */
double ample_buffer_bytes(const struct fabric_settings *fabric);

static inline const struct nic_port_settings *port_settings(const struct run_evidence *run,
                                                            uint32_t port)
{
	return &run->plan->ports[port].settings;
}

/* NULL on real ports. */
static inline const struct fabric_settings *fabric_of(const struct run_evidence *run)
{
	return run->options->testbed->devices ? NULL : run->options->testbed->fabric;
}
