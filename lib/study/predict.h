/* SPDX-License-Identifier: BSD-3-Clause */
#pragma once

#include "study/predict/predict.h"
