"""The same tracking as a Flink job. Only `job`, `operators` and `launch` import PyFlink."""
