suites += {
  'sources': files('stacks.cpp', 'contexts.cpp', 'locking.cpp', 'asio.cpp', 'serving.cpp', 'remote_calls.cpp'),
  'deps': [asio_dep],
  'unsanitized': true,
}
