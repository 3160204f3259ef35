"""Write the shipped phone-demand table and the small MLP's first weights. Needs PyTorch.

The published losses depend on PyTorch's random stream, so the order of the draws matters.
"""

import json
from pathlib import Path

import numpy as np
import torch
from torch import nn

FILES = Path(__file__).parent / "tribench_datasets" / "files"
ROWS = 10_000

torch.manual_seed(100)
sales = torch.randint(10_000, 90_000, (ROWS, 1)).float()
discount = torch.randint(0, 80, (ROWS, 1)).float()
weeks = torch.randint(0, 10, (ROWS, 1)).float()
noise = torch.randn(ROWS, 1)
demand = torch.ceil(1.2 * sales + 5000 * (discount / 100) ** 2 + (10 - weeks) ** 3 + 100 * noise)
np.savetxt(
    FILES / "phone_demand.csv",
    torch.cat([sales, discount, weeks, demand], dim=1).numpy(),
    fmt="%d",
    delimiter=",",
    header="last_week_sales,discount,weeks_to_festival,demand",
    comments="",
)

weights = {}
for i, layer in enumerate([nn.Linear(3, 10), nn.Linear(10, 5), nn.Linear(5, 1)]):
    weights[f"dense{i}.kernel"] = nn.init.xavier_uniform_(layer.weight).T.tolist()
    weights[f"dense{i}.bias"] = nn.init.zeros_(layer.bias).tolist()
(FILES / "phone_demand_weights.json").write_text(json.dumps(weights) + "\n")
