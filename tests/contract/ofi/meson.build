suites += {
  'sources': files(
    'choice.cpp',
    'contexts.cpp',
    'contract.cpp',
    'devices.cpp',
    'faults.cpp',
    'hardware.cpp',
    'landing.cpp',
    'strictness.cpp',
    'verbs.cpp',
  ),
  'deps': [strict_efa_dep],
  # Debian's libfabric links a library that would turn a crash into a file in the working directory.
  'env': {'IPATH_NO_BACKTRACE': '1'} + provider_leaks,
}
