suites += {
  'sources': files(
    'budgets.cpp',
    'handlers.cpp',
    'handles.cpp',
    'many_peers.cpp',
    'overlap.cpp',
    'pacing.cpp',
    'posted_probes.cpp',
    'remote_call_faults.cpp',
    'remote_calls.cpp',
    'request_set.cpp',
    'resuming.cpp',
    'sendrecv.cpp',
    'simulate.cpp',
  ),
  'unsanitized': true,
  'timeout': 300,
}
