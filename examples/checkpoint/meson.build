test('example-checkpoint', executable('checkpoint', 'checkpoint.cpp', dependencies: sennit_dep), suite: 'examples')
