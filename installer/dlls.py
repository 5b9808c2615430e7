"""Whether each DLL that a bundled program imports is bundled too, or is part of Windows.

Wine cannot tell: it has its own Visual C++ libraries, which a new Windows lacks.
"""

from collections import defaultdict
from pathlib import Path

import pefile

_OF_WINDOWS = """
    advapi32 authz bcrypt bcryptprimitives combase comctl32 comdlg32 credui crypt32 d2d1 d3d11 d3d12
    d3d9 d3dcompiler_47 dbghelp dnsapi dwmapi dwrite dxgi gdi32 imagehlp imm32 iphlpapi kernel32
    ktmw32 loadperf lz32 mpr msimg32 msvcrt mswsock ncrypt netapi32 ntdll ntdsapi odbc32 ole32
    oleacc oleaut32 opengl32 pdh powrprof propsys psapi rasapi32 rpcrt4 secur32 setupapi sfc shell32
    shlwapi uiautomationcore urlmon user32 userenv uxtheme version webservices winhttp wininet winmm
    winspool wintrust ws2_32 wsock32 wtsapi32
"""
_API_SETS = ("api-ms-win-", "ext-ms-win-")
_IMPORTS = pefile.DIRECTORY_ENTRY["IMAGE_DIRECTORY_ENTRY_IMPORT"]


def missing_libraries(tree: Path) -> dict[str, list[str]]:
    """Each DLL that is neither, with the files that import it."""
    programs = [p for p in tree.rglob("*") if p.suffix.lower() in (".dll", ".pyd", ".exe")]
    present = {path.stem.lower() for path in programs} | set(_OF_WINDOWS.split())
    missing = defaultdict(list)
    for path in programs:
        with pefile.PE(path, fast_load=True) as program:
            program.parse_data_directories([_IMPORTS], import_dllnames_only=True)
            for entry in getattr(program, "DIRECTORY_ENTRY_IMPORT", ()):
                name = entry.dll.decode().lower()
                if Path(name).stem not in present and not name.startswith(_API_SETS):
                    missing[name].append(str(path.relative_to(tree)))
    return missing
