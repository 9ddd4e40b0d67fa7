"""Trains and runs a model of Hugging Face's. With a second argument, one weight overflows."""

import sys

import torch
import transformers

name = sys.argv[1]
is_t5 = "t5" in name
kind = transformers.AutoModelForSeq2SeqLM if is_t5 else transformers.AutoModelForCausalLM
model = kind.from_pretrained(name)
if len(sys.argv) > 2:
    model.transformer.h[3].mlp.c_fc.weight.data[:, 100] = 3e38

torch.manual_seed(0)
tokens = torch.randint(1, 1000, (2, 8))
mask = torch.ones_like(tokens)
mask[1, :3] = 0
model.generate(tokens, attention_mask=mask, max_new_tokens=2, do_sample=True, top_k=5, top_p=0.9)

model.train()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
scaler = torch.amp.GradScaler("cpu", init_scale=2.0**24)
for _ in range(2):
    with torch.autocast("cpu", torch.float16):
        loss = model(tokens, attention_mask=mask, labels=tokens).loss
    scaler.scale(loss).backward()  # the backward pass
    scaler.step(optimizer)
    scaler.update()
    optimizer.zero_grad()
print("scale", scaler.get_scale())
