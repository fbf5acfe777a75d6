/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/tables.h"

TABLE_DEFINE(switch_ports, SWITCH_PORTS_COLUMNS, "One row for each port of each switch");
TABLE_DEFINE(queue_series, QUEUE_SERIES_COLUMNS,
             "One row for each interval of `--series` in which a switch's queue held frames, and "
             "one after the queue empties");
TABLE_DEFINE(queue_depths, QUEUE_DEPTHS_COLUMNS,
             "One row for each range of queue depths that frames found, over all switch ports");
TABLE_DEFINE(faults, FAULTS_COLUMNS, "One row for each fault that has happened");
