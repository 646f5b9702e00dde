# Each .cpp file in this folder is a program, and a test that it exits with 0. Its includes tell what it depends on.
# An example that needs more has a folder with a meson.build of its own, which is found and entered.
needs = {'<sennit/transport/tcp.hpp>': asio_dep, '<sennit/asio.hpp>': asio_dep,
         '<sennit/transport/ofi.hpp>': ofi_dep, '<sennit/transport/efa.hpp>': ofi_dep,
         '<sennit/serialize.hpp>': serialize_dep}

foreach source : run_command('ls', meson.current_source_dir(), check: true).stdout().split()
  if not source.endswith('.cpp')
    continue
  endif
  name = fs.stem(source)
  example_deps = [compiled_dep]
  buildable = true
  foreach header, dep : needs
    if fs.read(source).contains(header)
      example_deps += dep
      buildable = buildable and dep.found()
    endif
  endforeach
  if buildable
    program = executable(name, source, dependencies: example_deps, override_options: example_options)
    test('example-' + name, program, suite: 'examples', timeout: 120)
  else
    test('example-' + name, skip, args: source + ' needs a package that is not installed', suite: 'examples')
  endif
endforeach

foreach folder : run_command(list_folders, meson.current_source_dir(), check: true).stdout().split()
  if not folder.contains('/')
    subdir(folder)
  endif
endforeach
