sources += files(
  'buckets.c',
  'dscp_map.c',
  'error.c',
  'heap.c',
  'json.c',
  'json_fields.c',
  'log.c',
  'text.c',
  'units.c',
)
