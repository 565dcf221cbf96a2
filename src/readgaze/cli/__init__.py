"""The `readgaze` command."""

import atexit
import gc
import sys
from collections.abc import Sequence

INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    # Imports make many objects and no garbage, and looking for some would be a fifth of start-up.
    gc.set_threshold(1_000_000)
    # Nor is it worth a last search, as the process ends.
    atexit.register(gc.freeze)
    try:
        # Here, so that Ctrl-C during start-up is caught too.
        from readgaze.cli.app import run

        return run(sys.argv[1:] if arguments is None else arguments)
    except BaseException as error:
        if not _is_interruption(error):
            raise
        print("readgaze: interrupted. Earlier results are as they were.", file=sys.stderr)
        return INTERRUPTED


def _is_interruption(error: BaseException | None) -> bool:
    """A library that is interrupted while it loads may raise an error of its own."""
    return isinstance(error, KeyboardInterrupt) or (
        error is not None and _is_interruption(error.__cause__ or error.__context__)
    )
