load("//tools:defs.bzl", "pollen_library")

# The parts of //reactors:io_uring.
pollen_library(
    name = "uring",
    srcs = [
        "buffer_pool.cc",
        "reactor.cc",
        "ring.cc",
        "source.cc",
    ],
    hdrs = [
        "buffer_pool.h",
        "reactor.h",
        "ring.h",
        "source.h",
    ],
    target_compatible_with = ["@platforms//os:linux"],
    visibility = ["//reactors:__pkg__"],
    deps = [
        "//future/internal:misuse",
        "//future/internal:mutex",
        "//reactors:descriptor",
        "//reactors:errno_status",
        "//reactors:file_call",
        "//reactors:kernel_source",
        "//reactors:reactor",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@liburing//:uring",
    ],
)
