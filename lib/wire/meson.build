sources += files(
  'address.c',
  'feedback.c',
  'frame.c',
  'neighbour.c',
  'packet.c',
  'pause.c',
)
