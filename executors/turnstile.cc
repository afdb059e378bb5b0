#include "pollen/executors/turnstile.h"

#include <cstdint>
#include <utility>

namespace pollen {
namespace {

constinit thread_local Turnstile* held = nullptr;

}  // namespace

Turnstile::Hold::Hold(Turnstile* turnstile) : previous_(Exchange(turnstile)) {}

Turnstile::Hold::~Hold() { Exchange(previous_); }

// All seq_cst: the leaver sees the newcomer's ticket, or the newcomer sees its
// turn. The increment of serving_ also publishes the holder's writes to the
// next holder's load of it.
Turnstile* Turnstile::Exchange(Turnstile* next) {
  Turnstile* const previous = std::exchange(held, next);
  if (previous == next) return previous;
  if (previous != nullptr) {
    const uint32_t serving = ++previous->serving_;
    if (serving != previous->next_ticket_) previous->serving_.notify_all();
  }
  if (next != nullptr) {
    const uint32_t ticket = next->next_ticket_++;
    for (uint32_t serving = next->serving_; serving != ticket;
         serving = next->serving_) {
      next->serving_.wait(serving);
    }
  }
  return previous;
}

}  // namespace pollen
