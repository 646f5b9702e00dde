groups += {'sources': files('cases.cpp')}

# Only a build that asks for UCX and gRPC links them, since loading them costs every other case memory and time.
call_peers = get_option('bench_call_peers')
if call_peers != 'none'
  ucx_dep = call_peers == 'system' ? dependency('ucx', include_type: 'system', required: false) : declare_dependency(
    compile_args: '-isystem' + call_peers / 'include',
    link_args: ['-L' + call_peers / 'lib', '-Wl,-rpath,' + call_peers / 'lib', '-lucp', '-lucs'],
  )
  groups += {'sources': files('ucx.cpp'), 'deps': [ucx_dep]}
  groups += {'sources': files('polling.cpp')}
  groups += {'sources': files('grpc.cpp'), 'deps': [dependency('grpc++', include_type: 'system', required: false)]}
endif
