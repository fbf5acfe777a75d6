# What `meson install` puts beside the binary.

top = meson.project_source_root()
datadir = get_option('datadir')
docdir = datadir / 'doc/rocemu'

install_data(top / 'README.rst', top / 'LICENSE', install_dir: docdir)
foreach directory : ['docs', 'conf', 'examples']
  install_subdir(top / directory, install_dir: docdir)
endforeach

# A congestion-control plug-in needs the header and no library.
install_headers(top / 'include/rocemu/cc.h', subdir: 'rocemu')
import('pkgconfig').generate(name: 'rocemu', subdirs: '.', install_dir: datadir / 'pkgconfig',
                             description: 'Interface of congestion-control plug-ins for rocemu')

# The man page is docs/reference/cli.rst, and then each command's options as the program declares them.
commands = custom_target(output: 'commands.rst', command: [program, '--manual'], capture: true)
page = configure_file(input: 'rocemu.1.rst.in', output: 'rocemu.1.rst', configuration: {'top': top})
custom_target(input: page, output: 'rocemu.1', depends: commands,
              depend_files: top / 'docs/reference/cli.rst',
              command: [find_program('rst2man', 'rst2man.py'), '--syntax-highlight=none', '@INPUT@',
                        '@OUTPUT@'],
              install: true, install_dir: get_option('mandir') / 'man1')

# Not in Wireshark's plug-in directory, where it would take over RoCEv2's port for every user.
install_data(top / 'contrib/wireshark/mrc.lua', install_dir: datadir / 'rocemu')
install_subdir(top / 'contrib/sonic', install_dir: datadir / 'rocemu',
  exclude_directories: ['rocemu_sonic/__pycache__'])

install_data('completion.bash', rename: 'rocemu',
             install_dir: datadir / 'bash-completion/completions')

configure_file(input: 'rocemu.service.in', output: 'rocemu.service',
               configuration: {'bindir': get_option('prefix') / get_option('bindir')},
               install_dir: 'lib/systemd/system')
