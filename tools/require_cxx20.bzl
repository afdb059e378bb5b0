"""Stops a build that is not C++20 with one error, before any file is compiled."""

load("@rules_cc//cc:action_names.bzl", "CPP_COMPILE_ACTION_NAME")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

_MESSAGE = """Pollen needs C++20, but this build has {}. Add this line to your .bazelrc:

    build --cxxopt=-std=c++20 --host_cxxopt=-std=c++20
"""

def _compiler_flags(ctx):
    """Returns the toolchain's flags for a C++ file, followed by the user's."""
    toolchain = find_cc_toolchain(ctx)
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        # These need the module map of a real target.
        unsupported_features = ctx.disabled_features + ["layering_check", "module_maps"],
    )
    return cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = CPP_COMPILE_ACTION_NAME,
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts,
        ),
    )

def _require_cxx20_impl(ctx):
    standards = [flag for flag in _compiler_flags(ctx) if flag.startswith(("-std=", "--std="))]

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
