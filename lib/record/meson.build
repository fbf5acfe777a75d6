sources += files(
  'ideal.c',
  'operations.c',
  'ports.c',
  'qps.c',
  'recorder.c',
  'rounds.c',
  'transfers.c',
)
