"""Secrets whose values are made up, so that a test or a replay never has the real ones."""

from runner.common.masking import Secrets


class StandInSecrets(Secrets):
    """The secret `TOKEN` has the value `SECRET_TOKEN`, unless `given` has another, or `None`."""

    def __init__(self) -> None:
        self.given: dict[str, str | None] = {}
        super().__init__()

    def refresh(self, unless_since: float = 0) -> None:
        """It reads neither the environment nor `.env`."""

    def get(self, name: str) -> str | None:
        return self.given.get(name.upper(), stand_in_for(name))


def stand_in_for(name: str) -> str:
    return f"SECRET_{name.upper()}"
