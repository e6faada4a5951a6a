"""One owner per unit. The system drops these locks when their process dies."""

import sys
from contextlib import ExitStack
from pathlib import Path

from nirdp_drivers.base import home_folder
from nirdp_drivers.errors import NoPermissionError
from nirdp_drivers.ocean.failures import in_use, translated

DEVICE_NODES = Path("/dev/bus/usb")


def lock_hardware(bus: int, address: int) -> ExitStack:
    """Lock a real unit against every account, until the result is closed."""
    if sys.platform != "linux":
        # Between accounts, these systems' USB drivers admit one program themselves.
        return lock_file(home_folder(), f"usb-{bus}-{address}")

    import fcntl

    # Whoever may use the unit may open its device node, even from a container or a service with
    # its own /tmp. No lock file could promise that.
    with translated(), ExitStack() as held:
        node = held.enter_context((DEVICE_NODES / f"{bus:03}" / f"{address:03}").open("rb", 0))
        try:
            fcntl.flock(node, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise in_use() from None
        return held.pop_all()


def lock_file(home: Path, name: str) -> ExitStack:
    """Lock a name against the processes that share this home, until the result is closed."""
    import filelock

    path = home / "locks" / f"{name}.lock"
    held = ExitStack()
    try:
        held.enter_context(filelock.FileLock(path, blocking=False, thread_local=False))
    except filelock.Timeout:
        raise in_use() from None
    except OSError as error:
        raise NoPermissionError(
            f"Cannot create the lock {path}: {error.strerror}.",
            "Set NIRDP_HOME to a folder that you may write to and that has free space.",
        ) from error
    return held
