load("//tools:defs.bzl", "pollen_binary", "pollen_library", "pollen_test")
load(":optimized.bzl", "optimized_binary")

package(default_visibility = ["//visibility:private"])

# Manual, so that `//...` does not build everything a second time.
optimized_binary(
    name = "matrix",
    binary = ":matrix_main",
    tags = ["manual"],
)

pollen_binary(
    name = "matrix_main",
    srcs = ["matrix_main.cc"],
    data = [
        ":pollen_worker",
        "//bench/peers:bare_threads",
        "//bench/peers:epoll_echo",
        "//bench/peers:io_uring_echo",
        "//bench/peers:provision.sh",
        "//examples/echo",
        "//examples/kv",
    ],
    deps = [
        ":catalog",
        ":contender",
        ":lineup",
        ":name_filter",
        ":report",
        ":resources",
        ":results",
        ":rounds",
        ":table",
        ":workload",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/flags:parse",
        "@abseil-cpp//absl/flags:usage",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
        "@google_benchmark//:benchmark",
    ],
)

pollen_test(
    name = "matrix_test",
    size = "medium",
    data = [
        ":matrix_main",
        "//bench/peers:bare_threads",
    ],
    deps = [
        ":catalog",
        ":child_process",
        ":kv_method",
        ":workload",
        "//conformance:programs",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

# The only targets that run Pollen. The matrix starts them as other processes.

pollen_binary(
    name = "pollen_worker",
    srcs = ["pollen_worker.cc"],
    deps = [
        ":pollen_routines",
        ":worker_protocol",
        "//:pollen",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/flags:parse",
        "@abseil-cpp//absl/flags:usage",
        "@abseil-cpp//absl/status:statusor",
    ],
)

pollen_library(
    name = "pollen_routines",
    srcs = [
        "pollen_channels.cc",
        "pollen_io.cc",
        "pollen_routines.cc",
        "pollen_sync.cc",
    ],
    hdrs = ["pollen_routines.h"],
    deps = [
        ":payload",
        "//:pollen",
        "//net/tls",
        "//os/fs",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/base:no_destructor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)

# What is measured.

pollen_library(
    name = "catalog",
    srcs = ["catalog.cc"],
    hdrs = ["catalog.h"],
    deps = [
        ":echo_methods",
        ":kv_method",
        ":name_filter",
        ":payload",
        ":routine_methods",
        ":workload",
        "//net/tls:test_certificates",
    ],
)

pollen_library(
    name = "workload",
    hdrs = ["workload.h"],
    deps = [
        ":contender",
        ":name_filter",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "contender",
    hdrs = ["contender.h"],
    deps = [
        ":child_process",
        ":name_filter",
    ],
)

pollen_library(
    name = "worker_protocol",
    hdrs = ["worker_protocol.h"],
    visibility = ["//bench/peers:__pkg__"],
)

pollen_library(
    name = "payload",
    hdrs = ["payload.h"],
    visibility = ["//bench/peers:__pkg__"],
)

pollen_library(
    name = "lineup",
    srcs = ["lineup.cc"],
    hdrs = ["lineup.h"],
    deps = [
        ":child_process",
        ":contender",
        ":echo_server",
        ":kv_method",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "routine_methods",
    srcs = ["routine_methods.cc"],
    hdrs = ["routine_methods.h"],
    deps = [
        ":child_process",
        ":contender",
        ":resources",
        ":workload",
        "//reactors:descriptor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_test(
    name = "routine_methods_test",
    deps = [
        ":routine_methods",
        ":workload",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "echo_methods",
    srcs = ["echo_methods.cc"],
    hdrs = ["echo_methods.h"],
    deps = [
        ":child_process",
        ":contender",
        ":echo_client",
        ":echo_server",
        ":resources",
        ":workload",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "kv_method",
    srcs = ["kv_method.cc"],
    hdrs = ["kv_method.h"],
    deps = [
        ":child_process",
        ":contender",
        ":echo_server",
        ":resources",
        ":workload",
        "//reactors:descriptor",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/time",
    ],
)

# Running and reporting.

pollen_library(
    name = "rounds",
    srcs = ["rounds.cc"],
    hdrs = ["rounds.h"],
    deps = [
        ":contender",
        ":results",
        ":workload",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@google_benchmark//:benchmark",
    ],
)

pollen_test(
    name = "rounds_test",
    deps = [
        ":contender",
        ":results",
        ":rounds",
        ":workload",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_library(
    name = "results",
    hdrs = ["results.h"],
    deps = [
        ":contender",
        ":workload",
        "@abseil-cpp//absl/status",
    ],
)

pollen_library(
    name = "report",
    srcs = ["report.cc"],
    hdrs = ["report.h"],
    deps = [
        ":contender",
        ":results",
        ":statistics",
        ":table",
        ":workload",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

pollen_test(
    name = "report_test",
    deps = [
        ":report",
        ":results",
        ":table",
        ":workload",
        "@abseil-cpp//absl/status",
    ],
)

pollen_library(
    name = "table",
    srcs = ["table.cc"],
    hdrs = ["table.h"],
    deps = [
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

pollen_test(
    name = "table_test",
    deps = [
        ":table",
    ],
)

pollen_library(
    name = "statistics",
    srcs = ["statistics.cc"],
    hdrs = ["statistics.h"],
)

pollen_test(
    name = "statistics_test",
    deps = [
        ":statistics",
    ],
)

pollen_library(
    name = "name_filter",
    srcs = ["name_filter.cc"],
    hdrs = ["name_filter.h"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_test(
    name = "name_filter_test",
    deps = [
        ":name_filter",
        "@abseil-cpp//absl/status:statusor",
    ],
)

# Load and processes.

pollen_binary(
    name = "echo_load",
    srcs = ["echo_load.cc"],
    deps = [
        ":echo_client",
        ":resources",
        "@abseil-cpp//absl/flags:flag",
        "@abseil-cpp//absl/flags:parse",
        "@abseil-cpp//absl/flags:usage",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings:str_format",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "echo_client",
    srcs = ["echo_client.cc"],
    hdrs = ["echo_client.h"],
    deps = [
        ":resources",
        ":statistics",
        "//reactors:descriptor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_test(
    name = "echo_client_test",
    deps = [
        ":echo_client",
        "//reactors:descriptor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "echo_server",
    srcs = ["echo_server.cc"],
    hdrs = ["echo_server.h"],
    visibility = ["//examples:__subpackages__"],
    deps = [
        ":child_process",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_test(
    name = "c_servers_test",
    data = [
        "//bench/peers:epoll_echo",
        "//bench/peers:io_uring_echo",
    ],
    deps = [
        ":echo_client",
        ":echo_server",
        "//reactors:descriptor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "child_process",
    srcs = ["child_process.cc"],
    hdrs = ["child_process.h"],
    target_compatible_with = ["@platforms//os:linux"],
    visibility = ["//:__subpackages__"],
    deps = [
        "//reactors:descriptor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "resources",
    srcs = ["resources.cc"],
    hdrs = ["resources.h"],
    target_compatible_with = ["@platforms//os:linux"],
    visibility = ["//examples:__subpackages__"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)
