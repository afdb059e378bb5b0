load("//tools:defs.bzl", "pollen_library", "pollen_test")

package(default_visibility = ["//visibility:public"])

pollen_library(
    name = "runtime",
    srcs = ["runtime.cc"],
    hdrs = ["runtime.h"],
    deps = [
        "//executors:executor",
        "//executors:tasks",
        "//future",
        "//future:blocking_wait",
        "//future:core",
        "//future/internal:misuse",
        "//future/internal:owned",
        "//reactors:instant",
        "//reactors:reactor",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "auto_reactor",
    srcs = ["auto_reactor.cc"],
    hdrs = ["auto_reactor.h"],
    deps = [
        "//reactors:reactor",
        "@abseil-cpp//absl/status:statusor",
    ] + select({
        "@platforms//os:linux": [
            "//reactors:epoll",
            "//reactors:io_uring",
        ],
        "//conditions:default": ["//reactors:kqueue"],
    }),
)

pollen_library(
    name = "by_name",
    srcs = ["by_name.cc"],
    hdrs = ["by_name.h"],
    deps = [
        ":auto_reactor",
        ":runtime",
        "//executors:single_thread",
        "//executors:thread_pool",
        "//executors:work_stealing",
        "//future",
        "//reactors:kqueue",
        "//reactors:reactor",
        "@abseil-cpp//absl/base:no_destructor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ] + select({
        "@platforms//os:linux": [
            "//reactors:epoll",
            "//reactors:io_uring",
        ],
        "//conditions:default": [],
    }),
)

pollen_library(
    name = "flags",
    srcs = ["flags.cc"],
    hdrs = ["flags.h"],
    deps = [
        ":by_name",
        ":runtime",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)

pollen_test(
    name = "by_name_test",
    target_compatible_with = ["@platforms//os:linux"],
    deps = [
        ":flags",
        "//:pollen",
        "@abseil-cpp//absl/flags:commandlineflag",
        "@abseil-cpp//absl/flags:reflection",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)
