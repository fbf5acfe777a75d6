# Lowest layer first. Each directory adds to `sources`, and to `deps` if it needs more.
layers = ['base', 'wire', 'metrics', 'roce', 'nic', 'coll', 'fabric', 'port', 'report', 'plan',
          'shard', 'record', 'backend', 'session', 'otg', 'workload', 'tools']

# A frame passes through several of these layers, so the program inlines across them at link time.
# Their objects hold ordinary code too, which the tests link much faster.
per_packet_layers = ['roce', 'nic', 'fabric', 'backend', 'shard', 'record', 'plan', 'coll',
                     'base']
inlines_across_layers = (cc.get_id() == 'gcc' and get_option('optimization') in ['2', '3'] and
                         get_option('b_sanitize') == 'none')

archives = []
all_deps = common
foreach layer : layers
  sources = []
  deps = []
  subdir(layer)
  all_deps += deps
  is_hot = inlines_across_layers and layer in per_packet_layers
  archives += static_library(layer, sources, include_directories: includes,
                             dependencies: common + deps,
                             c_args: is_hot ? ['-O3', '-flto', '-ffat-lto-objects'] : [])
endforeach

rocemu = declare_dependency(link_with: archives, include_directories: [includes],
                            dependencies: all_deps)
