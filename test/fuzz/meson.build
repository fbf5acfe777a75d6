# libFuzzer targets, which scripts/fuzz builds. They are skipped by a compiler without libFuzzer.
if not cc.has_argument('-fsanitize=fuzzer-no-link')
  subdir_done()
endif

foreach source : run_command('sh', '-c', 'cd "$0" && ls fuzz_*.c 2>/dev/null; true', meson.current_source_dir(), check: true).stdout().split()
  executable(source.split('.')[0], source, dependencies: rocemu, link_args: '-fsanitize=fuzzer',
             build_by_default: false)
endforeach
