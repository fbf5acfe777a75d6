sources += files(
  'catalog.c',
  'collective_tables.c',
  'compact_counters.c',
  'diagnosis.c',
  'drops.c',
  'flow_tables.c',
  'job_tables.c',
  'mix.c',
  'nic_tables.c',
)
