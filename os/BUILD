load("//tools:defs.bzl", "pollen_library", "pollen_test")

package(default_visibility = ["//visibility:public"])

pollen_library(
    name = "pipe",
    srcs = ["pipe.cc"],
    hdrs = ["pipe.h"],
    deps = [
        ":descriptor_calls",
        "//future",
        "//future:core",
        "//future/internal:misuse",
        "//net:socket",
        "//reactors:descriptor",
        "//reactors:errno_status",
        "//reactors:reactor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_library(
    name = "signals",
    srcs = ["signals.cc"],
    hdrs = ["signals.h"],
    deps = [
        ":pipe",
        "//future",
        "//future/internal:misuse",
        "//future/internal:mutex",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_library(
    name = "descriptor_calls",
    srcs = ["internal/descriptor_calls.cc"],
    hdrs = ["internal/descriptor_calls.h"],
    visibility = [":__subpackages__"],
    deps = [
        "//reactors:descriptor",
        "//reactors:errno_status",
        "//reactors:reactor",
        "@abseil-cpp//absl/status:statusor",
    ],
)

pollen_test(
    name = "os_test",
    srcs = ["signals_test.cc"],
    deps = [
        ":pipe",
        ":signals",
        "//:pollen",
        "//conformance:fixture",
        "//conformance:support",
        "//runtime",
        "@abseil-cpp//absl/status",
    ],
)
