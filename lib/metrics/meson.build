sources += files(
  'catalog.c',
  'collective_tables.c',
  'drops.c',
  'mix.c',
  'nic_tables.c',
)
