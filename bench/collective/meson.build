groups += {'sources': files('cases.cpp'), 'mpi_sources': files('mpi.cpp')}
