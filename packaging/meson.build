# Installs the headers, sennit-ask and the package files. All the packages are installed whatever this machine has, since a
# header-only library meets its dependencies where it is used. The tree may be moved as a whole.
install_subdir('../include/sennit', install_dir: get_option('includedir'))
install_data('../LICENSE', install_dir: get_option('datadir') / 'licenses' / 'sennit')
install_data('../tools/sennit-ask', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')

pkgconfig = import('pkgconfig')
packages = {
  'sennit': {'description': 'Header-only C++20 communication toolkit', 'libraries': ['-pthread', '-ldl']},
  'sennit-asio': {'description': 'sennit with TCP and Boost.Asio', 'requires': ['sennit']},
  'sennit-tls': {'description': 'sennit with TLS', 'requires': ['sennit-asio', 'openssl >= 3.0']},
  'sennit-ofi': {'description': 'sennit with libfabric', 'requires': ['sennit', 'libfabric >= 1.17']},
  'sennit-automatic': {'description': 'sennit with its ready-made stack', 'requires': ['sennit-asio', 'sennit-ofi']},
  'sennit-serialize': {'description': 'sennit with cereal', 'requires': ['sennit']},
}
foreach name, details : packages
  pkgconfig.generate(name: name, install_dir: get_option('datadir') / 'pkgconfig', kwargs: details)
endforeach

cmake_root = get_option('datadir') / 'cmake'
up_to_prefix = []
foreach step : (cmake_root / 'sennit').split('/')
  up_to_prefix += '..'
endforeach
includedir = get_option('includedir')
if not includedir.startswith('/')
  includedir = cmake_root.startswith('/') ? get_option('prefix') / includedir : '/'.join(
    ['${CMAKE_CURRENT_LIST_DIR}'] + up_to_prefix + [includedir],
  )
endif

foreach name, details : packages
  foreach template, output : {name + '-config.cmake.in': '-config.cmake', 'version.cmake.in': '-config-version.cmake'}
    configure_file(
      input: template,
      output: name + output,
      format: 'cmake@',
      configuration: {'version': meson.project_version(), 'includedir': includedir},
      install_dir: cmake_root / name,
    )
  endforeach
endforeach
