"""A cat comes to a table under changing light. The chip says so on a pin, and sends no image."""

import numpy as np
from trial import Trial, as_bytes, photo, show, square_chip

from vsoc import apps


def run(noise=None, size=1024):
    empty = photo("coffee", size)
    y, x = np.ogrid[0 : 1 : size * 1j, 0 : 1 : size * 1j]
    is_cat = np.hypot(x - 0.27, y - 0.7) < 0.23
    cat = np.pad(photo("chelsea", size // 2), size // 4, "edge")
    visited = np.where(is_cat, np.roll(cat, (size // 5, -size // 4), (0, 1)), empty)

    chip = square_chip(empty, size, noise)
    app = apps.Presence(chip)
    app.acquire()  # the first frame shows it the empty table

    errors = {"false alarms in 4 lightings": 0, "visits missed in 4 lightings": 0}
    for light in 0.5, 1 - 0.5 * x, 0.5 + 0.5 * y, 0.8:
        chip.set_scene(empty * light)
        app.acquire()
        errors["false alarms in 4 lightings"] += chip.gpio_out
        chip.set_scene(visited * light)
        result = app.acquire()
        errors["visits missed in 4 lightings"] += 1 - chip.gpio_out
    picture = app.draw(result.data, backdrop=as_bytes(visited * light))
    return Trial(as_bytes(empty), picture, errors, {"presence": result.stats})


if __name__ == "__main__":
    show(run)
