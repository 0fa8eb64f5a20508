"""How each stage and each group runs on the CPU: every choice about its loops, as a value.

`launches.schedule_launches` makes these values, `hisui.loops` carries them out, and `notes` puts
them into words. Making one generates no code.
"""
