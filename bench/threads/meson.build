groups += {'sources': files('contexts.cpp')}
groups += {'sources': files('loop.cpp'), 'deps': [asio_dep]}
