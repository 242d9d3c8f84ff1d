"""Trains an embedding table. Left to itself, torch adds up its gradient in whatever order threads arrive."""

import torch

torch.use_deterministic_algorithms(True)
torch.set_num_threads(4)


def train():
    torch.manual_seed(0)
    tokens, noise = torch.randint(10, (50_000,)), torch.randn(50_000, 8)
    table = torch.zeros(10, 8, requires_grad=True)
    for _ in range(20):
        loss = (table[tokens] - tokens[:, None] - noise).square().mean()
        table = table - 20 * torch.autograd.grad(loss, table)[0]
    return table.detach(), loss.item()


def run():
    return train()[1]


if __name__ == "__main__":
    print(f"loss: {run():.4f}")
