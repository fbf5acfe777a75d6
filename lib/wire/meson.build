sources += files(
  'address.c',
  'feedback.c',
  'frame.c',
  'frame_filter.c',
  'neighbour.c',
  'packet.c',
  'pause.c',
)
