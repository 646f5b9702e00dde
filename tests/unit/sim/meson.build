# A deadlocked rank is abandoned. LeakSanitizer finds what it owned only if its locals lie on its own stack.
suites += {'sources': files('network.cpp'), 'env': {'ASAN_OPTIONS': 'detect_stack_use_after_return=0'}}
