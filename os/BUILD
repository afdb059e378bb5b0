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
    name = "process",
    srcs = [
        "internal/launch.cc",
        "internal/process_handle.cc",
        "internal/reaper.cc",
        "process.cc",
    ],
    hdrs = [
        "command.h",
        "exit_status.h",
        "internal/launch.h",
        "internal/process_handle.h",
        "internal/reaper.h",
        "process.h",
    ],
    linkopts = ["-pthread"],
    deps = [
        ":descriptor_calls",
        ":pipe",
        "//future",
        "//future:combinators",
        "//future/internal:misuse",
        "//future/internal:mutex",
        "//net:byte_stream",
        "//reactors:descriptor",
        "//reactors:errno_status",
        "//reactors:time",
        "//reactors:wait_fd",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "standard_streams",
    srcs = ["standard_streams.cc"],
    hdrs = ["standard_streams.h"],
    deps = [
        ":descriptor_calls",
        "//future",
        "//future:core",
        "//future/internal:mutex",
        "//net:byte_stream",
        "//reactors:descriptor",
        "//reactors:errno_status",
        "//reactors:reactor",
        "//reactors:time",
        "//reactors:wait_fd",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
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
        "@abseil-cpp//absl/base:config",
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

pollen_library(
    name = "replaced_stream",
    testonly = True,
    hdrs = ["internal/replaced_stream.h"],
    visibility = ["//visibility:private"],
    deps = ["//reactors:descriptor"],
)

pollen_test(
    name = "os_test",
    srcs = [
        "process_test.cc",
        "signals_test.cc",
        "streams_test.cc",
    ],
    deps = [
        ":pipe",
        ":process",
        ":replaced_stream",
        ":signals",
        ":standard_streams",
        "//:pollen",
        "//conformance:fixture",
        "//conformance:support",
        "//net:byte_stream",
        "//reactors:errno_status",
        "//runtime",
        "@abseil-cpp//absl/base:config",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
