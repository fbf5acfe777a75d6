sources += files(
  'builder.c',
  'codec_from_json.c',
  'codec_to_json.c',
  'codec_wire.c',
  'generate.c',
  'names.c',
  'plan.c',
  'plan_bindings.c',
  'plan_devices.c',
  'plan_impairments.c',
  'plan_mix.c',
  'plan_options.c',
  'plan_ports.c',
  'plan_raw_flows.c',
  'plan_rocev2.c',
  'plan_workload.c',
  'qp_ends.c',
  'raw_headers.c',
  'reflect.c',
  'rules.c',
  'server/api.c',
  'server/appliance.c',
  'server/collective_metrics.c',
  'server/control.c',
  'server/flows.c',
  'server/grpc.c',
  'server/http.c',
  'server/listen.c',
  'server/metrics.c',
  'server/rates.c',
  'server/request.c',
  'server/states.c',
  'server/stock_metrics.c',
  'speeds.c',
)

# Schemas import one another by bare name, and C includes them as "otg/NAME.pb-c.h".
protoc = find_program('protoc-c')
schema_headers = []
schemas = [
  'collective.proto',
  'config.proto',
  'flow.proto',
  'rocev2.proto',
  'server/control.proto',
  'server/framing.proto',
  'server/metrics.proto',
  'server/mix_metrics.proto',
  'server/single_collective_metrics.proto',
  'unsupported.proto',
]
foreach proto : schemas
  generated = custom_target(input: proto, output: ['@BASENAME@.pb-c.c', '@BASENAME@.pb-c.h'],
    command: [protoc, '--c_out=@OUTDIR@', '-I', '@CURRENT_SOURCE_DIR@/server',
              '-I', '@CURRENT_SOURCE_DIR@', '@INPUT@'])
  sources += generated[0]
  schema_headers += generated[1]
endforeach

deps += [
  declare_dependency(sources: schema_headers, include_directories: '.'),
  dependency('libprotobuf-c'),
  dependency('grpc', include_type: 'system'),
  dependency('libmicrohttpd'),
  dependency('gnutls'),
  dependency('gio-2.0', include_type: 'system'),
]
