# Turns the CppCompile actions of `bazel aquery --output=jsonproto` into a
# compilation database whose commands run in the checkout.
# Arguments: $root (the checkout), $execroot (Bazel's) and $compiler.

def absolute:
  sub("^(?<flag>-I)?bazel-out/"; "\(.flag // "")\($execroot)/bazel-out/")
  | sub("^(?<flag>-I)?external/"; "\(.flag // "")\($execroot)/../../external/");

[
  .actions[].arguments
  | {
      directory: $root,
      file: .[index("-c") + 1],
      # Warnings are the job of the pinned compilers, not of clang-tidy's own.
      arguments: ([$compiler] + (.[1:] - ["-Werror"] | map(absolute)))
    }
]
# A file may also be built through a transition. Check it once, with assertions.
| group_by(.file)
| map(min_by(.arguments | index("-DNDEBUG")))
