load("//tools:defs.bzl", "pollen_library", "pollen_test")

package(default_visibility = ["//:__subpackages__"])

pollen_library(
    name = "block_pool",
    srcs = [
        "block_pool.cc",
        "slabs.cc",
    ],
    hdrs = [
        "block_pool.h",
        "slabs.h",
    ],
    deps = [
        ":list",
        ":mutex",
        "@abseil-cpp//absl/base:config",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/base:no_destructor",
    ],
)

pollen_library(
    name = "coroutine",
    srcs = ["frame.cc"],
    hdrs = [
        "frame.h",
        "promise.h",
    ],
    deps = [
        ":block_pool",
        ":dangling",
        ":inline",
        ":misuse",
        ":outcome",
        "//future:core",
    ],
)

pollen_library(
    name = "dangling",
    hdrs = ["dangling.h"],
    deps = [
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/types:span",
    ],
)

pollen_library(
    name = "fallible",
    hdrs = ["fallible.h"],
    deps = [
        "//future:core",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

pollen_library(
    name = "inline",
    hdrs = ["inline.h"],
)

pollen_library(
    name = "list",
    hdrs = ["list.h"],
)

pollen_library(
    name = "misuse",
    srcs = ["misuse.cc"],
    hdrs = ["misuse.h"],
    deps = ["@abseil-cpp//absl/strings"],
)

pollen_library(
    name = "mutex",
    srcs = ["mutex.cc"],
    hdrs = ["mutex.h"],
    deps = ["@abseil-cpp//absl/base:core_headers"],
)

pollen_library(
    name = "outcome",
    hdrs = ["outcome.h"],
    deps = [
        ":value",
        "//future:core",
    ],
)

pollen_library(
    name = "owned",
    hdrs = ["owned.h"],
    deps = ["//future:core"],
)

# What combinators are built from.
pollen_library(
    name = "branches",
    srcs = ["wake_set.cc"],
    hdrs = [
        "branches.h",
        "budget_split.h",
        "future_set.h",
        "join_rules.h",
        "wake_set.h",
    ],
    deps = [
        ":block_pool",
        ":dangling",
        ":fallible",
        ":inline",
        ":misuse",
        ":mutex",
        ":value",
        "//future:core",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status",
    ],
)

pollen_library(
    name = "current_scope",
    hdrs = ["current_scope.h"],
)

pollen_library(
    name = "handler",
    hdrs = ["handler.h"],
    deps = [
        ":dangling",
        "//future",
        "//future:core",
    ],
)

pollen_library(
    name = "value",
    hdrs = ["value.h"],
    deps = [
        ":inline",
        "//future:core",
    ],
)

pollen_test(
    name = "block_pool_test",
    deps = [
        ":block_pool",
        "@abseil-cpp//absl/base:config",
    ],
)

pollen_library(
    name = "by_hand",
    testonly = True,
    hdrs = ["by_hand.h"],
    deps = [
        "//future",
        "//future:core",
    ],
)
