"""Precompiles a header under the compiler and flags of the present build."""

load("@rules_cc//cc:find_cc_toolchain.bzl", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//tools:compiler.bzl", "compiler")

def _precompiled_header_impl(ctx):
    library = ctx.attr.library[CcInfo].compilation_context
    cc = compiler(
        ctx,
        include_directories = library.includes,
        preprocessor_defines = library.defines,
        quote_include_directories = library.quote_includes,
        system_include_directories = depset(transitive = [
            library.system_includes,
            library.external_includes,
        ]),
    )
    header = ctx.actions.declare_file(ctx.label.name + "_precompiled.h")
    ctx.actions.symlink(output = header, target_file = library.direct_public_headers[0])

    # Given -include, each compiler looks beside the header for its own kind.
    is_clang = ctx.var.get("pollen_compiler") == "clang"
    output = ctx.actions.declare_file(header.basename + (".pch" if is_clang else ".gch"))
    ctx.actions.run(
        executable = cc.path,
        arguments = cc.flags + (["-fpch-instantiate-templates"] if is_clang else []) + [
            "-xc++-header",
            library.direct_public_headers[0].path,
            "-o",
            output.path,
        ],
        inputs = depset(transitive = [library.headers, cc.files]),
        outputs = [output],
        mnemonic = "PrecompileHeader",
        # It records absolute paths, which must outlast this action.
        execution_requirements = {"local": ""},
    )

    # Only the headers, so that nothing more is linked.
    return [
        DefaultInfo(files = depset([header])),
        CcInfo(compilation_context = cc_common.merge_compilation_contexts(
            compilation_contexts = [
                library,
                cc_common.create_compilation_context(headers = depset([header, output])),
            ],
        )),
    ]

precompiled_header = rule(
    doc = "Depend on it, and pass its file to `-include`.",
    implementation = _precompiled_header_impl,
    attrs = {"library": attr.label(doc = "Has the one header.", providers = [CcInfo])},
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(),
)
