"""Stops a build that is not C++20 with one error, before any file is compiled."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":compiler.bzl", "compiler")

_MESSAGE = """Pollen needs C++20, but this build has {}. Add this line to your .bazelrc:

    build --cxxopt=-std=c++20 --host_cxxopt=-std=c++20
"""

def _require_cxx20_impl(ctx):
    standards = [flag for flag in compiler(ctx).flags if flag.startswith(("-std=", "--std="))]

    # The last one wins. "++2" is in c++20, gnu++2b, c++26 and so on.
    standard = standards[-1] if standards else "no -std flag"
    if "++2" not in standard:
        fail(_MESSAGE.format(standard))
    return [CcInfo()]

require_cxx20 = rule(
    doc = "An empty C++ library whose analysis fails unless the build is C++20 or later.",
    implementation = _require_cxx20_impl,
    fragments = ["cpp"],
    provides = [CcInfo],
    toolchains = use_cc_toolchain(),
)
