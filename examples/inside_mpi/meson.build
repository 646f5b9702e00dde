# Any MPI would do. The test names MPICH so that the library and the launcher are sure to belong together.
mpich_dep = dependency('mpich', include_type: 'system', required: false)
mpiexec = find_program('mpiexec.mpich', 'mpiexec.hydra', required: false)

if mpich_dep.found() and mpiexec.found()
  inside_mpi = executable(
    'inside_mpi', 'inside_mpi.cpp',
    cpp_args: '-DMPICH_SKIP_MPICXX',
    dependencies: [sennit_dep, mpich_dep],
  )
  # MPICH does not free all that it allocates.
  test('example-inside_mpi', mpiexec, args: ['-n', '3', inside_mpi], env: {'ASAN_OPTIONS': 'detect_leaks=0'},
       suite: 'examples', timeout: 120)
else
  test('example-inside_mpi', skip, args: 'inside_mpi needs MPICH, which is not installed', suite: 'examples')
endif
