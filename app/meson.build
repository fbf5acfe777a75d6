sources = files(
  'answer.c',
  'bench.c',
  'check.c',
  'main.c',
  'perftest.c',
  'predict.c',
  'progress.c',
  'qualify.c',
  'report.c',
  'run.c',
  'run_options.c',
  'serve.c',
  'switch.c',
  'topo.c',
)
executable('rocemu', sources, dependencies: rocemu, install: true,
           link_args: inlines_across_layers ? ['-O3', '-flto=auto', '-ffp-contract=off'] : [])
