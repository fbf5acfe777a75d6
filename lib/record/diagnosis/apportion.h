/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "record/diagnosis/findings.h"

/* Share out all the time that a subject took beyond its ideal. */
void apportion_lost_time(const struct run_evidence *run, const struct usage *usage,
                         struct findings *findings);

/* The same for a flow list that has lost time. */
void apportion_flow_list(const struct run_evidence *run, const struct usage *usage,
                         struct findings *findings);
