#include "pollen/tools/model/check.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

namespace pollen::model {
namespace {

using Kind = Operation::Kind;
using Order = std::memory_order;

bool IsSameSite(const Operation& a, const Operation& b) {
  return a.here.line() == b.here.line() && a.kind == b.kind &&
         std::strcmp(a.here.file_name(), b.here.file_name()) == 0;
}

// The orders that are one step weaker.
std::vector<Order> StepsDown(Kind kind, Order order) {
  if (order == Order::relaxed) return {};
  if (order == Order::acq_rel) return {Order::acquire, Order::release};
  if (order != Order::seq_cst) return {Order::relaxed};
  if (kind == Kind::kLoad) return {Order::acquire};
  return {kind == Kind::kStore ? Order::release : Order::acq_rel};
}

const char* NameOf(Order order) {
  if (order == Order::relaxed) return "relaxed";
  if (order == Order::acq_rel) return "acq_rel";
  return order == Order::acquire ? "acquire" : "release";
}

// Such as "Push store". Unlike a line number, it outlasts an edit.
std::string NameOf(const Operation& site) {
  constexpr const char* kKinds[] = {"load", "store", "exchange", "add",
                                    "compare_exchange"};
  std::string_view function = site.here.function_name();
  // What the test passed to a template may have a parenthesis in its name.
  size_t end = function.find('(');
  while (function.substr(end).starts_with("(anonymous")) {
    end = function.find('(', end + 1);
  }
  function = function.substr(0, end);
  return std::string(function.substr(function.rfind(':') + 1)) + " " +
         kKinds[static_cast<int>(site.kind)];
}

class Checker {
 public:
  explicit Checker(const Plan& plan) : plan_(plan), excuses_(plan.uncaught) {}

  std::string Run() {
    for (const Scenario& scenario : plan_.scenarios) RunAsWritten(scenario);
    if (!problems_.empty()) return problems_;
    if (sites_.empty()) return "no scenario runs an order that can be weakened";
    for (const Operation& site : sites_) {
      WeakenBelow(site, NameAmongSites(site), site.order);
    }
    for (const std::string_view excuse : excuses_) {
      problems_ += "no such weakening: " + std::string(excuse) + "\n";
    }
    return problems_;
  }

 private:
  void RunAsWritten(const Scenario& scenario) {
    const Reorder record = [this](const Operation& operation) {
      Record(operation);
      return operation.order;
    };
    for (const Search search : {Search::kRandom, Search::kBounded}) {
      const Outcome outcome = Simulate(scenario, search, record);
      if (!outcome.failure.empty()) {
        std::cout << Simulate(scenario, search, record, /*trace=*/true).failure;
        problems_ += outcome.failure + " in " + scenario.name + "\n";
        return;
      }
      std::cout << scenario.name << ": " << outcome.executions;
      if (search == Search::kRandom) {
        std::cout << " random executions\n";
      } else {
        std::cout << " executions with preemptions <= " << scenario.preemptions
                  << "\n";
      }
    }
  }

  void Record(const Operation& operation) {
    if (operation.order == Order::relaxed) return;
    for (const Operation& site : sites_) {
      if (IsSameSite(site, operation)) return;
    }
    const std::string_view file = operation.here.file_name();
    for (const std::string_view header : plan_.headers) {
      if (file.ends_with(header)) return sites_.push_back(operation);
    }
  }

  // The second load in a function is "load 2".
  std::string NameAmongSites(const Operation& site) const {
    const std::string name = NameOf(site);
    const auto earlier =
        std::ranges::count_if(sites_, [&](const Operation& other) {
          return other.here.line() < site.here.line() && NameOf(other) == name;
        });
    return earlier == 0 ? name : name + " " + std::to_string(earlier + 1);
  }

  // Goes on down past a step that is not caught.
  void WeakenBelow(const Operation& site, const std::string& site_name,
                   Order order) {
    for (const Order weaker : StepsDown(site.kind, order)) {
      const std::string name = site_name + " to " + NameOf(weaker);
      if (std::ranges::find(tried_, name) != tried_.end()) continue;
      tried_.push_back(name);
      if (std::erase(excuses_, name) == 0) {
        const std::string failure = FindFailure(site, weaker);
        if (!failure.empty()) {
          std::cout << "caught " << name << ": " << failure << "\n";
          continue;
        }
        problems_ += "not caught: " + name + "\n";
      }
      WeakenBelow(site, site_name, weaker);
    }
  }

  std::string FindFailure(const Operation& site, Order weaker) const {
    const Reorder weaken = [&](const Operation& operation) {
      return IsSameSite(site, operation) ? weaker : operation.order;
    };
    for (const Search search : {Search::kRandom, Search::kBounded}) {
      for (const Scenario& scenario : plan_.scenarios) {
        const Outcome outcome = Simulate(scenario, search, weaken);
        if (!outcome.failure.empty()) {
          return outcome.failure + " in " + scenario.name;
        }
      }
    }
    return "";
  }

  const Plan& plan_;
  std::vector<std::string_view> excuses_;  // Those not yet used.
  std::vector<Operation> sites_;
  std::vector<std::string> tried_;
  std::string problems_;
};

}  // namespace

std::string Check(Plan plan) {
  if (std::getenv("POLLEN_DEEP_MODELS") != nullptr) {
    for (Scenario& scenario : plan.scenarios) {
      scenario.random_executions *= 20;
      ++scenario.preemptions;
    }
  }
  return Checker(plan).Run();
}

}  // namespace pollen::model
