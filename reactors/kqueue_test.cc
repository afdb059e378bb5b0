#include "pollen/conformance/conformance.h"

POLLEN_CONFORMANCE_SUITE(Kqueue, WithEveryExecutor("kqueue"));
