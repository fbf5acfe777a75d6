cmocka = dependency('cmocka')
foreach source : run_command('sh', '-c', 'cd "$0" && ls test_*.c 2>/dev/null; true', meson.current_source_dir(), check: true).stdout().split()
  name = source.split('.')[0]
  test(name, executable(name, source, dependencies: [rocemu, cmocka]), timeout: 300)
endforeach
