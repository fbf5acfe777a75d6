sources += files(
  'ports.c',
  'qps.c',
  'recorder.c',
  'rounds.c',
  'transfers.c',
)
