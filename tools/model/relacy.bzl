"""The repository that holds Relacy's headers."""

_BUILD = """\
load("@rules_cc//cc:cc_library.bzl", "cc_library")

cc_library(
    name = "relacy",
    includes = ["include"],
    target_compatible_with = {constraints},
    textual_hdrs = glob(["include/**/*.hpp"], allow_empty = True),
    visibility = ["//visibility:public"],
)
"""

def _relacy_repository(ctx):
    directory = ctx.os.environ.get("POLLEN_RELACY")
    if directory:
        ctx.symlink(directory + "/relacy", "include/relacy")
    constraints = [] if directory else ["@platforms//:incompatible"]
    ctx.file("BUILD", _BUILD.format(constraints = constraints))

relacy_repository = repository_rule(
    doc = """Takes `relacy/` from the directory $POLLEN_RELACY, which tools/bazel sets.

    Without that, whatever depends on Relacy is incompatible, and Bazel skips it.
    """,
    implementation = _relacy_repository,
    environ = ["POLLEN_RELACY"],
)
