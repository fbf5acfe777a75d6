cmocka = dependency('cmocka')
fs = import('fs')
environment = {
  'ROCEMU_CAPTURES': meson.project_source_root() / '../shared/captures',
  'ROCEMU_REFERENCE': meson.project_source_root() / '../shared/reference',
}
tests = [
  'test_ack_reports.c',
  'test_algorithms.c',
  'test_capture.c',
  'test_cc.c',
  'test_cm.c',
  'test_cm_agent.c',
  'test_codec.c',
  'test_compact_counters.c',
  'test_cuts.c',
  'test_dcqcn.c',
  'test_fabric.c',
  'test_feedback.c',
  'test_icrc.c',
  'test_inventory.c',
  'test_large_fabric.c',
  'test_marking.c',
  'test_mrc_frames.c',
  'test_mrc_loss.c',
  'test_mrc_paths.c',
  'test_mrc_requester.c',
  'test_mrc_responder.c',
  'test_mrc_transfers.c',
  'test_nic.c',
  'test_nic_pauses.c',
  'test_nscc.c',
  'test_omissions.c',
  'test_perftest_cm.c',
  'test_placement.c',
  'test_plan.c',
  'test_port.c',
  'test_preflight.c',
  'test_qp_life.c',
  'test_raw_flow.c',
  'test_rc.c',
  'test_rc_refusals.c',
  'test_reads.c',
  'test_results.c',
  'test_routes.c',
  'test_scheduler.c',
  'test_switch.c',
  'test_switch_pfc.c',
  'test_switch_trim.c',
  'test_transport.c',
  'test_workload_graph.c',
]
foreach source : tests
  name = fs.stem(source)
  program = executable(name, source, dependencies: [rocemu, cmocka], link_args: '-fno-lto')
  test(name, program, env: environment, timeout: 300,
       suite: fs.read(source).contains('pthread_create') ? 'threaded' : 'unit')
endforeach
