"""One network on the French policies, and the same one in PyTorch.

Both see every row in every epoch, with the same inputs, layers, batches and optimiser. rowkin's
time also covers reading the frame, finding the encodings, averaging the weights and balancing.
"""

import numpy as np
import torch

from benchmarks.data import RISKS, deviance, french
from benchmarks.measuring import race, row, timed
from rowkin import read_table
from rowkin.models import NeuralRegressor
from rowkin.predictors.neural import ramps

EPOCHS, BATCH = 10, 512
learn, test = french()


def ours(thinning):
    model = NeuralRegressor(
        members=1, epochs=EPOCHS, patience=None, batch_size=BATCH, thinning=thinning
    )
    return model.fit(learn[RISKS], learn["ClaimNb"], exposure=learn["Exposure"])


seconds, model = timed(lambda: ours(thinning=False), repeats=2)
thinned, _ = timed(lambda: ours(thinning=True), repeats=2)
inputs = model.predictor_.inputs


def tensors(policies):
    frame = model.schema_.apply(read_table(policies))
    numbers, codes = inputs.encode(model.encoder_.encode(frame).values, np.float32)
    floats = (ramps(numbers, inputs.pieces), policies["ClaimNb"], policies["Exposure"])
    return torch.tensor(codes).long(), *(
        torch.tensor(np.asarray(each, np.float32)) for each in floats
    )


def in_torch(codes, ramped, claims, exposure):
    embed = torch.nn.Embedding(sum(each.size for each in inputs.embedded), 4)
    torch.nn.init.normal_(embed.weight, std=0.05)
    linear, relu = torch.nn.Linear, torch.nn.ReLU
    layers = torch.nn.Sequential(
        linear(ramped.shape[1] + 4 * codes.shape[1], 32),
        relu(),
        linear(32, 16),
        relu(),
        linear(16, 1),
    )
    layers[-1].bias.data.fill_(float(torch.log(claims.sum() / exposure.sum())))
    optimiser = torch.optim.AdamW(
        [*embed.parameters(), *layers.parameters()],
        0.01,
        (0.9, 0.99),
        weight_decay=0.05,
        fused=True,
    )

    def link(codes, ramped):
        return layers(torch.cat([ramped, embed(codes).flatten(1)], 1))[:, 0]

    for _ in range(EPOCHS):
        order = torch.randperm(len(claims))
        for c, r, y, e in zip(
            *(each[order].split(BATCH) for each in (codes, ramped, claims, exposure)), strict=True
        ):
            optimiser.zero_grad()
            log_rate = link(c, r)
            (e * log_rate.exp() - y * log_rate).mean().backward()
            optimiser.step()
    return link


def with_threads(count):
    torch.set_num_threads(count)
    return timed(lambda: in_torch(*rows))


rows = tensors(learn)
theirs, link = min(
    (with_threads(count) for count in {1, torch.get_num_threads()}), key=lambda run: run[0]
)
race(f"One network, {EPOCHS} epochs of every row", seconds, "PyTorch", theirs)
race("The same with rowkin's default thinning", thinned, "PyTorch", theirs)
rate = link(*tensors(test)[:2]).exp().detach().numpy()
expected = model.predict(test[RISKS], exposure=test["Exposure"])
row(
    "That network's test deviance",
    f"{deviance(test['ClaimNb'], expected):.3f}",
    f"PyTorch: {deviance(test['ClaimNb'], rate * test['Exposure']):.3f}",
)
