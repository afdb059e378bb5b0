load("//tools:defs.bzl", "pollen_library")

# Runs the library's own atomic code under Relacy.
pollen_library(
    name = "model",
    testonly = True,
    srcs = [
        "check.cc",
        "simulation.cc",
    ],
    hdrs = [
        "check.h",
        "simulation.h",
    ],
    copts = [
        # The tests spend their time here.
        "-O1",
        # A fortified longjmp refuses to switch stacks.
        "-U_FORTIFY_SOURCE",
    ],
    visibility = ["//:__subpackages__"],
    deps = ["@relacy"],
)
