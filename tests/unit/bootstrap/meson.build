suites += {'sources': files('job.cpp', 'parsers.cpp', 'settings.cpp')}

pmix_dep = dependency('pmix', include_type: 'system', required: false)
suites += {
  'name': 'pmix',
  'sources': files('pmix_abi.cpp'),
  'deps': [pmix_dep.found() ? pmix_dep.partial_dependency(compile_args: true, includes: true) : pmix_dep],
}
