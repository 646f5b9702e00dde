suites += {'sources': files('aggregation.cpp', 'copy.cpp', 'cursor.cpp', 'data.cpp', 'layouts.cpp')}
