"""Whether this computer can run the network at all. Asking needs no torch."""

import platform

from napari_concord.model.errors import ConcordError, require_extra


def require_torch(needed_for: str) -> None:
    try:
        require_extra("detector", needed_for)
    except ConcordError:
        if (platform.system(), platform.machine()) != ("Darwin", "x86_64"):
            raise
        raise ConcordError(
            f"{needed_for} needs torch, which is no longer made for Macs with an Intel processor, "
            "nor for an Intel build of Python. Run it on another computer: the proposals that it "
            "stores in a study work here too."
        ) from None
