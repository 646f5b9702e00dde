suites += {
  'sources': files(
    'budgets.cpp',
    'handlers.cpp',
    'handles.cpp',
    'many_peers.cpp',
    'pacing.cpp',
    'request_set.cpp',
    'resuming.cpp',
    'sendrecv.cpp',
    'simulate.cpp',
  ),
  'timeout': 300,
}
