suites += {'sources': files('matcher.cpp', 'sequencer.cpp', 'shared_heap.cpp')}
