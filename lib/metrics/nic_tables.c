/* SPDX-License-Identifier: BSD-3-Clause */
#include "metrics/nic_tables.h"

TABLE_DEFINE(qpairs, QPAIRS_COLUMNS, "One row for each direction of each QP, for each data size");
TABLE_DEFINE(paths, PATHS_COLUMNS,
             "One row for each entropy value (EV) that an MRC QP used, for each data size");
TABLE_DEFINE(ports, PORTS_COLUMNS, "One row for each test port, with its totals for the whole run");
TABLE_DEFINE(packet_drop, PACKET_DROP_COLUMNS,
             "One row for each match condition of the config's drop impairment");
TABLE_DEFINE(raw_flows, RAW_FLOWS_COLUMNS,
             "One row for each stateless flow, and each pair of ports between which it goes");
TABLE_DEFINE(metric_tags, METRIC_TAGS_COLUMNS,
             "One row for each value of a stateless flow's metric tags");
TABLE_DEFINE(roce_flows, ROCE_FLOWS_COLUMNS, "One row for each RoCEv2 flow of the config");
TABLE_DEFINE(qp_series, QP_SERIES_COLUMNS,
             "One row for each busy QP and each interval of `--series`, with the state of its "
             "congestion control");
TABLE_DEFINE(cc_series, CC_SERIES_COLUMNS,
             "One row for each busy QP, each interval of `--series`, and each value that the "
             "congestion control algorithm records");
TABLE_DEFINE(port_series, PORT_SERIES_COLUMNS,
             "One row for each test port and each interval of `--series`, with its throughput and "
             "pauses");
TABLE_DEFINE(link_events, LINK_EVENTS_COLUMNS,
             "One row for each time that a device lost or regained its link");
