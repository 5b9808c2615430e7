"""Run as a program, it prints which OpenGL Qt gets. Qt or a driver may abort, hence the process."""

import ctypes
import json
import sys

_VERSION, _RENDERER = 0x1F02, 0x1F01


def main() -> None:
    from qtpy.QtGui import QGuiApplication, QOffscreenSurface, QOpenGLContext

    _application = QGuiApplication(["concord"])
    surface, context = QOffscreenSurface(), QOpenGLContext()
    surface.create()
    if not context.create() or not context.makeCurrent(surface):
        sys.exit("Qt could not make an OpenGL context.")
    calling = getattr(ctypes, "WINFUNCTYPE", ctypes.CFUNCTYPE)
    address = int(context.getProcAddress(b"glGetString"))
    get_string = calling(ctypes.c_char_p, ctypes.c_uint)(address)
    version, renderer = (get_string(key).decode(errors="replace") for key in (_VERSION, _RENDERER))
    level = context.format().majorVersion(), context.format().minorVersion()
    print(json.dumps([level, f"{renderer}, OpenGL {version}"]), flush=True)


if __name__ == "__main__":
    main()
