suites += {
  'sources': files('connecting.cpp', 'delivery.cpp', 'healing.cpp', 'lifeline.cpp', 'networks.cpp', 'routes.cpp', 'strangers.cpp'),
  'deps': [asio_dep],
  'unsanitized': true,
}

cross_compiler = find_program('s390x-linux-gnu-g++', required: false)
emulator = find_program('qemu-s390x', required: false)
big_endian = {}
if cross_compiler.found() and emulator.found() and asio_dep.found() and host_machine.endian() == 'little'
  big_endian_rank = custom_target(
    'big-endian-rank',
    input: 'byte_order_rank.cpp',
    output: 'big-endian-rank',
    depfile: 'big-endian-rank.d',
    command: [
      cross_compiler, '-std=c++20', '-static', '-pthread',
      '-I' + meson.project_source_root() / 'include', '-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@',
    ],
    build_by_default: true,
  )
  big_endian = {
    'env': {'BIG_ENDIAN_EMULATOR': emulator.full_path(), 'BIG_ENDIAN_RANK': big_endian_rank.full_path()},
    'depends': [big_endian_rank],
  }
endif
suites += {'name': 'communicator', 'sources': files('communicator.cpp'), 'deps': [asio_dep], 'unsanitized': true} + big_endian
