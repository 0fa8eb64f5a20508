"""Runs a script that imports smilPython, unchanged."""

import sys
import traceback
from pathlib import Path

from smil2freia import smil
from smil2freia.smil._files import note_arguments
from vsoc.support.files import MAX_TEXT_BYTES, FileError, read_bytes
from vsoc.support.main_module import run_as_main
from vsoc.support.outputs import messages_apart_from_arguments


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help"):
        usage = "usage: python -m smil2freia.smil SCRIPT.py [ARGS...]"
        print(usage, __doc__, sep="\n\n", file=sys.stdout if arguments else sys.stderr)
        return 0 if arguments else 2
    script = arguments[0]
    try:
        source = read_bytes(script, MAX_TEXT_BYTES)
    except FileError as error:
        print(error.render(), file=sys.stderr)
        return 1
    sys.modules["smilPython"] = smil
    sys.argv = arguments
    note_arguments(arguments[1:])
    if not sys.flags.safe_path:
        sys.path[0] = str(Path(script).resolve().parent)
    try:
        with messages_apart_from_arguments(arguments[1:]):
            run_as_main(source, script)
    except Exception as error:
        frames = error.__traceback__  # from the script on, as Python would print them
        while frames and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return 1
    return 0


sys.exit(main(sys.argv[1:]))
