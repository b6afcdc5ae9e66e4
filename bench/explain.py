"""TreeSHAP with LightGBM."""

from harness import THREADS, Work, serve
from prediction import fitted, read


def prepare_tree_shap(train: str, test: str, target: str, kind: str, row_count: int) -> Work:
    booster, rows = fitted(train, target, kind).booster_, read(test).drop(columns=target)[:row_count]
    return lambda: booster.predict(rows, pred_contrib=True, num_threads=THREADS)


if __name__ == "__main__":
    serve(prepare_tree_shap)
