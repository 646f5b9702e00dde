suites += {
  'sources': files(
    'confinement.cpp',
    'death.cpp',
    'heap.cpp',
    'load.cpp',
    'memory.cpp',
    'observers.cpp',
    'queries.cpp',
    'remote_calls.cpp',
    'rig.cpp',
    'settings.cpp',
    'sleep.cpp',
    'strangers.cpp',
  ),
  'cpp_args': ['-DASK_PROGRAM="@0@"'.format(meson.project_source_root() / 'tools' / 'sennit-ask')],
  'timeout': 300,
}
