sources += files(
  'cm.c',
  'commands.c',
  'set.c',
  'shard.c',
  'snapshot.c',
)
