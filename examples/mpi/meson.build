# MPI on sennit. With -Dmpi=enabled it is the package sennit-mpi: libmpi_abi, mpi.h, the wrappers and mpiexec. It is also
# libsennit-mpi.a, which needs no libfabric and is not installed. The tests are in tests/mpi.
packaged = get_option('mpi').require(asio_dep.found(), error_message: 'MPI needs Boost.Asio').allowed()
if not asio_dep.found()
  test('mpi', skip, args: 'the MPI library needs Boost.Asio, which is not installed', suite: 'examples')
  subdir_done()
endif

# The two libraries differ only in their stack.
mpi_flags = {'cpp_args': '-DSENNIT_SEPARATE_COMPILATION', 'gnu_symbol_visibility': 'inlineshidden'}
mpi_chapters = static_library(
  'sennit-mpi-chapters',
  files('collectives.cpp', 'messages.cpp', 'objects.cpp', 'windows_and_files.cpp'),
  dependencies: sennit_dep,
  override_options: example_options,
  build_by_default: false,
  kwargs: mpi_flags,
).extract_all_objects(recursive: false)

sennit_mpi = static_library(
  'sennit-mpi', 'stack.cpp', 'toolkit.cpp',
  objects: mpi_chapters,
  dependencies: asio_dep,
  build_by_default: not packaged,
  kwargs: mpi_flags,
)
mpi_library = sennit_mpi

mpi_mpiexec = executable('mpiexec', 'programs/mpiexec.cpp', install: packaged, install_tag: 'mpi')

if packaged
  # The tests have compiled the toolkit already.
  mpi_library = shared_library(
    'mpi_abi', 'stack.cpp', is_variable('script_env') ? [] : 'toolkit.cpp',
    objects: mpi_chapters,
    cpp_args: ['-DSENNIT_SEPARATE_COMPILATION'] + (ofi_dep.found() ? ['-DSENNIT_MPI_WITH_LIBFABRIC'] : []),
    gnu_symbol_visibility: 'inlineshidden',
    link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    link_depends: 'exports.map',
    dependencies: [asio_dep, ofi_dep, compiled_dep],
    override_options: example_options,
    version: '1.0.0',
    install: true,
    install_tag: 'mpi',
  )
  install_data('mpi.h', install_dir: get_option('includedir'), install_tag: 'mpi')
  install_subdir('sennit_mpi', install_dir: get_option('includedir'), install_tag: 'mpi')
  import('pkgconfig').generate(name: 'sennit-mpi', description: 'MPI on sennit, with the standard ABI',
                     libraries: ['-L${libdir}', '-lmpi_abi'], install_dir: get_option('libdir') / 'pkgconfig')

  # These wrappers work in the build folder. Those of programs/ are installed.
  mpi_wrappers = {'mpicc': {'variable': 'MPI_CC', 'compiler': 'cc'}, 'mpicxx': {'variable': 'MPI_CXX', 'compiler': 'c++'}}
  foreach name, settings : mpi_wrappers
    configure_file(
      input: 'programs/wrapper.in',
      output: name,
      configuration: settings + {'includedir': meson.current_source_dir(), 'libdir': '.', 'version': meson.project_version()},
    )
  endforeach
  subdir('programs')
endif

if not is_variable('script_env')
  subdir_done()
endif

mpi_tests = meson.project_source_root() / 'tests' / 'mpi'
tour = [mpi_tests / 'tour.cpp', mpi_tests / 'point_to_point.cpp', mpi_tests / 'collectives.cpp']
quickly = ['optimization=0', 'unity=on', 'unity_size=1000']
sennit_mpi_dep = declare_dependency(include_directories: '.', link_with: mpi_library, dependencies: sennit_dep)
mpi_programs = [executable('tour-sennit', tour, dependencies: sennit_mpi_dep, override_options: quickly)]
chapters = executable(
  'chapters', mpi_tests / 'chapters.cpp', mpi_tests / 'chapter_memory.cpp', mpi_tests / 'chapter_objects.cpp',
  mpi_tests / 'corners.cpp',
  cpp_args: '-DWITH_CORNERS',
  dependencies: sennit_mpi_dep,
  override_options: quickly,
)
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
  'mpi', python,
  args: [mpi_tests / 'check.py', cpp.cmd_array()[-1], mpi_library, mpi_mpiexec, chapters, mpi_programs],
  env: script_env,
  suite: ['examples', 'sanitize'],
  timeout: 300,
)
if packaged
  test('mpi-package', python, args: [mpi_tests / 'package.py', meson.project_build_root()], env: script_env,
       depends: [mpi_library, mpi_mpiexec], suite: 'examples', timeout: 300)
endif
