sources += files(
  'barriers.c',
  'cm.c',
  'flows.c',
  'qps.c',
  'series.c',
  'set.c',
  'shard.c',
  'snapshot.c',
  'spread.c',
)
