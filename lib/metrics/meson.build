sources += files(
  'catalog.c',
  'collective_tables.c',
  'diagnosis.c',
  'drops.c',
  'mix.c',
  'nic_tables.c',
)
