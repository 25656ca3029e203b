"""A tree for each of the six pairs of iris measurements, drawn as decision surfaces.

python examples/iris_surfaces.py [OUTPUT.png]

The data are R. A. Fisher's (1936), as scikit-learn ships them.
"""

import sys
from itertools import combinations

from matplotlib.figure import Figure
from sklearn.datasets import load_iris

import rulebook

source = load_iris(as_frame=True)
iris = source.data.assign(species=source.target_names[source.target])

figure = Figure((13, 7), layout="constrained")
panels = figure.subplots(2, 3).ravel()
for axes, (x, y) in zip(panels, combinations(source.feature_names, 2), strict=True):
    book = rulebook.fit(iris[[x, y, "species"]], target="species", max_depth=4, prune="none")
    book.surface(iris, x, y).draw(axes, legend=axes is panels[2])
    axes.set_title(f"{book.n_rules} rules, right on {book.evaluate(iris)['accuracy']:.0%}")

output = sys.argv[1] if sys.argv[1:] else "iris_surfaces.png"
figure.savefig(output, dpi=100)
print("Wrote", output)
