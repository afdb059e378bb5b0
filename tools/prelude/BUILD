load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":precompiled_header.bzl", "precompiled_header")

package(default_visibility = ["//:__subpackages__"])

# This repository's .bazelrc sets the first, and tools/bazel the second. So other
# projects and other compilers get no precompiled header.
[
    config_setting(
        name = compiler,
        define_values = {
            "pollen_prelude": "1",
            "pollen_compiler": compiler,
        },
    )
    for compiler in [
        "clang",
        "gcc",
    ]
]

cc_library(
    name = "library_header",
    hdrs = ["library.h"],
    tags = ["manual"],
    deps = [
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
    ],
)

cc_library(
    name = "test_header",
    hdrs = ["test.h"],
    tags = ["manual"],
    deps = [
        ":library_header",
        "@googletest//:gtest",
    ],
)

cc_library(
    name = "umbrella_header",
    hdrs = ["umbrella.h"],
    tags = ["manual"],
    deps = [
        ":test_header",
        "//:pollen",
    ],
)

[
    precompiled_header(
        name = name,
        library = name + "_header",
        tags = ["manual"],
    )
    for name in [
        "library",
        "test",
        "umbrella",
    ]
]
