# The MPI subset, as libsennit-mpi.a. It is not installed. Its tests are in tests/mpi.
if not asio_dep.found()
  test('mpi-subset', skip, args: 'the MPI subset needs Boost.Asio, which is not installed', suite: 'examples')
  subdir_done()
endif

sennit_mpi = static_library(
  'sennit-mpi',
  files('buffered.cpp', 'collectives.cpp', 'datatypes.cpp', 'environment.cpp', 'errors.cpp', 'messages.cpp',
        'reductions.cpp', 'requests.cpp', 'stack.cpp'),
  dependencies: asio_dep,
  override_options: ['unity=on', 'unity_size=1000'],
)
sennit_mpi_dep = declare_dependency(include_directories: '.', link_with: sennit_mpi, dependencies: sennit_dep)

if not is_variable('script_env')
  subdir_done()
endif

mpi_tests = meson.project_source_root() / 'tests' / 'mpi'
tour = [mpi_tests / 'tour.cpp', mpi_tests / 'point_to_point.cpp', mpi_tests / 'collectives.cpp']
quickly = ['optimization=0', 'unity=on', 'unity_size=1000']
mpi_programs = [executable('tour-sennit', tour, dependencies: sennit_mpi_dep, override_options: quickly)]
openmpi_dep = dependency('ompi-c', include_type: 'system', required: false)
if openmpi_dep.found()
  mpi_programs += executable(
    'tour-openmpi', tour,
    cpp_args: '-DOMPI_SKIP_MPICXX',
    dependencies: openmpi_dep,
    implicit_include_directories: false,  # or it would get this folder's mpi.h
    override_options: quickly,
  )
endif
test(
  'mpi-subset', python,
  args: [mpi_tests / 'check.py', cpp.cmd_array()[-1], sennit_mpi, mpi_programs],
  env: script_env,
  suite: ['examples', 'sanitize'],
  timeout: 300,
)
