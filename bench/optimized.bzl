"""A program that is optimised whatever the command line says."""

_MODE = "//command_line_option:compilation_mode"

_to_opt = transition(
    implementation = lambda _settings, _attr: {_MODE: "opt"},
    inputs = [],
    outputs = [_MODE],
)

def _optimized_binary_impl(ctx):
    binary = ctx.attr.binary[0][DefaultInfo]
    link = ctx.actions.declare_file(ctx.label.name)
    ctx.actions.symlink(
        output = link,
        target_file = binary.files_to_run.executable,
        is_executable = True,
    )
    return [DefaultInfo(executable = link, runfiles = binary.default_runfiles)]

optimized_binary = rule(
    doc = "`binary`, with its libraries and its data, built as by `-c opt`.",
    implementation = _optimized_binary_impl,
    attrs = {"binary": attr.label(cfg = _to_opt, executable = True, mandatory = True)},
    executable = True,
)
