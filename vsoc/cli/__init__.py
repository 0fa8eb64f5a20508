"""This package is the `vsoc` command.

The modules that declare subcommands import the rest of vsoc only when one runs, so that `--help` is
quick. `acquiring`, `listing` and `scripts` do their longer jobs.
"""

from vsoc.cli import acquire, assemble, run, translate
from vsoc.cli.options import with_groups
from vsoc.support.command import new_app, run_app

_COMMANDS = (
    acquire.acquire,
    translate.translate,
    run.run,
    run.trace,
    assemble.asm,
    assemble.export,
    assemble.timing,
    assemble.disasm,
)

app = new_app("Program a vision chip and run it on a cycle-level simulator.")
for _command in _COMMANDS:
    app.command()(with_groups(_command))


def main() -> None:
    run_app(app, "vsoc")
