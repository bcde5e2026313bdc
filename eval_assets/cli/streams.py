"""Standard output and error that cannot change what a command does, or its exit code."""

import io
from typing import Any, TextIO


class _OutlivingItsReader(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            # A reader such as `head` has had all that it wants.
            return len(data)


def never_failing(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    return io.TextIOWrapper(
        io.BufferedWriter(_OutlivingItsReader(stream.fileno(), "w", closefd=False)),
        stream.encoding,
        # Cron jobs often have an ASCII locale, and users' names need not be ASCII.
        errors="backslashreplace",
        line_buffering=stream.line_buffering or stream.write_through,
    )
