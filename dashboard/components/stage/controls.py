"""Check what the browser says of the demo's controls."""

from dataclasses import asdict
from typing import Annotated

from pydantic import BaseModel, Field, field_validator

from posterior_pole.demo.alterations import Alterations
from posterior_pole.demo.photographs import DemoPhotograph, demo_photographs


class Controls(BaseModel, frozen=True):
    """What the speaker has chosen."""

    picture: str | None = None
    alterations: Alterations = Alterations()
    threshold: Annotated[float, Field(ge=-1, le=1)] = 0
    sequence: int = 0
    """The browser numbers its requests, so that it knows which has been answered."""

    @property
    def photograph(self) -> DemoPhotograph:
        offered = demo_photographs()
        return next((one for one in offered if one.name == self.picture), offered[0])

    @field_validator("alterations")
    @classmethod
    def _in_range(cls, alterations: Alterations) -> Alterations:
        strengths = asdict(alterations)
        if not all(0 <= value <= 1 for value in (*strengths.pop("around"), *strengths.values())):
            raise ValueError("every strength and place must be from 0 to 1")
        return alterations
