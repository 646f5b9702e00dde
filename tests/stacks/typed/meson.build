# The semantic suite as a user builds it: header-only, at -O2, with the calls inlined for one stack.
suites += {
  'sources': semantic_sources + files('stack.cpp'),
  'cpp_args': ['-USENNIT_SEPARATE_COMPILATION', '-DSENNIT_SUITE_POLICIES=shm'],
  'options': ['optimization=2'],
  'unsanitized': true,
  'timeout': 300,
}
