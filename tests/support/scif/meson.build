scif_double_dep = declare_dependency(
  include_directories: '.',
  dependencies: dependency('threads'),
  link_with: shared_library(
    'scif', 'endpoints.cpp', 'windows.cpp',
    dependencies: [sennit_dep, dependency('threads')],
    soversion: '0',
    override_options: ['unity=on'],
    build_by_default: false,
  ),
)
