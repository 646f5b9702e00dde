suites += {'sources': files('cpu_quota.cpp', 'credit.cpp', 'matcher.cpp', 'pacing.cpp', 'sequencer.cpp', 'shared_heap.cpp')}
