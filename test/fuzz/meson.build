# libFuzzer targets, which scripts/fuzz builds. They are skipped by a compiler without libFuzzer.
if not cc.has_argument('-fsanitize=fuzzer-no-link')
  subdir_done()
endif

targets = [
  'fuzz_arguments.c',
  'fuzz_cm.c',
  'fuzz_config.c',
  'fuzz_documents.c',
  'fuzz_fabric.c',
  'fuzz_feedback.c',
  'fuzz_flow_file.c',
  'fuzz_flows.c',
  'fuzz_frame.c',
  'fuzz_mrc.c',
  'fuzz_replay.c',
  'fuzz_request.c',
  'fuzz_run.c',
  'fuzz_switch.c',
  'fuzz_testbed.c',
  'fuzz_topology.c',
  'fuzz_vary.c',
  'fuzz_yaml.c',
]
mutate = static_library('mutate', 'mutate.c', dependencies: rocemu, build_by_default: false)
foreach source : targets
  executable(source.split('.')[0], source, dependencies: rocemu, link_with: mutate,
             link_args: '-fsanitize=fuzzer', build_by_default: false)
endforeach
