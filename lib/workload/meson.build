sources += files(
  'graph_builder.c',
)
