sources += files(
  'algorithm.c',
  'algorithms/double_tree.c',
  'algorithms/halving_doubling.c',
  'algorithms/parallel.c',
  'algorithms/pxn.c',
  'algorithms/ring.c',
  'conductor.c',
  'connections.c',
  'link.c',
  'program.c',
  'scheduler.c',
  'workload.c',
)
