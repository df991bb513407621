"""A direct PyTorch implementation of the paper's network: the reference for tests and the benchmark."""

import torch


class ReferenceLstm(torch.nn.Module):
    def __init__(self, steps, settings):
        super().__init__()
        self.lstm = torch.nn.LSTM(4, settings.units, settings.layers, dropout=settings.dropout)
        self.linear = torch.nn.Linear(settings.units, 2 * steps)
        self.optimiser = torch.optim.Adam(
            self.parameters(), settings.learning_rate, weight_decay=settings.weight_decay
        )

    def forward(self, states):
        return self.linear(self.lstm(states[None])[0][0])

    def compute_loss(self, states, targets):
        """Return the latitude's mean squared error plus the longitude's."""
        squares = (self(states) - targets) ** 2
        return squares.reshape(-1, 2).mean(dim=0).sum()

    def train_step(self, states, targets):
        loss = self.compute_loss(states, targets)
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return loss.item()
