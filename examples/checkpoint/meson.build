test('example-checkpoint', executable('checkpoint', 'checkpoint.cpp', dependencies: compiled_dep), suite: 'examples')
