"""All that is random in one training step follows from one seed."""

import torch
from torch import Generator

NOISE_OFFSET = 2**31  # puts the noise's seed above every batch's own


class Randomness:
    """A step's generators. Each is made on the device where it is first asked for, and then stays the same object."""

    def __init__(self, seed: int) -> None:
        self.seed = seed
        self.generators: dict[int, Generator] = {}  # by the offset of their seed

    @property
    def noise_seed(self) -> int:
        return self.seed + NOISE_OFFSET

    def sampling(self, device: torch.device) -> Generator:
        """For the batch, where the graph lies."""
        return self._generator(device, offset=0)

    def noise(self, device: torch.device) -> Generator:
        """For dropout and the like, where the model lies."""
        return self._generator(device, NOISE_OFFSET)

    def reseed(self, seed: int) -> None:
        """Become another step's, in place: a recorded step reads these very generators."""
        self.seed = seed
        for offset, generator in self.generators.items():
            generator.manual_seed(seed + offset)

    def _generator(self, device: torch.device, offset: int) -> Generator:
        if offset not in self.generators:
            self.generators[offset] = torch.Generator(device).manual_seed(self.seed + offset)
        return self.generators[offset]
