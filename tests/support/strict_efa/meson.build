# libfabric loads every lib*-fi.so in the folder that FI_PROVIDER_PATH names. Tests also link it, to reach its counters.
strict_efa_dep = missing_dep
if ofi_dep.found()
  strict_efa_dep = declare_dependency(
    dependencies: ofi_dep,
    link_with: shared_library(
      'strict_efa-fi', 'provider.cpp', 'traffic.cpp',
      dependencies: ofi_dep,
      gnu_symbol_visibility: 'hidden',
      override_options: ['unity=on'],
      build_by_default: false,
    ),
  )
endif
