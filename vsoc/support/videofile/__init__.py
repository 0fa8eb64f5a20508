"""This package reads and writes video files through PyAV. `vsoc.support.video` is the way in.

| Module | Job |
|---|---|
| `frame` | A frame with its time, white and pixel shape |
| `decoding` | A file to frames |
| `content` | The bytes of a file or a pipe |
| `containers` | The list of containers, and the check that a file is whole |
| `wholeness`, `codecs` | That check for each container's structure, and for some codecs |
| `samples` | A decoded picture to an upright array |
| `encoding`, `matroska` | Frames to a file |
"""
