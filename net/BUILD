load("//tools:defs.bzl", "pollen_library", "pollen_test")

package(default_visibility = ["//visibility:public"])

pollen_library(
    name = "socket_address",
    srcs = ["socket_address.cc"],
    hdrs = ["socket_address.h"],
    deps = [
        "//reactors:reactor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_library(
    name = "tcp",
    srcs = [
        "internal/socket.cc",
        "internal/stream_futures.cc",
        "tcp_listener.cc",
        "tcp_stream.cc",
    ],
    hdrs = [
        "internal/socket.h",
        "internal/stream_futures.h",
        "tcp_listener.h",
        "tcp_stream.h",
    ],
    deps = [
        ":socket_address",
        "//future",
        "//future:core",
        "//future/internal:block_pool",
        "//future/internal:misuse",
        "//future/internal:mutex",
        "//reactors:descriptor",
        "//reactors:errno_status",
        "//reactors:reactor",
        "//reactors:time",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_test(
    name = "socket_address_test",
    deps = [
        ":socket_address",
        "@abseil-cpp//absl/status:statusor",
    ],
)
