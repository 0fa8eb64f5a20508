"""Video files, through PyAV. `vsoc.support.video` is the way in.

| Module | Job |
|---|---|
| `frame` | A frame with its time, white and pixel shape |
| `decoding` | A file to frames |
| `content`, `wholeness` | The file's bytes, and the check that its container is whole |
| `samples` | A decoded picture to an upright array |
| `encoding`, `matroska` | Frames to a file |
"""
