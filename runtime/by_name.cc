#include "pollen/runtime/by_name.h"

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "pollen/executors/single_thread.h"
#include "pollen/executors/thread_pool.h"
#include "pollen/executors/work_stealing.h"
#include "pollen/future/status_macros.h"
#include "pollen/reactors/kqueue.h"
#include "pollen/runtime/auto_reactor.h"

#ifdef __linux__
#include "pollen/reactors/epoll.h"
#include "pollen/reactors/io_uring.h"
#endif

namespace pollen {
namespace {

constexpr size_t kMaxNameShown = 64;

std::string Normalized(std::string_view name) {
  std::string key = absl::AsciiStrToLower(name);
  std::erase_if(key, [](unsigned char c) {
    return c == '_' || c == '-' || absl::ascii_isspace(c);
  });
  return key;
}

template <typename Maker>
class Catalog {
 public:
  struct Entry {
    std::string name;
    Maker make;
  };

  Catalog(std::string_view kind, std::vector<Entry> built_in)
      : kind_(kind), entries_(std::move(built_in)) {}

  absl::Status Add(std::string_view name, Maker make) {
    const std::lock_guard lock(mutex_);
    if (Lookup(name) != entries_.end()) {
      return absl::AlreadyExistsError(
          absl::StrCat("the ", kind_, " name \"", name, "\" is taken"));
    }
    entries_.push_back({std::string(name), std::move(make)});
    return absl::OkStatus();
  }

  absl::StatusOr<Maker> Find(std::string_view name) {
    {
      const std::lock_guard lock(mutex_);
      if (const auto entry = Lookup(name); entry != entries_.end()) {
        return entry->make;
      }
    }
    return absl::InvalidArgumentError(
        absl::StrCat("unknown ", kind_, " \"",
                     absl::CHexEscape(name.substr(0, kMaxNameShown)),
                     "\"; the choices are ", absl::StrJoin(Names(), ", ")));
  }

  std::vector<std::string> Names() {
    const std::lock_guard lock(mutex_);
    std::vector<std::string> names;
    names.reserve(entries_.size());
    for (const Entry& entry : entries_) names.emplace_back(entry.name);
    return names;
  }

 private:
  auto Lookup(std::string_view name) {
    return std::ranges::find(
        entries_, Normalized(name),
        [](const Entry& entry) { return Normalized(entry.name); });
  }

  const std::string_view kind_;
  std::mutex mutex_;
  std::vector<Entry> entries_;
};

using ExecutorCatalog = Catalog<internal::RuntimeMaker>;
using ReactorCatalog = Catalog<ReactorFactory>;

template <typename... Choices>
std::vector<ExecutorCatalog::Entry> ExecutorEntries() {
  return {{std::string(Choices::kName), internal::MakerFor(Choices{})}...};
}

template <typename... Choices>
std::vector<ReactorCatalog::Entry> ReactorEntries() {
  return {{std::string(Choices::kName), internal::FactoryFor(Choices{})}...};
}

ExecutorCatalog& Executors() {
  static absl::NoDestructor<ExecutorCatalog> catalog(
      "executor", ExecutorEntries<SingleThread, ThreadPool, WorkStealing>());
  return *catalog;
}

#ifdef __linux__

std::vector<ReactorCatalog::Entry> BuiltInReactors() {
  return ReactorEntries<AutoReactor, Epoll, IoUring, Kqueue>();
}

bool IsForAnotherSystem(std::string_view /*reactor*/) { return false; }

#else

std::vector<ReactorCatalog::Entry> BuiltInReactors() {
  return ReactorEntries<AutoReactor, Kqueue>();
}

bool IsForAnotherSystem(std::string_view reactor) {
  const std::string key = Normalized(reactor);
  return key == "epoll" || key == "iouring";
}

#endif

ReactorCatalog& Reactors() {
  static absl::NoDestructor<ReactorCatalog> catalog("reactor",
                                                    BuiltInReactors());
  return *catalog;
}

}  // namespace

absl::StatusOr<Runtime> MakeRuntime(const RuntimeOptions& options) {
  POLLEN_ASSIGN_OR_RETURN(const auto make, Executors().Find(options.executor));
  const auto reactor = Reactors().Find(options.reactor);
  if (!reactor.ok() && IsForAnotherSystem(options.reactor)) {
    return absl::UnimplementedError(
        "epoll and io_uring exist only on Linux; use kqueue or auto");
  }
  POLLEN_RETURN_IF_ERROR(reactor.status());
  POLLEN_ASSIGN_OR_RETURN(Runtime runtime, make(options, *reactor));
  if (options.blocking_threads != 0) {
    POLLEN_RETURN_IF_ERROR(
        runtime.SetBlockingThreads(options.blocking_threads));
  }
  return runtime;
}

std::vector<std::string> ExecutorNames() { return Executors().Names(); }

std::vector<std::string> ReactorNames() {
  std::vector<std::string> names = Reactors().Names();
  std::erase(names, AutoReactor::kName);
  return names;
}

namespace internal {

absl::Status AddExecutor(std::string_view name, RuntimeMaker make) {
  return Executors().Add(name, std::move(make));
}

absl::Status AddReactor(std::string_view name, ReactorFactory make) {
  return Reactors().Add(name, std::move(make));
}

}  // namespace internal
}  // namespace pollen
