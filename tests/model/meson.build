# Relacy brings its own allocator and fibers, so this is built without sanitizers and without Catch2. It leaves a fiber
# by longjmp, which a fortified build forbids.
if cpp.has_header('relacy/relacy.hpp')
  model_ring = executable(
    'model-ring', 'ring.cpp',
    dependencies: sennit_dep,
    cpp_args: '-U_FORTIFY_SOURCE',
    override_options: ['b_sanitize=none', 'optimization=1'],
  )
  test('model-ring', model_ring, suite: 'model', timeout: 180)
else
  test('model-ring', skip, args: 'model-ring needs Relacy (Debian: relacy-dev)', suite: 'model')
endif
