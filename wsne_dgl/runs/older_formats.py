"""What a run of an earlier format needs in order to load as one of today's."""

from typing import Any


def upgraded(contents: dict[str, Any]) -> dict[str, Any]:
    """The contents of model.npz, changed in place. Fields that are only new take their dataclass defaults."""
    if contents["summary"]["format_version"] == 1:
        # Format 1 had only the linear model. It has the same weights today.
        contents["model"]["settings"]["capacity"] = "linear"
        contents["model"]["settings"]["cap_weights"] = False
    return contents
