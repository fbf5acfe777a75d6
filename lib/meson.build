# Lowest layer first. Each directory sets `sources` and may add `deps` of its own.
layers = ['base', 'wire', 'metrics', 'roce', 'nic', 'coll', 'fabric', 'port', 'report', 'engine',
          'otg', 'study']

archives = []
all_deps = common
foreach layer : layers
  sources = []
  deps = []
  subdir(layer)
  all_deps += deps
  archives += static_library(layer, sources, include_directories: includes,
                             dependencies: common + deps)
endforeach

rocemu = declare_dependency(link_with: archives, include_directories: [includes],
                            dependencies: all_deps)
