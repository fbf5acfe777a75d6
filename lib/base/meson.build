sources += files(
  'dscp_map.c',
  'error.c',
  'heap.c',
  'json.c',
  'units.c',
)
