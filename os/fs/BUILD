load("//tools:defs.bzl", "pollen_library", "pollen_test")

# File, ReadFile and WriteFile.
pollen_library(
    name = "fs",
    srcs = [
        "file.cc",
        "internal/open_file.cc",
        "internal/pending_call.cc",
    ],
    hdrs = [
        "file.h",
        "internal/open_file.h",
        "internal/pending_call.h",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//executors:tasks",
        "//future",
        "//future:core",
        "//future/internal:misuse",
        "//future/internal:mutex",
        "//future/sync:locks",
        "//net:byte_stream",
        "//reactors:descriptor",
        "//reactors:errno_status",
        "//reactors:file_call",
        "//reactors:reactor",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/base:no_destructor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_test(
    name = "file_test",
    target_compatible_with = ["@platforms//os:linux"],
    deps = [
        ":fs",
        "//:pollen",
        "//conformance:fixture",
        "//conformance:support",
        "//executors:single_thread",
        "//executors:thread_pool",
        "//executors:work_stealing",
        "//net:byte_stream",
        "//reactors:epoll",
        "//reactors:errno_status",
        "//reactors:file_call",
        "//reactors:io_uring",
        "//reactors:reactor",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)
