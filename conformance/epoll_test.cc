#include "pollen/conformance/conformance.h"

POLLEN_CONFORMANCE_SUITE(Epoll, WithEveryExecutor("epoll"));
