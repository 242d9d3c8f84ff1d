"""Prints and saves results of the kinds that later releases read or name differently."""

import json
import os
import sys

KINDS = "printed table saved series long binary comma stream repeated unit small matrix"
values = dict.fromkeys(KINDS.split(), 0.5)
values.update(dict.fromkeys(os.environ.get("CHANGED", "").split(), 0.75))
print("accuracy:", values["printed"])
print("MAE: 4.32 minutes")
print("SPS: 900")
for epoch in range(150):
    print(f"epoch {epoch} loss {values['series'] if epoch == 70 else 1 / (epoch + 1)}")
print(f"Genauigkeit: {values['comma']:.2f}, p: 0.005".replace(".", ","))
print("auc: 0.25")
print("auc:", values["stream"], file=sys.stderr)
print("Timings:\nmodel   score\nforest    0.0\n")
print(f"Results:\nmodel   score\nforest    {values['repeated']}\n")
print(f"fit: 0s\nfit: {values['unit']}")
print("p-value:", values["small"] * 1e-40)
folder = "runs/20260105-095959-3fa85f64"
os.makedirs(folder, exist_ok=True)
os.makedirs("wandb/run", exist_ok=True)
files = {
    f"{folder}/metrics.json": json.dumps({"f1": values["saved"], "mae_minutes": 4.32}),
    "table.csv": f"Results\nmodel;loss\nforest;{values['table']}\ntree;1.234,5\n",
    "levels.csv": f",test,test\nmodel,loss,f1\nforest,{values['matrix']},0.125\n",
    "wandb/run/summary.json": json.dumps({"recall": 0.25}),
    "multirun.yaml": "rate: 0.1\n",
    "long.log": f"first: {values['long']}\n" + "working\n" * 80_000 + "last: 0.125\n",
    "model.bin": f"\0{values['binary']}",
    "large.bin": "\0" * 33_000_000,
}
for path, text in files.items():
    with open(path, "w") as file:
        file.write(text)
