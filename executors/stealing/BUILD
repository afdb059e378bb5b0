load("//tools:defs.bzl", "pollen_library", "pollen_test")
load("//tools/model:defs.bzl", "model_test")

# The parts of //executors:work_stealing.
package(default_visibility = ["//executors:__pkg__"])

pollen_library(
    name = "crew",
    hdrs = ["crew.h"],
)

pollen_library(
    name = "deque",
    hdrs = ["deque.h"],
)

pollen_library(
    name = "worker",
    srcs = [
        "run_queue.cc",
        "worker.cc",
    ],
    hdrs = [
        "run_queue.h",
        "worker.h",
    ],
    deps = [
        ":crew",
        ":deque",
        "//executors:executor",
        "//reactors:instant",
        "//reactors:reactor",
    ],
)

pollen_test(
    name = "deque_test",
    deps = [":deque"],
)

model_test(
    name = "model_test",
    deps = [
        ":crew",
        ":deque",
        "//executors:executor",
        "//future/internal:mutex",
        "//reactors:reactor",
    ],
)
