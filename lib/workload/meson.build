sources += files(
  'demand.c',
  'due_nodes.c',
  'graph_builder.c',
  'ideal_network.c',
  'job_check.c',
  'job_model.c',
  'link_sharing.c',
  'parallelism.c',
  'replay/chakra/chakra.c',
  'replay/chakra/files.c',
  'replay/chakra/nodes.c',
  'replay/chakra/tags.c',
  'replay/groups.c',
  'replay/input.c',
  'replay/msccl.c',
  'replay/replay.c',
  'replay/simai.c',
  'replay/simai_file.c',
  'replay/trace.c',
  'train/hugging_face.c',
  'train/models.c',
  'train/shape.c',
  'train/stage.c',
  'train/train.c',
  'train/weights.c',
)

subdir('replay/chakra')

deps += [dependency('expat'), dependency('libprotobuf-c'), dependency('zlib')]
