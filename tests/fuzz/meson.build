suites += {
  'name': 'replay',
  'sources': files(
    'addresses.cpp', 'calls.cpp', 'dispatch.cpp', 'ofi_wire.cpp', 'pmi.cpp', 'replay.cpp', 'ring.cpp',
    'serialized.cpp', 'settings.cpp', 'star.cpp', 'tcp_answers.cpp', 'tcp_framing.cpp', 'tcp_handshake.cpp',
  ),
  'deps': [serialize_dep],
  'cpp_args': ['-DFUZZ_INPUTS="' + meson.current_source_dir() / 'inputs' + '"'],
}
