/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/nic_tables.h"

TABLE_DEFINE(qpairs, QPAIRS_COLUMNS, "One row for each direction of each QP, for each size");
TABLE_DEFINE(paths, PATHS_COLUMNS,
             "One row for each entropy value that an MRC QP used, for each size");
TABLE_DEFINE(ports, PORTS_COLUMNS, "Each test port's totals");
TABLE_DEFINE(packet_drop, PACKET_DROP_COLUMNS, "What each condition of the drop impairment did");
TABLE_DEFINE(raw_flows, RAW_FLOWS_COLUMNS, "One row for each stateless flow");
TABLE_DEFINE(metric_tags, METRIC_TAGS_COLUMNS,
             "One row for each value of a stateless flow's metric tags");
TABLE_DEFINE(roce_flows, ROCE_FLOWS_COLUMNS, "One row for each RoCEv2 flow of the config");
TABLE_DEFINE(qp_series, QP_SERIES_COLUMNS, "Each busy QP's congestion control over time");
TABLE_DEFINE(cc_series, CC_SERIES_COLUMNS, "What congestion control records of its own over time");
TABLE_DEFINE(port_series, PORT_SERIES_COLUMNS, "Each port's throughput and pauses over time");
TABLE_DEFINE(link_events, LINK_EVENTS_COLUMNS, "Each time that a device lost or regained its link");
