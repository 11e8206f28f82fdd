"""The command's entry point, and the one place where errors become messages."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

import msengine
from msengine.output import discard_unfinished

from . import (
    bench_command,
    compare_command,
    demo,
    fit_command,
    list_commands,
    score_command,
    screen_command,
    select_command,
    store_commands,
    study_commands,
)

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
_COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.demo,
    "simulate": demo.simulate,
    "process": store_commands.process,
    "import": store_commands.import_tables,
    "bridge": store_commands.bridge,
    "info": store_commands.info,
    "export": store_commands.export,
    "qc": store_commands.qc,
    "filter": list_commands.filter_features,
    "screen": screen_command.screen,
    "select": select_command.select,
    "fit": fit_command.fit,
    "compare": compare_command.compare,
    "score": score_command.score,
    "validate": study_commands.validate,
    "risk": study_commands.risk,
    "enrich": list_commands.enrich,
    "network": list_commands.network,
    "bench": bench_command.bench,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"msengine {msengine.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """From MALDI-TOF spectra to a frozen signature that scores a new patient. For research use only."""


def main(arguments: list[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    try:
        app(arguments, prog_name="msengine")
    except SystemExit as done:
        return int(done.code or 0)
    except msengine.InputError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        cause = "out of memory"
    else:
        return 0
    print("error:", " ".join(cause.split()), file=sys.stderr)
    return 1


def _stop(number: int, _: object) -> None:
    """End at once: unwinding would wait for running kernels, and Numba's compiler swallows a KeyboardInterrupt."""
    discard_unfinished()
    show_cursor = b"\x1b[?25h\n" * sys.stderr.isatty()  # a progress bar hides it
    os.write(2, show_cursor + b"stopped\n")
    os._exit(128 + number)


def run() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    # msengine runs its own threads, and idle BLAS threads would spin against them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(1_000_000)  # importing makes many objects and no garbage
    logging.basicConfig(format="%(message)s")
    logging.getLogger("msengine_kernels").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = main()
    gc.freeze()  # spares the collector a last walk over everything
    sys.exit(status)
