suites += {
  'sources': files(
    'confinement.cpp',
    'death.cpp',
    'heap.cpp',
    'load.cpp',
    'memory.cpp',
    'observers.cpp',
    'remote_calls.cpp',
    'rig.cpp',
    'sleep.cpp',
    'strangers.cpp',
  ),
  'timeout': 300,
}
