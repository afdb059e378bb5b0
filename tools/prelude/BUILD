load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":precompiled_header.bzl", "precompiled_header")

package(default_visibility = ["//:__subpackages__"])

# The GCC and sanitizer configurations set this. It hides a missing #include,
# which the default one finds.
config_setting(
    name = "enabled",
    define_values = {"pollen_prelude": "1"},
)

cc_library(
    name = "header",
    hdrs = ["prelude.h"],
    tags = ["manual"],
    deps = [
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/time",
        "@googletest//:gtest",
    ],
)

precompiled_header(
    name = "prelude",
    library = ":header",
    tags = ["manual"],
)
