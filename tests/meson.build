# Every folder below this one that has a meson.build is found and entered: support/ first, then each */suite, then the
# rest by name. Run `meson setup --reconfigure` after adding one. A folder says what it holds in a line or two:
#
#   suites += {'sources': files('cursor.cpp', 'pack.cpp')}
#     A Catch2 program named after the folder (unit/iov gives tests/unit-iov), and a test that runs it. Optional keys:
#     'deps' (asio_dep, ofi_dep or a library's), 'name' (a suffix, if a folder has several), 'cpp_args', 'link_args',
#     'env', 'args', 'depends' (targets that it runs), 'timeout' (s), 'alone' (true: never beside another test),
#     'unity' (false: compile each source apart), 'runs' ({'suffix': {'NAME': 'value'}}: one test an environment),
#     'unsanitized' (true: only `.ci/run all_sanitizers` repeats it under the sanitizers),
#     'options' (Meson's, for this program).
#
#   libraries += {'name': 'strict_provider', 'sources': files('provider.cpp'), 'deps': [ofi_dep]}
#     Compiled once, and named by later folders as strict_provider_dep. Optional keys: 'cpp_args', 'unity', 'include'
#     (include_directories that users get too), 'whole' (true if it holds test cases, which nothing refers to).
#
# What needs a package that is missing is reported as a skip. Plain executable() and test() work too, with test_dep for
# the include paths; such a test exits with 77 to skip, and counts once unless it prints the line that catch_main.cpp
# does. In CI the Catch2 programs, and tests of the suite 'sanitize', also run under ASan and UBSan, and folders named
# threads under ThreadSanitizer. Cases tagged [.long], and tests of the suite 'long', wait for `tests/run --long`.
catch_dep = dependency('catch2', 'Catch2', include_type: 'system', required: wanted['tests'])
python = find_program('python3', required: wanted['tests'])
if not (catch_dep.found() and python.found())
  subdir_done()
endif

separate = declare_dependency(compile_args: '-DSENNIT_SEPARATE_COMPILATION', dependencies: sennit_dep)
compiled_dep = declare_dependency(
  dependencies: separate,
  link_with: static_library(
    'sennit-compiled', 'support/sennit_source.cpp', 'support/shm_stack.cpp',
    include_directories: '.',
    dependencies: separate,
  ),
)
test_dep = declare_dependency(include_directories: '.', dependencies: [compiled_dep, catch_dep])
catch_main = static_library(
  'catch-main', 'support/catch_main.cpp',
  dependencies: test_dep,
  override_options: ['optimization=0', 'debug=false', 'b_sanitize=none'],
)

# For scripts that import support/script.py. Those that compile use every core themselves.
script_env = {'PYTHONPATH': meson.current_source_dir() / 'support', 'PYTHONDONTWRITEBYTECODE': '1'}
# Meson 1.0 builds everything for a test that depends on nothing.
no_target = custom_target(output: 'nothing', command: 'true', capture: true)
provider_leaks = {'LSAN_OPTIONS': 'suppressions=' + (meson.current_source_dir() / 'support' / 'libfabric_leaks.txt')}
compiling_script = {'env': script_env, 'is_parallel': false, 'timeout': 900, 'depends': no_target}

foreach folder : run_command(list_folders, meson.current_source_dir(), check: true).stdout().split()
  suites = []
  libraries = []
  subdir(folder)

  foreach entry : libraries + suites
    entry_deps = [test_dep] + entry.get('deps', [])
    buildable = true
    foreach dep : entry_deps
      buildable = buildable and dep.found()
    endforeach
    # Parsing the headers once a folder, not once a file, is what keeps the build short.
    how = {
      'sources': entry['sources'],
      'dependencies': entry_deps,
      'cpp_args': entry.get('cpp_args', []),
      'include_directories': entry.get('include', []),
      'override_options': (entry.get('unity', true) ? ['unity=on', 'unity_size=1000'] : []) + entry.get('options', []),
    }

    if libraries.contains(entry)
      library_dep = missing_dep
      if buildable
        archive = static_library(entry['name'], build_by_default: false, kwargs: how)
        library_dep = declare_dependency(
          link_with: entry.get('whole', false) ? [] : archive,
          link_whole: entry.get('whole', false) ? archive : [],
          include_directories: entry.get('include', []),
          dependencies: entry_deps,
        )
      endif
      set_variable(entry['name'] + '_dep', library_dep)
      continue
    endif

    name = '-'.join(folder.split('/') + (entry.has_key('name') ? [entry['name']] : []))
    labels = folder.split('/') + ['catch']
    if not buildable
      test(name, skip, args: name + ' needs a package that is not installed', suite: labels)
      continue
    endif
    program = executable(name, link_with: catch_main, link_args: entry.get('link_args', []), kwargs: how)
    foreach suffix, variables : entry.get('runs', {'': {}})
      test(
        suffix == '' ? name : name + '-' + suffix, program,
        args: entry.get('args', []),
        env: entry.get('env', {}) + variables,
        depends: entry.get('depends', []),
        timeout: entry.get('timeout', 180),
        is_parallel: not entry.get('alone', false),
        suite: labels + (entry.get('unsanitized', false) ? ['unsanitized'] : []),
      )
    endforeach
  endforeach
endforeach
