# The wrappers that are installed. They find the header and the library from where they lie, so the tree may be moved.
up_to_prefix = []
foreach step : get_option('bindir').split('/')
  up_to_prefix += '..'
endforeach
prefix = get_option('bindir').startswith('/') ? get_option('prefix') : '/'.join(up_to_prefix)

foreach name, settings : mpi_wrappers
  configure_file(
    input: 'wrapper.in',
    output: name,
    configuration: settings + {
      'includedir': prefix / get_option('includedir'),
      'libdir': prefix / get_option('libdir'),
      'version': meson.project_version(),
    },
    install_dir: get_option('bindir'),
    install_tag: 'mpi',
  )
endforeach
