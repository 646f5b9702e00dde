suites += {
  'sources': files('results.cpp', 'forms.cpp', 'operators.cpp', 'hosts.cpp', 'mismatch.cpp', 'costs.cpp', 'faults.cpp'),
  'unsanitized': true,
  # Here a seed is a whole round of every pair of calls, so a range that suits the random histories would take too long.
  'env': {'SENNIT_SEEDS': ''},
}
