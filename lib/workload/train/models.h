/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

/* The models that `train` knows by name. */

#include "base/error.h"
#include "workload/train/shape.h"

/* A new list. */
char **model_shape_names(void);

/* `model` is such a name, or a Hugging Face config.json or its folder. `warnings` holds strings. */
bool model_shape_find(const char *model, struct model_shape *shape, GPtrArray *warnings,
                      GError **error);
