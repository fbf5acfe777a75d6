sources += files(run_command('sh', '-c', 'cd "$0" && find . -name "*.c" ! -name "*.bpf.c" | sort', meson.current_source_dir(), check: true).stdout().split())

# Schemas import one another by bare name, and C includes them as "otg/NAME.pb-c.h".
protoc = find_program('protoc-c')
schema_headers = []
foreach proto : run_command('sh', '-c', 'cd "$0" && find . -name "*.proto" | cut -c3- | sort', meson.current_source_dir(), check: true).stdout().split()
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
