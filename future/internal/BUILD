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
    hdrs = [
        "frame.h",
        "promise.h",
    ],
    visibility = ["//future:__pkg__"],
    deps = [
        ":block_pool",
        ":dangling",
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
        "@abseil-cpp//absl/types:span",
    ],
)

pollen_library(
    name = "fallible",
    hdrs = ["fallible.h"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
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
    deps = ["//future:core"],
)

pollen_library(
    name = "owned",
    hdrs = ["owned.h"],
    deps = ["//future:core"],
)

pollen_test(
    name = "block_pool_test",
    deps = [
        ":block_pool",
        "@abseil-cpp//absl/base:config",
    ],
)
