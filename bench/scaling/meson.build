groups += {'sources': files('cases.cpp', 'engine.cpp')}
