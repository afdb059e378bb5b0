load("//tools:defs.bzl", "pollen_library", "pollen_test")

package(default_visibility = ["//visibility:public"])

# All that a hand-written future needs.
pollen_library(
    name = "core",
    hdrs = [
        "context.h",
        "future.h",
        "poll.h",
        "waker.h",
    ],
)

pollen_library(
    name = "future",
    hdrs = [
        "async.h",
        "poll_fn.h",
        "status_macros.h",
        "yield.h",
    ],
    deps = [
        ":core",
        "//future/internal:coroutine",
        "//future/internal:misuse",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

pollen_test(
    name = "async_test",
    deps = [
        ":core",
        ":future",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
