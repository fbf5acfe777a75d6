sources += files(
  'buckets.c',
  'dscp_map.c',
  'error.c',
  'heap.c',
  'json.c',
  'json_fields.c',
  'json_file.c',
  'json_yaml.c',
  'log.c',
  'memory.c',
  'pages.c',
  'status_lines.c',
  'stop_signal.c',
  'text.c',
  'units.c',
  'word_lines.c',
)
deps += dependency('yaml-0.1')
