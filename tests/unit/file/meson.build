suites += {'sources': files('errors.cpp', 'extents.cpp', 'ime.cpp', 'layouts.cpp'), 'deps': [ime_double_dep]}
