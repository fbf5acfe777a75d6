sources += files(
  'capture.c',
  'engine.c',
  'flows.c',
  'memory.c',
  'paths.c',
  'poll.c',
  'results.c',
  'run.c',
  'saved_captures.c',
  'session.c',
  'stall.c',
  'workload.c',
)
