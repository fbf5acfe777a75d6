sources += files(
  'barriers.c',
  'cm.c',
  'flow_qps.c',
  'flows.c',
  'listed_flows.c',
  'path_counts.c',
  'qps.c',
  'series.c',
  'set.c',
  'shard.c',
  'snapshot.c',
  'spread.c',
)
