sources += files(
  'flow_list.c',
  'job.c',
  'plan.c',
  'qp_map.c',
  'testbed.c',
  'testbed_mrc.c',
  'traffic_pack.c',
)
