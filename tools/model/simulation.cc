#include "pollen/tools/model/simulation.h"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <ostream>
#include <sstream>

// Last, because of its macros.
#include "relacy/relacy.hpp"

namespace pollen::model {
namespace {

using Order = std::memory_order;

constexpr int kMaxThreads = 4;
constexpr size_t kMaxVariables = 32;

// The state of one execution.
struct World {
  struct Cell {
    explicit Cell(uint64_t value) : atomic(value), latest(value) {}

    rl::atomic<uint64_t> atomic;
    uint64_t latest;
  };

  std::array<std::optional<Cell>, kMaxVariables> words;
  size_t word_count = 0;
  std::array<std::optional<rl::var<int>>, kMaxVariables> plains;
  size_t plain_count = 0;

  std::array<const void*, kMaxThreads> blocked_on = {};
  int runnable = 0;
  bool past_standstill = false;
};

constinit const Scenario* current_scenario = nullptr;
constinit const Reorder* current_reorder = nullptr;
constinit World* world = nullptr;

constexpr char kStandstill = 0;  // An address to block on.

rl::debug_info Info(Here here) { return {"", here.file_name(), here.line()}; }

rl::memory_order ToRelacy(Order order) {
  switch (order) {
    case Order::relaxed:
      return rl::mo_relaxed;
    case Order::consume:
    case Order::acquire:
      return rl::mo_acquire;
    case Order::release:
      return rl::mo_release;
    case Order::acq_rel:
      return rl::mo_acq_rel;
    default:
      return rl::mo_seq_cst;
  }
}

// The part of `order` that applies when a compare-exchange fails.
Order LoadPart(Order order) {
  if (order == Order::release) return Order::relaxed;
  return order == Order::acq_rel ? Order::acquire : order;
}

// Unblocks one of the threads that are blocked on `address`, if any is.
void Unblock(const void* address, Here here) {
  std::array<int, kMaxThreads> blocked = {};
  int count = 0;
  for (int thread = 0; thread < kMaxThreads; ++thread) {
    if (world->blocked_on[thread] == address) blocked[count++] = thread;
  }
  if (count == 0) return;
  const int thread = blocked[Choose(count)];
  world->blocked_on[thread] = nullptr;
  ++world->runnable;
  rl::ctx().unpark_thread(thread, /*do_switch=*/false, Info(here));
}

void StopRunning(Here here) {
  if (--world->runnable == 0) Unblock(&kStandstill, here);
}

void Block(const void* address, Here here) {
  StopRunning(here);
  world->blocked_on[rl::thread_index()] = address;
  rl::ctx().park_current_thread(/*is_timed=*/false,
                                /*allow_spurious_wakeup=*/false,
                                /*do_switch=*/false, Info(here));
  // Relacy would let time refresh this thread's loads. C++ does not.
  rl::ctx().threadx_->last_yield_ = 0;
}

// Relacy's operator new tries each way of reusing memory, which would multiply
// the search for nothing. This makes it malloc.
struct PlainHeap : rl::context {
  static void Use() { rl::ctx().*& PlainHeap::disable_alloc_ = 1; }
};

template <int kThreads>
class Suite : public rl::test_suite<Suite<kThreads>, kThreads> {
 public:
  Suite() {
    PlainHeap::Use();
    world = &world_;
    world_.runnable = kThreads;
    model_ = current_scenario->make();
  }

  void thread(unsigned index) {
    const int thread = static_cast<int>(index);
    if (thread < current_scenario->threads) model_->RunThread(thread);
    StopRunning(Here::current());
  }
  void after() { model_->Finish(); }

 private:
  World world_;
  std::unique_ptr<Model> model_;
};

template <int kThreads>
class BoundedScheduler : public rl::context_bound_scheduler<kThreads> {
  using Base = rl::context_bound_scheduler<kThreads>;

 public:
  using Base::Base;

  rl::thread_id_t schedule(rl::unpark_reason& reason, unsigned /*yield*/) {
    // Relacy takes blocking for a yield, and would leave out the schedules in
    // which that thread runs again before the others have.
    if (!world->past_standstill) return Base::schedule(reason, /*yield=*/0);
    this->thread_ = &this->threads_[this->running_threads[0]];
    return this->thread_->index_;
  }

