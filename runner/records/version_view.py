"""A stored version of a workflow, as people and programs see it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel


class Version(BaseModel):
    """One stored version of a workflow."""

    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, frozen=True, defer_build=True
    )

    name: str
    version: int
    status: Literal["draft", "approved", "rejected"]
    current: bool
    origin: str
    tools_fingerprint: str
    created_at: datetime
    retired: bool = False
    """Its workflow was removed, so it starts no runs."""
    is_released: bool = Field(default=True, exclude=True)
    """Whether it has ever been current. Runs of other versions count only as trials."""

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


def version_fields(version: Version, current: Version | None) -> dict[str, Any]:
    """What a `Guard` may expect of a version: its own fields, and which version is current."""
    return version.model_dump(by_alias=True) | {"currentVersion": current and current.version}
