/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "base/error.h"
#include "workload/train/shape.h"

/* Reads a config.json, or the one in a folder. The shape's name is `path`. */
bool hugging_face_read(const char *path, struct model_shape *shape, GPtrArray *warnings,
                       GError **error);
