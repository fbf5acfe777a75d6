sources += files(run_command('sh', '-c', 'cd "$0" && find . -name "*.c" ! -name "*.bpf.c" | sort', meson.current_source_dir(), check: true).stdout().split())
deps += dependency('hwloc')

sources += custom_target(input: ['../report/page/embed.py', '../../conf/qualify.json'],
                         output: 'qualify_profile.c', capture: true,
                         command: [find_program('python3'), '@INPUT@'])
