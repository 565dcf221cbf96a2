"""The `readgaze` command: options, progress and exit codes."""

import sys
from collections.abc import Sequence
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

from readgaze.cli.analyze import analyze, demo
from readgaze.cli.convert import convert
from readgaze.cli.hmm import hmm, scanpaths
from readgaze.cli.predict import predict
from readgaze.cli.skips import skips
from readgaze.cli.states import states
from readgaze.cli.terminal import escape_what_cannot_be_printed, reporting_to_terminal
from readgaze.errors import InputError
from readgaze.parallel import workers
from readgaze.version import __version__

BAD_INPUT, INTERRUPTED = 2, 130

app = App(
    name="readgaze",
    help="Eye movements in reading: drift correction, word measures, models of texts and readers.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative_iterable=()),
    result_action="return_value",
    exit_on_error=False,
    print_error=False,
    suppress_keyboard_interrupt=False,
)
app.command(demo)
app.command(convert)
app.command(analyze)
app.command(skips)
app.command(scanpaths)
app.command(hmm)
app.command(states)
app.command(predict)


@app.meta.default
def _run(
    *tokens: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
    jobs: Annotated[int | None, Parameter(help="Cores to use. By default, all.")] = None,
    scheduler: Annotated[str | None, Parameter(help="Address of a Dask scheduler.")] = None,
) -> None:
    with reporting_to_terminal(), workers(jobs, scheduler):
        app(tokens)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    escape_what_cannot_be_printed()
    try:
        app.meta(sys.argv[1:] if arguments is None else arguments)
    except (InputError, CycloptsError, OSError) as error:
        print(f"readgaze: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("readgaze: interrupted. Earlier results are as they were.", file=sys.stderr)
        return INTERRUPTED
    return 0
