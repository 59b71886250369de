"""The methods that Zhou et al. compare with, each written from its own paper. All enlarge by 4.

Their default settings are the best that benchmarks/tune_baselines.py found on generated scenes.
"""

from depthsr.bench.baselines.anchored import AdjustedAnchored, Anchored, GlobalRegression
from depthsr.bench.baselines.embedding import LeastSquares, LocallyLinear, NonNegative
from depthsr.bench.baselines.pipeline import Baseline
from depthsr.bench.baselines.xie import Xie
from depthsr.bench.baselines.yang import Yang
from depthsr.bench.baselines.zeyde import Zeyde

BASELINES: dict[str, Baseline] = {
    "NE+LLE": LocallyLinear(),
    "NE+LS": LeastSquares(),
    "NE+NNLS": NonNegative(),
    "GR": GlobalRegression(),
    "ANR": Anchored(),
    "A+": AdjustedAnchored(),
    "Yang": Yang(),
    "Zeyde": Zeyde(),
    "Xie": Xie(),
}
