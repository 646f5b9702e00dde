suites += {'sources': files('figures.cpp'), 'include': include_directories('../../../bench')}
