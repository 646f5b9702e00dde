groups += {'sources': files('cases.cpp')}
