"""The spectral step: leading eigenvectors of a kernel on the embedding, without forming the kernel."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wsne_dgl.utils.linear import principal_components, unit_rows

LANDMARKS = 512


@dataclass(frozen=True)
class SpectralMap:
    """Takes any node's embedding to its row of the eigenvectors, so the step extends to new nodes."""

    basis: np.ndarray
    mean: np.ndarray | None = None  # for the signed kernel
    landmarks: np.ndarray | None = None  # for the absolute kernel

    @classmethod
    def signed(cls, z: np.ndarray, count: int) -> Self:
        """The centred ZZᵀ, whose eigenvectors are the principal components of Z. Rows come out at unit length."""
        mean = z.mean(axis=0)
        return cls(principal_components(z - mean, count)[0].T, mean=mean)

    @classmethod
    def absolute(cls, z: np.ndarray, count: int, seed: int) -> Self:
        """|ZZᵀ|, by Nyström's method on k-means landmarks, each weighted by the share of nodes that it stands for.

        Reference: Zhang and Kwok, "Density-Weighted Nyström Method for Computing Large Kernel Eigensystems", 2009.
        """
        from wsne_dgl.clustering.nearest import kmeans, top_products  # loading a run does not need FAISS

        landmarks = kmeans(z, min(max(LANDMARKS, 2 * count), len(z)), seed)
        _, nearest = top_products(z, landmarks, 1, -np.square(landmarks).sum(axis=1) / 2)
        root = np.sqrt(np.bincount(nearest.ravel(), minlength=len(landmarks)) / len(z))[:, None]
        values, vectors = np.linalg.eigh(root * np.abs(landmarks @ landmarks.T) * root.T)
        leading = np.flatnonzero(values > 1e-6 * values[-1])[::-1][:count]
        return cls((root * vectors[:, leading] / values[leading]).astype(np.float32), landmarks=landmarks)

    def __call__(self, z: np.ndarray) -> np.ndarray:
        if self.landmarks is None:
            return unit_rows((z - self.mean) @ self.basis)
        return np.abs(z @ self.landmarks.T) @ self.basis
