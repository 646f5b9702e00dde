project(
  'sennit', 'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'warning_level=2', 'buildtype=release', 'pkgconfig.relocatable=true'],
)

cpp = meson.get_compiler('cpp')
add_project_arguments('-Wconversion', language: 'cpp')
missing_dep = dependency('', required: false)

# The threads and dl libraries are part of libc since glibc 2.34; older clusters still need them named.
sennit_dep = declare_dependency(
  include_directories: 'include',
  dependencies: [dependency('threads'), cpp.find_library('dl', required: false)],
)
meson.override_dependency('sennit', sennit_dep)

asio_dep = missing_dep
boost_dep = dependency('boost', version: '>=1.81', include_type: 'system', required: false)
if boost_dep.found()
  asio_dep = declare_dependency(dependencies: [sennit_dep, boost_dep])
  meson.override_dependency('sennit-asio', asio_dep)
endif

tls_dep = missing_dep
openssl_dep = dependency('openssl', version: '>=3.0', include_type: 'system', required: false)
if asio_dep.found() and openssl_dep.found()
  tls_dep = declare_dependency(dependencies: [asio_dep, openssl_dep])
  meson.override_dependency('sennit-tls', tls_dep)
endif

ofi_dep = missing_dep
libfabric_dep = dependency('libfabric', version: '>=1.17', include_type: 'system', required: false)
if libfabric_dep.found()
  ofi_dep = declare_dependency(dependencies: [sennit_dep, libfabric_dep])
  meson.override_dependency('sennit-ofi', ofi_dep)
endif

if asio_dep.found() and ofi_dep.found()
  meson.override_dependency('sennit-automatic', declare_dependency(dependencies: [asio_dep, ofi_dep]))
endif

# cereal is headers alone, and has no pkg-config file.
serialize_dep = missing_dep
if cpp.has_header('cereal/cereal.hpp')
  serialize_dep = declare_dependency(dependencies: sennit_dep)
  meson.override_dependency('sennit-serialize', serialize_dep)
endif

# A project that wraps sennit gets the use of the headers alone, unless it asks for more.
if get_option('install').disable_auto_if(meson.is_subproject()).allowed()
  subdir('packaging')
endif

wanted = {}
foreach part : ['tests', 'examples', 'bench']
  wanted += {part: get_option(part).disable_auto_if(meson.is_subproject())}
endforeach

if wanted['tests'].allowed() or wanted['examples'].allowed() or wanted['bench'].allowed() or get_option('mpi').allowed()
  fs = import('fs')
  list_folders = find_program('tools/list-folders')
  skip = find_program('tools/skip')
endif

# The tests replace this with the library compiled once, which the examples then share.
compiled_dep = sennit_dep
# tests/run builds at -Og, and only checks the examples. So they are then built in the quickest way.
example_options = wanted['tests'].enabled() and get_option('optimization') == 'g' ? ['optimization=0'] : []

foreach part, feature : wanted
  if feature.allowed() and fs.exists(part / 'meson.build')
    subdir(part)
  endif
endforeach

# The examples include it, as a static library.
if get_option('mpi').allowed() and not wanted['examples'].allowed()
  subdir('examples/mpi')
endif
