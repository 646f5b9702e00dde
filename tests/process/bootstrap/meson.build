launched_rank = executable('launched-rank', 'launched_rank.cpp', dependencies: test_dep)

suites += {
  'sources': files('guest.cpp', 'harness.cpp', 'launch.cpp', 'launchers.cpp', 'local_job.cpp', 'pmi.cpp', 'star.cpp'),
  'env': {'LAUNCHED_RANK': launched_rank.full_path()},
  'depends': [launched_rank],
  'unsanitized': true,
}

test('slurm', find_program('../../slurm'), args: launched_rank, suite: ['process', 'bootstrap'], timeout: 300)
