sources += files(
  'algorithm.c',
  'algorithms/double_tree.c',
  'algorithms/halving_doubling.c',
  'algorithms/parallel.c',
  'algorithms/pxn.c',
  'algorithms/ring.c',
  'channel_map.c',
  'conductor.c',
  'program.c',
  'scheduler.c',
  'transfer.c',
  'workload.c',
)
