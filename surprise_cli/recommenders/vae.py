"""Mult-VAE (Liang et al. 2018), on PyTorch."""

from typing import Any

import numpy as np
from pydantic import Field

from surprise_cli.core.seeds import generator
from surprise_cli.core.store import Arrays
from surprise_cli.core.threads import blocks, progress, serial_torch
from surprise_cli.recommenders.base import Recommender, Scorer, Training, products, stored_factors


class MultVae(Recommender):
    """A variational autoencoder with a multinomial likelihood over each user's items. Needs the `vae` extra."""

    name = "mult-vae"
    needs_library = "torch"

    latent: int = Field(100, ge=1, le=4096)
    epochs: int = Field(30, ge=1, le=10_000)
    batch: int = Field(256, ge=1)
    learning_rate: float = Field(0.005, gt=0)
    dropout: float = Field(0.5, ge=0, lt=1)
    beta: float = Field(0.2, ge=0)

    def fit(self, training: Training) -> Scorer:
        known = training.ratings.matrix(binary=True).astype(np.float32)
        known.data /= np.repeat(np.sqrt(np.diff(known.indptr)), np.diff(known.indptr))
        model = stored_factors(self, training, lambda: self._train(known, training.seed))
        means = model["encoder"][:, : self.latent], model["encoder_bias"][: self.latent]
        return lambda users: products(known[users] @ means[0] + means[1], model["decoder"]) + model["decoder_bias"]

    def _train(self, known: Any, seed: int) -> Arrays:
        """`known` has rows of unit length."""
        rng, (users, size) = generator(seed, self.name), known.shape

        def normal(*shape: int, scale: float = 1) -> np.ndarray:
            return rng.standard_normal(shape, np.float32) * np.float32(scale)

        scale = np.sqrt(2 / (size + self.latent))
        model = {
            "encoder": normal(size, 2 * self.latent, scale=scale),
            "encoder_bias": normal(2 * self.latent, scale=1e-3),
            "decoder": normal(size, self.latent, scale=scale),
            "decoder_bias": normal(size, scale=1e-3),
        }
        with serial_torch() as torch:
            tensor = torch.from_numpy
            weights = [tensor(array).requires_grad_() for array in model.values()]
            encoder, encoder_bias, decoder, decoder_bias = weights
            optimiser = torch.optim.Adam(weights, self.learning_rate, fused=True)
            for epoch in progress(range(self.epochs), self.name):
                order = rng.permutation(users)
                for rows in blocks(users, self.batch):
                    batch = known[order[rows]]
                    items, starts = (tensor(batch.indices.astype(np.int64)), tensor(batch.indptr.astype(np.int64)))
                    kept = batch.data * (rng.random(batch.nnz) >= self.dropout) / np.float32(1 - self.dropout)
                    encoded = torch.nn.functional.embedding_bag(
                        items, encoder, starts[:-1], mode="sum", per_sample_weights=tensor(kept)
                    )
                    mean, log_variance = (encoded + encoder_bias).chunk(2, dim=1)
                    drawn = mean + tensor(normal(*mean.shape)) * (log_variance / 2).exp()
                    likelihood = torch.log_softmax(drawn @ decoder.T + decoder_bias, dim=1)
                    fit = likelihood[torch.repeat_interleave(starts.diff()), items].sum()
                    divergence = (log_variance.exp() + mean**2 - 1 - log_variance).sum() / 2
                    optimiser.zero_grad()
                    ((self.beta * min(1, 2 * epoch / self.epochs) * divergence - fit) / len(mean)).backward()
                    optimiser.step()
        return model
