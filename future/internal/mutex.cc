#include "pollen/future/internal/mutex.h"

#include <atomic>

namespace pollen::internal {

template void BasicMutex<std::atomic>::LockContended();
template void BasicMutex<std::atomic>::Notify();

}  // namespace pollen::internal
