"""A small transformer, and a step of its training."""

import time

import torch
from torch import nn

WORDS, WIDTH, TOKENS, BATCH = 1000, 128, 32, 8

torch.manual_seed(0)
layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True)
model = nn.Sequential(
    nn.Embedding(WORDS, WIDTH), nn.TransformerEncoder(layer, 4), nn.Linear(WIDTH, WORDS)
)
optimizer = torch.optim.AdamW(model.parameters())
tokens = torch.randint(WORDS, (BATCH, TOKENS))


def timed_step() -> float:
    """Gives the CPU time that it took, in seconds."""
    start = time.process_time()
    loss = nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return time.process_time() - start
