load("//tools:defs.bzl", "pollen_library", "pollen_test")
load("//tools/model:defs.bzl", "model_test")

package(default_visibility = ["//visibility:public"])

# The interface that executors implement, and parts to build them from.
pollen_library(
    name = "executor",
    srcs = [
        "executor.cc",
        "internal/bindings.cc",
        "internal/blocking.cc",
        "internal/blocking_pool.cc",
        "internal/entrance.cc",
        "task.cc",
        "turnstile.cc",
    ],
    hdrs = [
        "executor.h",
        "inbox.h",
        "internal/bindings.h",
        "internal/blocking.h",
        "internal/blocking_pool.h",
        "internal/entrance.h",
        "internal/scope.h",
        "internal/task_state.h",
        "pacer.h",
        "task.h",
        "turnstile.h",
    ],
    deps = [
        ":threads",
        "//future:blocking_wait",
        "//future:core",
        "//future/internal:block_pool",
        "//future/internal:current_scope",
        "//future/internal:list",
        "//future/internal:misuse",
        "//future/internal:mutex",
        "//reactors:instant",
        "//reactors:reactor",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/base:no_destructor",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

# Spawn, JoinHandle, TaskGroup and all else that programs do with tasks.
pollen_library(
    name = "tasks",
    srcs = [
        "internal/group.cc",
        "runtime_handle.cc",
        "task_error.cc",
    ],
    hdrs = [
        "internal/group.h",
        "internal/new_task.h",
        "internal/typed_task.h",
        "join_handle.h",
        "on_cancel.h",
        "runtime_handle.h",
        "spawn.h",
        "spawn_blocking.h",
        "task_error.h",
        "task_group.h",
        "task_local.h",
    ],
    deps = [
        ":executor",
        "//future",
        "//future:blocking_wait",
        "//future:core",
        "//future/internal:block_pool",
        "//future/internal:coroutine",
        "//future/internal:dangling",
        "//future/internal:fallible",
        "//future/internal:list",
        "//future/internal:misuse",
        "//future/internal:mutex",
        "//future/internal:outcome",
        "//future/internal:owned",
        "//future/internal:value",
        "//future/sync/internal:wait_queue",
        "//reactors:instant",
        "//reactors:reactor",
        "//reactors:time",
        "@abseil-cpp//absl/base:core_headers",
        "@abseil-cpp//absl/base:no_destructor",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

[
    pollen_library(
        name = name,
        srcs = [name + ".cc"],
        hdrs = [name + ".h"],
        deps = deps + [
            ":executor",
            "//future",
            "//future:core",
            "//reactors:reactor",
            "@abseil-cpp//absl/functional:function_ref",
            "@abseil-cpp//absl/status",
            "@abseil-cpp//absl/status:statusor",
            "@abseil-cpp//absl/time",
        ],
    )
    for name, deps in {
        "single_thread": [],
        "thread_pool": [":threads"],
        "work_stealing": [
            ":threads",
            "//executors/stealing:worker",
        ],
    }.items()
]

pollen_library(
    name = "threads",
    srcs = ["internal/threads.cc"],
    hdrs = ["internal/threads.h"],
    linkopts = ["-pthread"],
    visibility = ["//visibility:private"],
    deps = [
        "//reactors:errno_status",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

pollen_test(
    name = "threads_test",
    srcs = ["internal/threads_test.cc"],
    target_compatible_with = ["@platforms//os:linux"],
    deps = [":threads"],
)

model_test(
    name = "model_test",
    srcs = ["internal/task_state_model_test.cc"],
    deps = [":executor"],
)

pollen_test(
    name = "task_error_test",
    deps = [
        ":tasks",
        "@abseil-cpp//absl/status",
    ],
)

pollen_test(
    name = "work_stealing_test",
    tags = ["lto"],
    deps = [
        ":tasks",
        ":work_stealing",
        "//future",
        "//reactors:epoll",
        "//reactors:time",
        "//runtime",
        "@abseil-cpp//absl/time",
    ],
)
