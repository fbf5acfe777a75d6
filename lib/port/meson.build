sources += files(
  'af_packet_device.c',
  'af_xdp_device.c',
  'dcb.c',
  'device.c',
  'device_setup.c',
  'eal.c',
  'ethtool.c',
  'host.c',
  'host_use.c',
  'hugepages.c',
  'interface.c',
  'ioctl.c',
  'memif_device.c',
  'nic_model.c',
  'nic_pause.c',
  'nic_setup.c',
  'pause_settings.c',
  'pci_device.c',
  'placement.c',
  'pool.c',
  'record_queue.c',
  'remedy.c',
  'ring_device.c',
  'settings.c',
  'steering.c',
  'sysfs.c',
  'tsc.c',
  'vdev_device.c',
  'wakeup.c',
)
# pkg-config names no driver, but ring: devices call the ring driver directly.
libdpdk = dependency('libdpdk', include_type: 'system')
dpdk = [libdpdk, cc.find_library('rte_net_ring', dirs: libdpdk.get_variable('libdir'))]
hwloc = dependency('hwloc')
deps += [dpdk, hwloc, dependency('libbpf')]

# The XDP program is built into the binary.
xdp_object = custom_target('xdp.bpf.o', input: 'xdp.bpf.c', output: 'xdp.bpf.o',
  depend_files: 'xdp_maps.h',
  command: [find_program('clang'), '-target', 'bpf', '-O2', '-g', '-Wall', '-Wextra',
            '-idirafter', '/usr/include' / run_command(cc.cmd_array(), '-print-multiarch', check: true).stdout().strip(),
            '-I', meson.project_source_root() / 'lib', '-c', '@INPUT@', '-o', '@OUTPUT@'])
sources += custom_target('xdp_object.h', input: xdp_object, output: 'xdp_object.h', capture: true,
  command: ['sh', '-c', 'od -An -v -tu1 "$0" | sed "s/[0-9][0-9]*/&,/g"', '@INPUT@'])
