project('rocemu', 'c',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-DALLOW_EXPERIMENTAL_API', '-DROCEMU_VERSION="@0@"'.format(meson.project_version()),
  # Later releases of GLib deprecate functions whose successors Debian 12's lacks.
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
  # Fused multiply-add would make results depend on the processor.
  '-ffp-contract=off',
  '-Wshadow', '-Wmissing-prototypes', '-Wformat=2', '-Wno-format-nonliteral', '-Wvla',
  language: 'c')

includes = include_directories('include', 'lib')
common = [
  dependency('glib-2.0', version: '>= 2.74', include_type: 'system'),
  dependency('jansson'),
  dependency('threads'),
  cc.find_library('m'),
]

subdir('lib')
subdir('app')
subdir('packaging')
subdir('test')