  unsigned rand(unsigned limit, rl::sched_type type) {
    return world->past_standstill ? 0 : Base::rand(limit, type);
  }
};

template <int kThreads>
rl::test_result_e Run(rl::test_params& params) {
  std::ostream ignored(nullptr);
  params.progress_stream = &ignored;
  return params.search_type == rl::sched_random
             ? rl::run_test<Suite<kThreads>, rl::random_scheduler<kThreads>>(
                   params, ignored, false)
             : rl::run_test<Suite<kThreads>, BoundedScheduler<kThreads>>(
                   params, ignored, false);
}

}  // namespace

void Require(bool condition, const char* what, Here here) {
  if (condition) return;
  rl::ctx().fail_test(what, rl::test_result_user_assert_failed, Info(here));
}

int Choose(int count) {
  return count == 1 ? 0 : static_cast<int>(rl::rand(count));
}

void AwaitStandstill(Here here) {
  if (world->runnable > 1) Block(&kStandstill, here);
  world->past_standstill = true;
}

Plain::Plain() : id_(world->plain_count++) { world->plains.at(id_).emplace(0); }

int Plain::Read(Here here) const {
  return (*world->plains[id_])(Info(here)).load();
}

void Plain::Write(int value, Here here) {
  (*world->plains[id_])(Info(here)).store(value);
}

void Bell::Ring(Here here) {
  rl::ctx().sched();
  rung_ = true;
  Unblock(this, here);
}

void Bell::Wait(Here here) {
  rl::ctx().sched();
  if (!rung_) Block(this, here);
  rung_ = false;
}

Word::Word(uint64_t value) : id_(world->word_count++) {
  world->words.at(id_).emplace(value);
}

uint64_t Word::Apply(const Operation& operation, uint64_t operand) const {
  auto& [atomic, latest] = *world->words[id_];
  const rl::memory_order order = ToRelacy((*current_reorder)(operation));
  const rl::debug_info info = Info(operation.here);
  uint64_t old = 0;
  if (operation.kind == Operation::Kind::kLoad) {
    return atomic.load(order, info);
  } else if (operation.kind == Operation::Kind::kStore) {
    atomic.store(operand, order, info);
  } else if (operation.kind == Operation::Kind::kExchange) {
    old = atomic.exchange(operand, order, info);
  } else {
    old = atomic.fetch_add(operand, order, info);
    operand += old;
  }
  latest = operand;
  return old;
}

bool Word::CompareExchange(const Operation& operation, uint64_t& expected,
                           uint64_t desired, Order failure, bool weak) {
  auto& [atomic, latest] = *world->words[id_];
  const Order success = (*current_reorder)(operation);
  // Weakening the one weakens the other.
  if (failure != Order::relaxed &&
      (failure == operation.order || success != operation.order)) {
    failure = LoadPart(success);
  }
  const auto exchange = [&](auto may_fail) {
    return atomic.compare_exchange(may_fail, expected, desired,
                                   ToRelacy(success), ToRelacy(failure),
                                   Info(operation.here));
  };
  const bool exchanged =
      weak ? exchange(rl::bool_t<true>()) : exchange(rl::bool_t<false>());
  if (exchanged) latest = desired;
  return exchanged;
}

void Word::Wait(uint64_t old, Here here) const {
  rl::ctx().sched();
  if (world->words[id_]->latest == old) Block(this, here);
}

void Word::NotifyOne(Here here) {
  rl::ctx().sched();
  Unblock(this, here);
}

Outcome Simulate(const Scenario& scenario, Search search,
                 const Reorder& reorder, bool trace) {
  current_scenario = &scenario;
  current_reorder = &reorder;
  std::ostringstream history;
  rl::test_params params;
  params.search_type =
      search == Search::kRandom ? rl::sched_random : rl::sched_bound;
  params.iteration_count = scenario.random_executions;
  params.context_bound = scenario.preemptions;
  params.collect_history = trace;
  params.output_stream = &history;
  // Each count costs seconds to compile, so two threads run beside an empty
  // one.
  const rl::test_result_e result =
      scenario.threads <= 3 ? Run<3>(params) : Run<kMaxThreads>(params);
  Outcome outcome;
  outcome.executions = params.stop_iteration;
  if (result != rl::test_result_success) {
    outcome.failure = trace ? history.str() : rl::test_result_str(result);
  }
  return outcome;
}

}  // namespace pollen::model
