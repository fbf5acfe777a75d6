sources += files(
  'plan.c',
  'qp_map.c',
  'testbed.c',
)
