"""The four benchmark cases as one would write them in PyTorch: batched, from stock layers, with the fused optimiser.

Each module copies its weights from ours, and its `forward` returns the training loss.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from srpr.core import layers
from srpr.core.autoencoder import SlotAutoencoder
from srpr.core.convolution import Convolution
from srpr.core.encoders import CNNEncoder
from srpr.core.network import Network
from srpr.core.predinet import PrediNet, SceneScores
from srpr.core.relation_net import RelationNet
from srpr.core.slot_attention import positions


def parameter(array: object) -> nn.Parameter:
    return nn.Parameter(torch.tensor(np.array(array, order="C")))


def linear(*parts: layers.Linear) -> nn.Linear:
    """One layer over the concatenated inputs of `parts`."""
    weight = np.concatenate([part.weight for part in parts])
    layer = nn.Linear(*weight.shape, bias=parts[0].bias is not None)
    layer.weight = parameter(weight.T)
    if parts[0].bias is not None:
        layer.bias = parameter(parts[0].bias)
    return layer


def mlp(ours: layers.MLP) -> nn.Sequential:
    return nn.Sequential(*[part for layer in ours.layers for part in (nn.ReLU(), linear(layer))][1:])


def layer_norm(ours: layers.LayerNorm) -> nn.LayerNorm:
    layer = nn.LayerNorm(len(ours.scale))
    layer.weight, layer.bias = parameter(ours.scale), parameter(ours.shift)
    return layer


class Conv(nn.Module):
    """The convolution on 36-pixel images, in the channels-last layout that oneDNN prefers."""

    def __init__(self, ours: Convolution) -> None:
        super().__init__()
        self.conv = nn.Conv2d(3, 32, kernel_size=12, stride=6, padding=1)
        self.conv.weight = parameter(np.reshape(ours.filters, (32, 12, 12, 3)).transpose(0, 3, 1, 2))
        self.conv.bias = parameter(ours.bias)
        self.conv.to(memory_format=torch.channels_last)

    def forward(self, images: Tensor) -> Tensor:
        return F.relu(self.conv(images.permute(0, 3, 1, 2) / 255))


class CNN(nn.Module):
    def __init__(self, ours: CNNEncoder) -> None:
        super().__init__()
        self.conv, self.pool = Conv(ours.convolution), ours.pool
        self.register_buffer("xy", torch.tensor(layers.coordinates(*ours.map_shape)))

    def forward(self, images: Tensor) -> Tensor:
        x = self.conv(images)
        if self.pool > 1:
            x = F.avg_pool2d(x, self.pool, ceil_mode=True, divisor_override=self.pool)
        return torch.cat([x.flatten(2).mT, self.xy.expand(len(x), -1, -1)], dim=-1)


class Heads(nn.Module):
    """PrediNet or Slot PrediNet."""

    def __init__(self, ours: PrediNet) -> None:
        super().__init__()
        self.queries, self.keys = linear(ours.scores.queries), linear(ours.scores.keys)
        self.relations, self.from_scene = linear(ours.relations), isinstance(ours.scores, SceneScores)

    def forward(self, objects: Tensor) -> Tensor:
        keys = self.keys(objects)
        if self.from_scene:
            scores = self.queries(objects.flatten(1)).unflatten(-1, (keys.shape[-1], -1)).mT @ keys.mT
        else:
            queries = self.queries(objects).unflatten(-1, (keys.shape[-1], -1))
            scores = torch.einsum("bnkm,bnk->bmn", queries, keys)
        first, second = (scores.softmax(-1) @ objects).unflatten(1, (-1, 2)).unbind(2)
        return torch.cat([self.relations(first - second), first[..., -2:], second[..., -2:]], dim=-1).flatten(1)


class Pairs(nn.Module):
    """The RelationNet."""

    def __init__(self, ours: RelationNet) -> None:
        super().__init__()
        self.g = nn.Sequential(linear(ours.first, ours.second), nn.ReLU(), *mlp(ours.g), nn.ReLU())
        self.f = nn.Sequential(*mlp(ours.f), nn.ReLU())

    def forward(self, objects: Tensor) -> Tensor:
        pairs = torch.cat(torch.broadcast_tensors(objects[:, :, None], objects[:, None]), dim=-1)
        return self.f(self.g(pairs.flatten(1, 2)).sum(1) / objects.shape[1])


class Classifier(nn.Module):
    """Encoder, reasoner and task MLP, on the Relations Game."""

    def __init__(self, ours: Network) -> None:
        super().__init__()
        self.encoder = CNN(ours.encoder) if isinstance(ours.encoder, CNNEncoder) else linear(ours.encoder.linear)
        self.reasoner = Heads(ours.reasoner) if isinstance(ours.reasoner, PrediNet) else Pairs(ours.reasoner)
        self.head = nn.Sequential(linear(ours.head.relations, ours.head.question), nn.ReLU(), *mlp(ours.head.rest))

    def forward(self, inputs: Tensor, questions: Tensor, answers: Tensor) -> Tensor:
        relations = self.reasoner(self.encoder(inputs))
        return F.cross_entropy(self.head(torch.cat([relations, questions[:, 0]], dim=-1)), answers[:, 0].long())


class Autoencoder(nn.Module):
    """Slot Attention with the sprite decoder, and its loss as it stands late in training."""

    def __init__(self, ours: SlotAutoencoder) -> None:
        super().__init__()
        features, slots, decoder = ours.features, ours.slot_attention, ours.decoder
        self.conv, self.position = Conv(features.convolution), linear(features.position)
        self.encode = nn.Sequential(layer_norm(features.norm), *mlp(features.mlp), layer_norm(slots.norm_inputs))
        self.mu, self.log_sigma = parameter(slots.mu), parameter(slots.log_sigma)
        self.q = nn.Sequential(layer_norm(slots.norm_slots), linear(slots.project_q))
        self.k, self.v, self.gru = linear(slots.project_k), linear(slots.project_v), nn.GRUCell(32, 32)
        for end, layer in (("ih", slots.gru.from_input), ("hh", slots.gru.from_state)):
            setattr(self.gru, f"weight_{end}", parameter(layer.weight.T))
            setattr(self.gru, f"bias_{end}", parameter(layer.bias))
        self.mlp = nn.Sequential(layer_norm(slots.norm_mlp), *mlp(slots.mlp))
        self.trunk, self.pose, self.sprite = mlp(decoder.trunk), linear(decoder.pose), linear(decoder.sprite)
        self.terms, self.side, self.earlier_gradient = decoder.terms, decoder.side, ours.earlier_gradient
        self.register_buffer("where", torch.tensor(positions(5, features.octaves)))
        self.register_buffer("knots", torch.linspace(-1.2, 1.2, 8))

    def bind(self, images: Tensor, noise: Tensor) -> Tensor:
        x = self.encode(self.conv(images).flatten(2).mT + self.position(self.where))
        k, v, slots = self.k(x), self.v(x), self.mu + self.log_sigma.exp() * noise
        for iteration in range(3):
            if iteration:
                slots = torch.lerp(slots.detach(), slots, self.earlier_gradient)
            weights = (self.q(slots) @ k.mT / 32**0.5).softmax(1) + 1e-8
            updates = weights @ v / weights.sum(-1, keepdim=True)
            slots = self.gru(updates.flatten(0, 1), slots.flatten(0, 1)).view_as(slots)
            slots = slots + self.mlp(slots)
        return slots

    def forward(self, images: Tensor, noise: Tensor, colours: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        hidden = F.relu(self.trunk(self.bind(images, noise)))
        x, y, scale, presence, colour = self.pose(hidden).split([1, 1, 1, 1, 3], dim=-1)
        radius, middle = 5 * (scale.tanh() / 2).exp(), (self.side - 1) / 2
        u, v = (columns - middle * (1 + x)) / radius, (rows - middle * (1 + y)) / radius
        across, down = ((-((w[:, :, None] - self.knots[:, None]) / (2.4 / 7)).square()).exp() for w in (u, v))
        logits = down.mT @ (3 * self.sprite(hidden).unflatten(-1, (8, 8)) @ across)
        slope_across, slope_down = (4 * (1 - (1 + w.square()).sqrt()) for w in (u, v))
        logits = (logits + (3 * presence + slope_down)[..., None] + slope_across[:, :, None]).flatten(2).clamp(max=20)

        error = (colours[:, None] - (0.5 + colour)[..., None]).square().sum(2)
        fits, total = (logits - error / (2 * self.terms.colour_noise**2)).exp(), 1 + logits.exp().sum(1)
        explained = fits.sum(1) + self.terms.outliers * total
        lit, area = colours.sum(1) > 0, self.side**2 / colours.shape[-1]
        surprise = area * (total / torch.where(lit, explained, 1)).log().sum(1)
        shares = fits * (lit / explained)[:, None]
        used = (0.25 + area * shares.sum(2)).sqrt().sum(1)
        shared = area * (shares.sum(1).square() - shares.square().sum(1)).sum(1)
        return (surprise + self.terms.slot_cost * used + self.terms.overlap_cost * shared).mean() / 100


class Trainer:
    """Clipped AdamW steps on a copy of our model. With `compiled`, the loss goes through torch.compile."""

    def __init__(self, ours: Network | SlotAutoencoder, learning_rate: float, compiled: bool) -> None:
        self.model = Classifier(ours) if isinstance(ours, Network) else Autoencoder(ours)
        self.loss = torch.compile(self.model) if compiled else self.model
        self.weights = list(self.model.parameters())
        self.optimiser = torch.optim.AdamW(self.weights, learning_rate, fused=True)

    def gradient(self, batch: list[np.ndarray]) -> tuple[Tensor, Tensor]:
        """Leave the clipped gradient on the weights. Returns the loss, and the gradient's norm."""
        self.optimiser.zero_grad()
        loss = self.loss(*map(torch.from_numpy, batch))
        loss.backward()
        return loss.detach(), nn.utils.clip_grad_norm_(self.weights, 1.0, foreach=True)

    def steps(self, batches: list[np.ndarray]) -> None:
        """One step for each row of `batches`."""
        for batch in zip(*batches, strict=True):
            self.gradient(list(batch))
            self.optimiser.step()
