"""Precompiles a header with Clang, under the flags of the present build."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//tools:compiler.bzl", "compiler")

def _precompiled_header_impl(ctx):
    library = ctx.attr.library[CcInfo].compilation_context
    clang = compiler(
        ctx,
        include_directories = library.includes,
        preprocessor_defines = library.defines,
        quote_include_directories = library.quote_includes,
        system_include_directories = depset(transitive = [
            library.system_includes,
            library.external_includes,
        ]),
    )
    output = ctx.actions.declare_file(ctx.label.name + ".pch")
    ctx.actions.run(
        executable = clang.path,
        arguments = clang.flags + [
            "-fpch-instantiate-templates",
            "-xc++-header",
            library.direct_public_headers[0].path,
            "-o",
            output.path,
        ],
        inputs = depset(transitive = [library.headers, clang.files]),
        outputs = [output],
        mnemonic = "PrecompileHeader",
        # It records absolute paths, which must outlast this action.
        execution_requirements = {"local": ""},
    )

    # Only the headers, so that nothing more is linked.
    return [
        DefaultInfo(files = depset([output])),
        CcInfo(compilation_context = cc_common.merge_compilation_contexts(
            compilation_contexts = [
                library,
                cc_common.create_compilation_context(headers = depset([output])),
            ],
        )),
    ]

precompiled_header = rule(
    doc = "Depend on it, and pass its file to `-include-pch`.",
    implementation = _precompiled_header_impl,
    attrs = {"library": attr.label(doc = "Has the one header.", providers = [CcInfo])},
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(),
)
