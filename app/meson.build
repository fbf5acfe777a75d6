sources = files(
  'bench.c',
  'check.c',
  'flows.c',
  'main.c',
  'perftest.c',
  'predict.c',
  'qualify.c',
  'replay.c',
  'report.c',
  'run.c',
  'serve.c',
  'switch.c',
  'topo.c',
  'train.c',
)
program = executable('rocemu', sources, dependencies: rocemu, install: true,
                     link_args: inlines_across_layers ? ['-O3', '-flto=auto', '-ffp-contract=off'] : [])
