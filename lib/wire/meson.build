sources += files(
  'address.c',
  'frame.c',
  'neighbour.c',
  'packet.c',
  'pause.c',
)
