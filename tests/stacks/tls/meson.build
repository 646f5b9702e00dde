suites += {
  'sources': files('capture.cpp', 'stack.cpp', 'strangers.cpp', 'trust.cpp'),
  'deps': [semantic_dep, storm_dep, tls_dep],
  'timeout': 300,
  'unsanitized': true,
}
