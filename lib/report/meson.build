sources += files(
  'answer.c',
  'capture.c',
  'compare.c',
  'csv.c',
  'csv_text.c',
  'database.c',
  'diagnosis.c',
  'facts.c',
  'file.c',
  'grid.c',
  'html.c',
  'html_transfers.c',
  'json.c',
  'outcome.c',
  'output.c',
  'page.c',
  'plots.c',
  'query.c',
  'replace.c',
  'results.c',
  'rows.c',
  'table_list.c',
  'text.c',
)
deps += dependency('sqlite3')

chart_js = '/usr/share/javascript/chart.js/chart.min.js'
assert(import('fs').is_file(chart_js), 'Chart.js is missing: install libjs-chart.js')
sources += custom_target(input: ['page/embed.py', 'page/page.css', 'page/page.js', chart_js],
                         output: 'page_files.c', capture: true,
                         command: [find_program('python3'), '@INPUT@'])
