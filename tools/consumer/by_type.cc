// Names one executor and one reactor.

#include "pollen/executors/single_thread.h"
#include "pollen/reactors/epoll.h"
#include "pollen/runtime/runtime.h"
#include "tools/consumer/round_trip.h"

int main() {
  return consumer::RunRoundTrip(
      pollen::Runtime::Create(pollen::SingleThread{}, pollen::Epoll{}));
}
