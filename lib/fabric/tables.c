/* SPDX-License-Identifier: BSD-3-Clause */
#include "fabric/tables.h"

TABLE_DEFINE(switch_ports, SWITCH_PORTS_COLUMNS, "One row for each port of each switch");
TABLE_DEFINE(queue_series, QUEUE_SERIES_COLUMNS, "Depth of the switches' queues over time");
TABLE_DEFINE(queue_depths, QUEUE_DEPTHS_COLUMNS,
             "The queue depths that frames met, over all switch ports");
TABLE_DEFINE(faults, FAULTS_COLUMNS, "One row for each fault that has happened");
