"""Write the sample models, whose weights are seeded random numbers: python -m sample_graphs.make"""

import pkgutil
from importlib import import_module
from pathlib import Path

from sample_graphs import recipes

FOLDER = Path(__file__).parent

SAMPLES = {
    name: recipe
    for module in pkgutil.iter_modules(recipes.__path__)
    for name, recipe in import_module(f"{recipes.__name__}.{module.name}").SAMPLES.items()
}

if __name__ == "__main__":
    for name, recipe in SAMPLES.items():
        (FOLDER / name).write_bytes(recipe())
