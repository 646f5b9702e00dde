# libfabric loads every lib*-fi.so in the folder that FI_PROVIDER_PATH names. Tests also link it, to reach its counters.
strict_efa_dep = missing_dep
if ofi_dep.found()
  plug_in = {'dependencies': ofi_dep, 'gnu_symbol_visibility': 'hidden', 'build_by_default': false}
  strict_efa = shared_library(
    'strict_efa-fi', 'provider.cpp', 'queues.cpp', 'traffic.cpp',
    override_options: ['unity=on'],
    kwargs: plug_in,
  )
  strict_cxi = shared_library('strict_cxi-fi', 'cxi.cpp', link_with: strict_efa, kwargs: plug_in)
  strict_efa_dep = declare_dependency(dependencies: ofi_dep, link_with: [strict_efa, strict_cxi])
endif
