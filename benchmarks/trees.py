"""Boosted trees as our tables, beside the nested if/else that other exporters write, counted in an emulator."""

import numpy as np
import xgboost

from cellwright_codegen.boosted import compile_trees
from cellwright_hil.emulation.network import NAME
from cellwright_hil.profile import profile_trees
from cellwright_models.text_tables import table
from cellwright_models.trees.packing import Tree
from cellwright_models.trees.xgboost_json import Ensemble, read_xgboost

SHAPES = ((100, 6, 8), (100, 6, 20), (300, 4, 12), (30, 10, 12))
"""Trees, depth and features."""


def nested(ensemble: Ensemble) -> dict[str, str]:
    def branch(tree: Tree, node: int) -> str:
        if tree.left[node] < 0:
            return f"sum += {tree.value[node]:.9e}f;"
        x, threshold = f"x[{tree.feature[node]}]", f"{tree.threshold[node]:.9e}f"
        test = f"{x} < {threshold}" if tree.missing_goes_right[node] else f"!({x} >= {threshold})"
        return f"if ({test}) {{{branch(tree, tree.left[node])}}} else {{{branch(tree, tree.right[node])}}}"

    body = "\n".join([f"float sum = {ensemble.bases[0]:.9e}f;", *(branch(tree, 0) for tree in ensemble.trees[0])])
    return {"net.c": f"void {NAME}_invoke(const float *x, float *y) {{ {body} *y = sum; }}"}


def main() -> None:
    rows = [["Trees, depth, features", "CPU", "ours", "if/else", "ratio", "flash", "if/else", "ratio", "RAM"]]
    for count, depth, width in SHAPES:
        random = np.random.default_rng(depth * width)
        x = random.normal(size=(30_000, width))
        y = np.sin(x @ random.normal(size=(width, 6)) / width**0.5 * 2).sum(axis=1) + random.normal(0, 0.1, len(x))
        model = xgboost.XGBRegressor(n_estimators=count, max_depth=depth, learning_rate=0.1).fit(x, y)
        ensemble = read_xgboost(model.get_booster().save_raw("json"), "model")
        for cpu in ("cortex-m4", "cortex-m0"):
            ours, peer = (
                profile_trees(ensemble, files, cpu, x[:21])
                for files in (compile_trees(ensemble, NAME).files, nested(ensemble))
            )
            pairs = ((ours.instructions, peer.instructions), (ours.flash_bytes, peer.flash_bytes))
            cells = [text for a, b in pairs for text in (f"{a:,}", f"{b:,}", f"{a / b:.2f}")]
            rows.append([f"{count}, {depth}, {width}", cpu, *cells, f"{ours.ram_bytes:,}"])
    print(*table(rows, numeric=True), sep="\n")


if __name__ == "__main__":
    main()
