load("//tools:defs.bzl", "pollen_binary", "pollen_library")

package(default_visibility = ["//bench:__pkg__"])

pollen_library(
    name = "listener",
    srcs = ["listener.c"],
    hdrs = ["listener.h"],
    target_compatible_with = ["@platforms//os:linux"],
    visibility = ["//visibility:private"],
)

pollen_binary(
    name = "epoll_echo",
    srcs = ["epoll_echo.c"],
    local_defines = ["_GNU_SOURCE"],
    deps = [":listener"],
)

pollen_binary(
    name = "io_uring_echo",
    srcs = ["io_uring_echo.c"],
    local_defines = ["_GNU_SOURCE"],
    deps = [
        ":listener",
        "@liburing//:uring",
    ],
)

pollen_binary(
    name = "bare_threads",
    srcs = ["bare_threads.cc"],
    target_compatible_with = ["@platforms//os:linux"],
    deps = [
        "//bench:worker_protocol",
        "//reactors:descriptor",
    ],
)

# Builds Tokio and Asio from the checkout when `--peers` asks for them.
exports_files(
    ["provision.sh"],
    visibility = ["//bench:__pkg__"],
)

# Only so that the linter knows the files.
pollen_library(
    name = "asio_worker",
    srcs = [
        "asio_io.cc",
        "asio_worker.cc",
    ],
    hdrs = ["asio_routines.h"],
    tags = ["manual"],
    deps = [
        "//bench:payload",
        "//bench:worker_protocol",
    ],
)
