libraries += {
  'name': 'semantic',
  'whole': true,
  'sources': files(
    'cancellation.cpp',
    'collectives.cpp',
    'communicators.cpp',
    'failure.cpp',
    'flow_control.cpp',
    'matching.cpp',
    'membership.cpp',
    'modes.cpp',
    'payloads.cpp',
    'one_sided.cpp',
    'probes.cpp',
    'recovery.cpp',
    'requests.cpp',
    'suspension.cpp',
  ),
}
semantic_sources = libraries[0]['sources']
# An rpc takes any_communicator, so the typed build of the suite would only repeat it.
libraries = [libraries[0] + {'sources': semantic_sources + files('remote_calls.cpp', 'services.cpp', 'stalled_peers.cpp')}]
libraries += {'name': 'storm', 'sources': files('soak.cpp', 'storm.cpp')}
