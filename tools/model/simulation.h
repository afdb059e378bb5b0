// Runs a model, which is a few threads over the types below, in many of the
// ways that the C++ memory model allows. Relacy does the work, and is hidden
// here because its macros redefine `new`, `delete` and the memory orders.
//
// The threads take turns, and switch only just before an atomic operation or a
// use of a Bell. So a model can keep its own records in ordinary variables,
// which are always up to date and order nothing.

#ifndef POLLEN_TOOLS_MODEL_SIMULATION_H_
#define POLLEN_TOOLS_MODEL_SIMULATION_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <source_location>
#include <string>
#include <type_traits>

namespace pollen::model {

using Here = std::source_location;

// Made afresh for each execution.
class Model {
 public:
  virtual ~Model() = default;
  virtual void RunThread(int index) = 0;
  // Happens after every thread.
  virtual void Finish() {}
};

// Fails the execution unless `condition` holds.
void Require(bool condition, const char* what, Here here = Here::current());

// A number below `count`. The search tries each.
int Choose(int count);

// Blocks until every other thread has blocked or ended. Orders nothing. What
// follows is taken for clean-up, which the bounded search runs in one way only.
void AwaitStandstill(Here here = Here::current());

// Plain data. Two accesses that race fail the execution.
class Plain {
 public:
  Plain();
  int Read(Here here = Here::current()) const;
  void Write(int value, Here here = Here::current());

 private:
  size_t id_;
};

// What a reactor sleeps on, such as an eventfd. Unlike the kernel's, it orders
// nothing, so the code under test has to.
class Bell {
 public:
  // Ends the current Wait, or the next.
  void Ring(Here here = Here::current());
  void Wait(Here here = Here::current());

 private:
  bool rung_ = false;
};

// An atomic operation, as written in the code under test.
struct Operation {
  enum class Kind : uint8_t {
    kLoad,
    kStore,
    kExchange,
    kAdd,
    kCompareExchange
  };

  Kind kind;
  std::memory_order order;
  Here here;
};

// The untyped part of Atomic.
class Word {
 public:
  explicit Word(uint64_t value);

  // Returns the old value, except for a store.
  uint64_t Apply(const Operation& operation, uint64_t operand = 0) const;
  bool CompareExchange(const Operation& operation, uint64_t& expected,
                       uint64_t desired, std::memory_order failure, bool weak);
  void Wait(uint64_t old, Here here) const;
  void NotifyOne(Here here);

 private:
  size_t id_;
};

// Stands in for std::atomic. It lacks the operators, which could not tell where
// they were called from.
template <typename T>
class Atomic {
  using Kind = Operation::Kind;
  using Order = std::memory_order;

 public:
  Atomic() : Atomic(T()) {}
  // NOLINTNEXTLINE(google-explicit-constructor): as std::atomic's.
  Atomic(T value) : word_(ToWord(value)) {}
  Atomic(const Atomic&) = delete;
  Atomic& operator=(const Atomic&) = delete;

  T load(Order order = Order::seq_cst, Here here = Here::current()) const {
    return FromWord(word_.Apply({Kind::kLoad, order, here}));
  }
  void store(T value, Order order = Order::seq_cst,
             Here here = Here::current()) {
    word_.Apply({Kind::kStore, order, here}, ToWord(value));
  }
  T exchange(T value, Order order = Order::seq_cst,
             Here here = Here::current()) {
    return FromWord(word_.Apply({Kind::kExchange, order, here}, ToWord(value)));
  }
  T fetch_add(T value, Order order = Order::seq_cst,
              Here here = Here::current()) {
    static_assert(std::is_integral_v<T> && sizeof(T) == sizeof(uint64_t));
    return FromWord(word_.Apply({Kind::kAdd, order, here}, ToWord(value)));
  }
  T fetch_sub(T value, Order order = Order::seq_cst,
              Here here = Here::current()) {
    return fetch_add(-value, order, here);
  }
  bool compare_exchange_strong(T& expected, T desired,
                               Order order = Order::seq_cst,
                               Here here = Here::current()) {
    return CompareExchange(expected, desired, order, order, /*weak=*/false,
                           here);
  }
  bool compare_exchange_weak(T& expected, T desired, Order success,
                             Order failure, Here here = Here::current()) {
    return CompareExchange(expected, desired, success, failure, /*weak=*/true,
                           here);
  }

  // As a futex, which orders nothing.
  void wait(T old, Order /*order*/, Here here = Here::current()) const {
    word_.Wait(ToWord(old), here);
  }
  void notify_one(Here here = Here::current()) { word_.NotifyOne(here); }

 private:
  static uint64_t ToWord(T value) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<uintptr_t>(value);
    } else {
      return static_cast<uint64_t>(value);
    }
  }
  static T FromWord(uint64_t word) {
    if constexpr (std::is_pointer_v<T>) {
      return reinterpret_cast<T>(word);
    } else {
      return static_cast<T>(word);
    }
  }

  bool CompareExchange(T& expected, T desired, Order success, Order failure,
                       bool weak, Here here) {
    uint64_t word = ToWord(expected);
    const bool exchanged =
        word_.CompareExchange({Kind::kCompareExchange, success, here}, word,
                              ToWord(desired), failure, weak);
    expected = FromWord(word);
    return exchanged;
  }

  Word word_;
};

struct Scenario {
  std::string name;
  std::function<std::unique_ptr<Model>()> make;
  int threads = 3;  // At most 4.

  // The sizes of the two searches.
  int random_executions = 10'000;
  int preemptions = 2;
};

enum class Search : uint8_t {
  // From fixed seeds. A load may be up to two stores behind.
  kRandom,
  // Every schedule with at most so many preemptions. A load may be one store
  // behind.
  kBounded,
};

struct Outcome {
  uint64_t executions = 0;
  std::string failure;  // Empty if there was none.
};

// Gives the order with which an operation is to run.
using Reorder = std::function<std::memory_order(const Operation&)>;

// Stops at the first failure: a race, a deadlock or a Require. With `trace`,
// which is slow, the failure lists each step that led to it.
Outcome Simulate(const Scenario& scenario, Search search,
                 const Reorder& reorder, bool trace = false);

}  // namespace pollen::model

#endif  // POLLEN_TOOLS_MODEL_SIMULATION_H_
