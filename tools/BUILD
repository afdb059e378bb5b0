load("@rules_cc//cc:cc_library.bzl", "cc_library")
load(":require_cxx20.bzl", "require_cxx20")

# Every pollen_library depends on this.
require_cxx20(
    name = "require_cxx20",
    visibility = ["//:__subpackages__"],
)

# The Abseil stand-in builds its own copy. This target gives tools/lint the
# file's compile command.
cc_library(
    name = "abseil_shim",
    srcs = ["offline/abseil_shim.cc"],
    tags = ["manual"],
    deps = [
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/synchronization",
    ],
)
