"""The whole state of the native simulator and of its NumPy twin, in one form."""

import numpy as np

from oracles.numpy_chip import OPERATIONS, Loop
from vsoc.isa.table import ASIPS, table
from vsoc.sim.egi import Egi, signed


def native_state(chip, config):
    egi, inside = Egi(chip), chip.look_inside()
    state = {
        "cycles": egi.read_counter(None, "cycles"),
        "words_out": egi.read_counter(None, "words_out"),
        "operations": {name: egi.read_counter(None, name) for name in OPERATIONS},
        "gpio": chip.gpio_outputs(),
        "fifo": inside["fifo_level"],
        "mailboxes": [box.tolist() for box in inside["mailboxes"]],
        "registers": np.array(inside["registers"]).tolist(),
        "flags": [(inside["flags"] & bit != 0).tolist() for bit in (0x01, 0x02, 0x80, 0x40)],
        "on": (inside["off"] == 0).tolist(),
        "scopes": inside["scope_depth"],
        "charge": inside["charge"].tolist(),
        "latch": (inside["latch_low"] + 256 * inside["latch_high"].astype(int)).tolist(),
        "flagged": (inside["latch_flagged"] == 1).tolist(),
    }
    for asip, stack in zip(ASIPS, inside["stacks"], strict=True):
        state[asip] = {
            "pc": egi.read(asip, "pc"),
            "state": list(table().states)[egi.read(asip, "state")],
            "fault": list(table().faults)[egi.read(asip, "fault")],
            "stack": stack.tolist(),
            "returns": list(egi.read_words(asip, "returns", egi.read(asip, "return_depth"))),
            "data": list(map(signed, egi.read_words(asip, "data", config.data_words))),
            "stalls": egi.read_counter(asip, "stalls"),
            "instructions": egi.read_counter(asip, "instructions"),
        }
    return state


def twin_state(twin):
    pes = twin.pes
    state = {
        "cycles": twin.now,
        "words_out": len(twin.sent),
        "operations": twin.operations,
        "gpio": twin.gpio_out,
        "fifo": len(twin.fifo),
        "mailboxes": [list(box) for box in twin.mailboxes.values()],
        "flags": [flag.tolist() for flag in (pes.c, pes.z, pes.n, pes.v)],
        "scopes": len(pes.scopes),
    }
    for name in ("registers", "on", "charge", "latch", "flagged"):
        state[name] = getattr(pes, name).tolist()
    for asip, core in twin.cores.items():
        names = ("pc", "state", "fault", "stack", "data", "stalls", "instructions")
        state[asip] = {name: getattr(core, name) for name in names}
        state[asip]["returns"] = [e.start if isinstance(e, Loop) else e for e in core.returns]
    return state
