load("//tools:defs.bzl", "pollen_library", "pollen_test")

package(default_visibility = ["//visibility:public"])

# Reader, Writer, and the tools on them.
pollen_library(
    name = "byte_stream",
    srcs = [
        "byte_stream.cc",
        "copy.cc",
        "internal/byte_queue.cc",
        "internal/scans.cc",
    ],
    hdrs = [
        "buf_reader.h",
        "buf_writer.h",
        "byte_stream.h",
        "copy.h",
        "internal/byte_queue.h",
        "internal/forwards_writes.h",
        "internal/innermost.h",
        "internal/scans.h",
        "split.h",
    ],
    deps = [
        "//future",
        "//future:combinators",
        "//future:core",
        "//future/internal:block_pool",
        "//future/internal:inline",
        "//future/internal:misuse",
        "//reactors:instant",
        "//reactors:time",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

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
        "tcp_listener.cc",
        "tcp_stream.cc",
    ],
    hdrs = [
        "tcp_listener.h",
        "tcp_stream.h",
    ],
    deps = [
        ":byte_stream",
        ":socket",
        ":socket_address",
        ":stream_socket",
        "//future",
        "//net/dns",
        "//reactors:bind_options",
        "//reactors:descriptor",
        "//reactors:reactor",
        "//reactors:socket_calls",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/time",
    ],
)

pollen_library(
    name = "udp",
    srcs = ["udp_socket.cc"],
    hdrs = ["udp_socket.h"],
    deps = [
        ":socket",
        ":socket_address",
        "//future",
        "//future:core",
        "//net/dns",
        "//reactors:bind_options",
        "//reactors:descriptor",
        "//reactors:reactor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_library(
    name = "unix",
    srcs = ["unix_socket.cc"],
    hdrs = ["unix_socket.h"],
    deps = [
        ":byte_stream",
        ":socket",
        ":stream_socket",
        "//future",
        "//reactors:bind_options",
        "//reactors:descriptor",
        "//reactors:reactor",
        "//reactors:socket_calls",
        "//reactors:time",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_library(
    name = "stream_socket",
    srcs = [
        "internal/stream_futures.cc",
        "stream_socket.cc",
    ],
    hdrs = [
        "internal/stream_futures.h",
        "stream_socket.h",
    ],
    deps = [
        ":socket",
        "//future",
        "//future:core",
        "//reactors:descriptor",
        "//reactors:reactor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)

pollen_library(
    name = "socket",
    srcs = [
        "internal/socket.cc",
        "internal/socket_steps.cc",
    ],
    hdrs = [
        "internal/socket.h",
        "internal/socket_steps.h",
    ],
    visibility = [
        ":__subpackages__",
        "//os:__subpackages__",
    ],
    deps = [
        ":socket_address",
        "//future",
        "//future:core",
        "//future/internal:block_pool",
        "//future/internal:misuse",
        "//future/internal:mutex",
        "//reactors:bind_options",
        "//reactors:descriptor",
        "//reactors:errno_status",
        "//reactors:reactor",
        "//reactors:socket_calls",
        "//reactors:time",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

pollen_test(
    name = "net_test",
    srcs = [
        "byte_stream_test.cc",
        "socket_address_test.cc",
    ],
    deps = [
        ":byte_stream",
        ":socket_address",
        "//future",
        "//future/internal:by_hand",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
    ],
)
