sources += files(run_command('sh', '-c', 'cd "$0" && find . -name "*.c" ! -name "*.bpf.c" | sort', meson.current_source_dir(), check: true).stdout().split())
deps += dependency('hwloc')
