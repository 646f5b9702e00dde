suites += {
  'sources': files('emulated.cpp', 'windows.cpp', 'cuda.cpp'),
  'deps': [asio_dep, strict_efa_dep, declare_dependency(include_directories: '../../support/cuda')],
  'env': {'IPATH_NO_BACKTRACE': '1'},
  'unsanitized': true,
}

# The same CUDA test against the toolkit. It skips itself without a GPU.
suites += {
  'name': 'cuda',
  'sources': files('cuda.cpp'),
  'deps': [dependency('cuda', modules: ['cudart'], include_type: 'system', required: false)],
  'unsanitized': true,
}
