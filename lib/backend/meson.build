sources += files(
  'backend.c',
  'devices.c',
  'dpdk/backend.c',
  'dpdk/cabling.c',
  'dpdk/links.c',
  'dpdk/pauses.c',
  'dpdk/place.c',
  'dpdk/receive.c',
  'dpdk/report.c',
  'dpdk/transmit.c',
  'dpdk/worker.c',
  'mpi/exchange.c',
  'mpi/follower.c',
  'mpi/leader.c',
  'mpi/message.c',
  'mpi/messenger.c',
  'mpi/time_sync.c',
  'virtual/backend.c',
  'virtual/fast_forward/fast_forward.c',
  'virtual/fast_forward/flow_group.c',
  'virtual/fast_forward/grouping.c',
  'virtual/fast_forward/steady.c',
  'virtual/fast_forward/tracked_flow.c',
  'virtual/lookahead.c',
  'virtual/shard_clock.c',
  'virtual/window_output.c',
)
deps += [dpdk, hwloc]

mpi = dependency('mpi', language: 'c', include_type: 'system', required: get_option('mpi'))
deps += declare_dependency(dependencies: mpi, compile_args: '-DHAVE_MPI=@0@'.format(mpi.found().to_int()))
