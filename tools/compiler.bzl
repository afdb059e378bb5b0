"""How the build calls the C++ compiler."""

load("@rules_cc//cc:action_names.bzl", "CPP_COMPILE_ACTION_NAME")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")

def compiler(ctx, **variables):
    """Describes the compiler for a C++ file.

    Args:
      ctx: of a rule that uses the C++ toolchain and the `cpp` fragment.
      **variables: for `cc_common.create_compile_variables`.

    Returns:
      Its `path`, its `files`, and its `flags`: the toolchain's, then the user's.
    """
    toolchain = find_cc_toolchain(ctx)
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        # These need the module map of a real target.
        unsupported_features = ctx.disabled_features + ["layering_check", "module_maps"],
    )
    action = {"feature_configuration": features, "action_name": CPP_COMPILE_ACTION_NAME}
    return struct(
        path = cc_common.get_tool_for_action(**action),
        files = toolchain.all_files,
        flags = cc_common.get_memory_inefficient_command_line(
            variables = cc_common.create_compile_variables(
                feature_configuration = features,
                cc_toolchain = toolchain,
                user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts,
                use_pic = toolchain.needs_pic_for_dynamic_libraries(feature_configuration = features),
                **variables
            ),
            **action
        ),
    )
