sources += files(
  'capture.c',
  'engine.c',
  'flows.c',
  'paths.c',
  'poll.c',
  'results.c',
  'run.c',
  'session.c',
  'stall.c',
  'workload.c',
)
