"""Decodes from a tiny, untrained language model, and measures how varied the text is."""

import torch
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(0)
CONFIG = GPT2Config(vocab_size=50, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=None)
MODEL = GPT2LMHeadModel(CONFIG).eval()


def generate():
    return MODEL.generate(torch.tensor([[1, 2, 3]]), max_new_tokens=30, do_sample=False)[0].tolist()


def run():
    tokens = generate()
    return len(set(tokens)) / len(tokens)


if __name__ == "__main__":
    print(f"diversity: {run():.4f}")
