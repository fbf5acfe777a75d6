sources += files(run_command('sh', '-c', 'cd "$0" && find . -name "*.c" ! -name "*.bpf.c" | sort', meson.current_source_dir(), check: true).stdout().split())
deps += [dpdk, hwloc]

mpi = dependency('mpi', language: 'c', include_type: 'system', required: get_option('mpi'))
deps += declare_dependency(dependencies: mpi, compile_args: '-DHAVE_MPI=@0@'.format(mpi.found().to_int()))
