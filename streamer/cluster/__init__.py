"""The same tracking as a Flink job. Only `job`, `operators` and `launch` import PyFlink."""

import builtins

# PyFlink's worker replaces `print` with a method, and Numba cannot be imported while it is there.
builtins.print = getattr(getattr(print, "__self__", None), "_print", print)
