load("//tools:defs.bzl", "pollen_library")

pollen_library(
    name = "drain",
    srcs = ["drain.cc"],
    hdrs = ["drain.h"],
    visibility = ["//examples:__subpackages__"],
    deps = [
        "//:pollen",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "server_main",
    srcs = ["server_main.cc"],
    hdrs = ["server_main.h"],
    visibility = ["//examples:__subpackages__"],
    deps = [
        "//:pollen",
        "//os:signals",
        "//runtime:flags",
        "@abseil-cpp//absl/flags:config",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/flags:parse",
        "@abseil-cpp//absl/flags:usage",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "testing",
    testonly = True,
    hdrs = ["testing.h"],
    target_compatible_with = ["@platforms//os:linux"],
    visibility = ["//examples:__subpackages__"],
    deps = [
        "//:pollen",
        "//bench:child_process",
        "//bench:echo_server",
        "//bench:resources",
        "//conformance:fixture",
        "//conformance:support",
        "//reactors:descriptor",
        "//reactors:reactor",
        "@abseil-cpp//absl/base:config",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
        "@googletest//:gtest",
    ],
)
