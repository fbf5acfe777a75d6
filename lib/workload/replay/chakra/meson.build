# C includes the schema as "workload/replay/chakra/chakra.pb-c.h".
sources += custom_target(input: 'chakra.proto', output: ['@BASENAME@.pb-c.c', '@BASENAME@.pb-c.h'],
  command: [protoc, '--c_out=@OUTDIR@', '-I', '@CURRENT_SOURCE_DIR@', '@INPUT@'])
