/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "tools/qualify/report.h"

bool qualify_write_junit(const struct qualify_report *report, const char *path, bool overwrite,
                         GError **error);
