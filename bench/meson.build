# sennit-bench is a driver, a harness, and parts that enlist their cases. Each file of stacks/ is a part, and so is each
# folder that has a meson.build, which says
#
#   groups += {'sources': files('cases.cpp'), 'deps': [ofi_dep], 'mpi_sources': files('mpi.cpp')}
#
# The last two keys are optional. The MPI sources go into the programs that --peers starts.
cli11_dep = dependency('CLI11', include_type: 'system', required: wanted['bench'])
if not cli11_dep.found()
  subdir_done()
endif

# Below -O2 its figures mean nothing, and it is only being tested. So it is then built in the quickest way.
only_tested = get_option('optimization') in ['0', 'g', '1']
quickly = only_tested ? ['optimization=0'] : []
bench_dep = declare_dependency(include_directories: '.', dependencies: only_tested ? compiled_dep : sennit_dep)
harness = static_library('harness', 'harness/trial.cpp', dependencies: bench_dep)

parts = {
  'shm': [{'sources': files('stacks/shm.cpp')}],
  'shm-get': [{'sources': files('stacks/shm_get.cpp')}],
  'shm-stream': [{'sources': files('stacks/shm_stream.cpp')}],
  'tcp': [{'sources': files('stacks/tcp.cpp'), 'deps': [asio_dep]}],
  'ofi': [{'sources': files('stacks/ofi.cpp'), 'deps': [ofi_dep]}],
  'tls': [{'sources': files('stacks/tls.cpp'), 'deps': [tls_dep]}],
  'resilient-tcp': [{'sources': files('stacks/resilient_tcp.cpp'), 'deps': [asio_dep]}],
  'resilient-ofi': [{'sources': files('stacks/resilient_ofi.cpp'), 'deps': [ofi_dep]}],
  'mixed': [{'sources': files('stacks/mixed.cpp'), 'deps': [asio_dep, ofi_dep]}],
}
foreach folder : run_command(list_folders, meson.current_source_dir(), check: true).stdout().split()
  groups = []
  subdir(folder)
  # A folder that has a stack's name joins that part.
  foreach group : parts.get(folder, [])
    groups += group in groups ? [] : [group]
  endforeach
  parts += {folder: groups}
endforeach

chosen = get_option('bench_parts')
foreach name : chosen
  assert(name == 'all' or name in parts, 'bench_parts has "@0@", but may have all, @1@'.format(name, ', '.join(parts.keys())))
endforeach

part_libraries = []
mpi_sources = files('mpi/main.cpp', 'mpi/link.cpp')
foreach name, groups : parts
  foreach group : name in chosen or 'all' in chosen ? groups : []
    buildable = true
    foreach dep : group.get('deps', [])
      buildable = buildable and dep.found()
    endforeach
    if buildable
      part_libraries += static_library(
        '@0@-@1@'.format(name.underscorify(), fs.stem(group['sources'][0])), group['sources'],
        dependencies: [bench_dep] + group.get('deps', []),
        override_options: quickly,
      )
      mpi_sources += group.get('mpi_sources', [])
    endif
  endforeach
endforeach

# Nothing in the driver is timed, and unoptimised it compiles in half the time.
driver = static_library(
  'driver',
  files('driver/cases.cpp', 'driver/contest.cpp', 'driver/main.cpp', 'driver/options.cpp', 'driver/own.cpp',
        'driver/peers.cpp', 'driver/report.cpp', 'driver/tune.cpp'),
  dependencies: [bench_dep, cli11_dep],
  override_options: ['optimization=0', 'unity=on', 'unity_size=1000'],
)

sennit_bench = executable(
  'sennit-bench', 'workloads/catalogue.cpp', 'stacks/floor.cpp', 'driver/allocations.cpp',
  dependencies: bench_dep,
  link_with: [harness, driver],
  link_whole: part_libraries,
  override_options: quickly,
)

peer_programs = []
foreach library, package : {'openmpi': 'ompi-c', 'mpich': 'mpich', 'sennit_mpi': 'sennit-mpi'}
  prefix = get_option('bench_' + library)
  if prefix == 'none'
    continue
  elif prefix == 'system'
    mpi_dep = dependency(package, include_type: 'system', required: false)
    launcher = find_program('mpiexec.' + library, required: false)
  else
    mpi_dep = declare_dependency(
      compile_args: '-isystem' + prefix / 'include',
      link_args: ['-L' + prefix / 'lib', '-Wl,-rpath,' + prefix / 'lib', library == 'sennit_mpi' ? '-lmpi_abi' : '-lmpi'],
    )
    launcher = find_program(prefix / 'bin' / 'mpiexec')
  endif
  if mpi_dep.found() and launcher.found()
    peer_programs += executable(
      'sennit-bench-' + library, mpi_sources,
      cpp_args: ['-DOMPI_SKIP_MPICXX', '-DMPICH_SKIP_MPICXX'],
      dependencies: [bench_dep, mpi_dep],
      link_with: harness,
      override_options: quickly,
    )
    configure_file(
      command: ['echo', launcher.full_path()],
      capture: true,
      output: 'sennit-bench-@0@.launcher'.format(library),
    )
  endif
endforeach

if is_variable('script_env')
  test(
    'bench', python,
    args: [files('check.py'), sennit_bench],
    depends: peer_programs,
    env: script_env,
    is_parallel: false,
    suite: 'bench',
    timeout: 300,
  )
endif
