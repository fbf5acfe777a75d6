# Schemas import one another by bare name, and C includes them as "otg/proto/NAME.pb-c.h".
protoc = find_program('protoc-c')
schema_headers = []
schemas = [
  'capture.proto',
  'collective.proto',
  'config.proto',
  'control.proto',
  'flow.proto',
  'framing.proto',
  'headers.proto',
  'metrics.proto',
  'mix_metrics.proto',
  'patterns.proto',
  'rocev2.proto',
  'single_collective_metrics.proto',
  'testbed.proto',
  'unsupported.proto',
]
foreach proto : schemas
  generated = custom_target(input: proto, output: ['@BASENAME@.pb-c.c', '@BASENAME@.pb-c.h'],
    command: [protoc, '--c_out=@OUTDIR@', '-I', '@CURRENT_SOURCE_DIR@', '@INPUT@'])
  sources += generated[0]
  schema_headers += generated[1]
endforeach
