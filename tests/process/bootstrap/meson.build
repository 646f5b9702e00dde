suites += {'sources': files('harness.cpp', 'local_job.cpp')}
