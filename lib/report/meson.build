sources += files(run_command('sh', '-c', 'cd "$0" && find . -name "*.c" ! -name "*.bpf.c" | sort', meson.current_source_dir(), check: true).stdout().split())
deps += dependency('sqlite3')

chart_js = '/usr/share/javascript/chart.js/chart.min.js'
assert(import('fs').is_file(chart_js), 'Chart.js is missing: install libjs-chart.js')
sources += custom_target(input: ['page/embed.py', 'page/page.css', 'page/page.js', chart_js],
                         output: 'page_files.c', capture: true,
                         command: [find_program('python3'), '@INPUT@'])
