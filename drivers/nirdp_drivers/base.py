"""What every nirdp package shares. It lives here because imports run towards the drivers."""

SIMULATED_PREFIX = "SIM"


class NirdpError(Exception):
    """A failure that the user can act on: what went wrong, and what to do about it."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}"


def is_simulated(serial: str) -> bool:
    """Emulated units have serial numbers such as SIM-0004."""
    return serial.upper().startswith(f"{SIMULATED_PREFIX}-")
