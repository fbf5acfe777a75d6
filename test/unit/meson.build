cmocka = dependency('cmocka')
fs = import('fs')
environment = {'ROCEMU_CAPTURES': meson.project_source_root() / '../shared/captures'}
foreach source : run_command('sh', '-c', 'cd "$0" && ls test_*.c', meson.current_source_dir(), check: true).stdout().split()
  name = fs.stem(source)
  test(name, executable(name, source, dependencies: [rocemu, cmocka]), env: environment, timeout: 300,
       suite: fs.read(source).contains('pthread_create') ? 'threaded' : 'unit')
endforeach
