"""One neural network on the French policies, and the same one in PyTorch.

Both see every row in every epoch, with the same inputs, layers, batches and optimiser. rowkin's
time also covers reading the frame, finding the encodings, averaging the weights and balancing.
"""

from typing import NamedTuple

import numpy as np
import torch

from benchmarks.data import RISKS, deviance, french
from benchmarks.measuring import race, row, timed
from rowkin import read_table
from rowkin.models import NeuralRegressor
from rowkin.predictors.neural import ramps

EPOCHS = 10
BATCH_SIZE = 512
EMBEDDING_SIZE = 4


class Tensors(NamedTuple):
    codes: torch.Tensor
    numbers: torch.Tensor
    claims: torch.Tensor
    exposure: torch.Tensor


def fit_rowkin(policies, *, thinning):
    model = NeuralRegressor(
        members=1, epochs=EPOCHS, patience=None, batch_size=BATCH_SIZE, thinning=thinning
    )
    return model.fit(policies[RISKS], policies["ClaimNb"], exposure=policies["Exposure"])


def as_tensors(model, policies):
    """The policies as rowkin's fitted model encodes them."""
    inputs = model.predictor_.inputs
    frame = model.schema_.apply(read_table(policies))
    numbers, codes = inputs.encode(model.encoder_.encode(frame).values, np.float32)

    def floats(values):
        return torch.tensor(np.asarray(values, np.float32))

    return Tensors(
        codes=torch.tensor(codes).long(),
        numbers=floats(ramps(numbers, inputs.pieces)),
        claims=floats(policies["ClaimNb"]),
        exposure=floats(policies["Exposure"]),
    )


def fit_torch(data, n_levels):
    """Returns the function from codes and numbers to the log of the claim rate."""
    embedding = torch.nn.Embedding(n_levels, EMBEDDING_SIZE)
    torch.nn.init.normal_(embedding.weight, std=0.05)
    n_inputs = data.numbers.shape[1] + EMBEDDING_SIZE * data.codes.shape[1]
    layers = torch.nn.Sequential(
        torch.nn.Linear(n_inputs, 32),
        torch.nn.ReLU(),
        torch.nn.Linear(32, 16),
        torch.nn.ReLU(),
        torch.nn.Linear(16, 1),
    )
    mean_rate = data.claims.sum() / data.exposure.sum()
    layers[-1].bias.data.fill_(float(torch.log(mean_rate)))
    parameters = [*embedding.parameters(), *layers.parameters()]
    optimiser = torch.optim.AdamW(
        parameters, lr=0.01, betas=(0.9, 0.99), weight_decay=0.05, fused=True
    )

    def linear_predictor(codes, numbers):
        return layers(torch.cat([numbers, embedding(codes).flatten(1)], dim=1))[:, 0]

    for _ in range(EPOCHS):
        order = torch.randperm(len(data.claims))
        batches = zip(*(tensor[order].split(BATCH_SIZE) for tensor in data), strict=True)
        for codes, numbers, claims, exposure in batches:
            optimiser.zero_grad()
            log_rate = linear_predictor(codes, numbers)
            poisson_loss = (exposure * log_rate.exp() - claims * log_rate).mean()
            poisson_loss.backward()
            optimiser.step()
    return linear_predictor


def time_torch(data, n_levels):
    """The faster of one thread and all of them, since so small a network may not gain from more."""
    runs = []
    for n_threads in {1, torch.get_num_threads()}:
        torch.set_num_threads(n_threads)
        runs.append(timed(lambda: fit_torch(data, n_levels)))
    return min(runs, key=lambda run: run[0])


def main():
    train, test = french()
    seconds, model = timed(lambda: fit_rowkin(train, thinning=False), repeats=2)
    thinned_seconds, _ = timed(lambda: fit_rowkin(train, thinning=True), repeats=2)
    n_levels = sum(column.size for column in model.predictor_.inputs.embedded)
    torch_seconds, linear_predictor = time_torch(as_tensors(model, train), n_levels)
    race(f"One network, {EPOCHS} epochs of every row", seconds, "PyTorch", torch_seconds)
    race("The same with rowkin's default thinning", thinned_seconds, "PyTorch", torch_seconds)

    test_data = as_tensors(model, test)
    torch_rate = linear_predictor(test_data.codes, test_data.numbers).exp().detach().numpy()
    expected = model.predict(test[RISKS], exposure=test["Exposure"])
    row(
        "That network's test deviance",
        f"{deviance(test['ClaimNb'], expected):.3f}",
        f"PyTorch: {deviance(test['ClaimNb'], torch_rate * test['Exposure']):.3f}",
    )


if __name__ == "__main__":
    main()
